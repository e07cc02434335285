/* A store answers "these bytes at this offset". Its callers never ask what kind it is. */
#pragma once

#include <time.h>

#include "base/buffer.h"
#include "base/runtime.h"

struct store;

struct store_ops {
    /* All `size` bytes, as they were when the store was opened, or an error. Any thread. */
    int (*read)(struct store *store, void *bytes, size_t size, uint64_t offset,
                struct request *request);
    void (*close)(struct store *store);
};

struct store {
    const struct store_ops *ops;
    char *name; /* for messages */
    uint64_t size;
    struct timespec mtime;
    uint64_t version; /* changes when the content does: the mtime in nanoseconds */
};

/* What the stores of one program share. Destroy it after runtime_stop(). */
struct stores;
struct stores *stores_create(struct runtime *runtime);
void stores_destroy(struct stores *stores);

/* -ENOENT means that there is no such object, and nothing else does. May block. */
int store_open(struct stores *stores, const char *location, struct store **store,
               struct request *request);
void store_close(struct store *store);

/* The range must lie within the store. */
int store_read(struct store *store, void *bytes, size_t size, uint64_t offset,
               struct request *request);

/* Appends a whole object of at most `limit` bytes, such as a manifest. */
int store_fetch(struct stores *stores, const char *location, uint64_t limit, struct buffer *out,
                struct request *request);
