/* A mount's report on itself: JSON, fetched page by page with an ioctl on its root. */
#pragma once

#include <sys/ioctl.h>

#include "base/json_write.h"
#include "base/log.h"
#include "fuse/server.h"

enum { STATUS_VERSION = 1 };

struct status_page {
    uint64_t report; /* 0 asks for a new one; the answer says which, for its further pages */
    uint64_t offset;
    uint64_t total;
    char bytes[16000];
};

#define STATUS_IOCTL ((unsigned)_IOWR('S', 0x5f, struct status_page))

struct cache *status_cache_create(void);

/* -ESTALE if the report has been dropped. Never waits for a shard. */
int status_fill_page(struct server *server, struct status_page *page);

/* The parts that a kernel mount's report has too. */
void status_add_time(struct json_writer *json, const char *key, time_t time);
void status_add_shards(struct json_writer *json, const struct workspace *workspace);
void status_add_problem(const struct problem *problem, void *json);
