/* Bringing a range of a remote object into the block cache, once however many readers want it. */
#pragma once

#include <sys/queue.h>

#include "store/blocks/cache.h"
#include "store/http/client.h"

/* It keeps the version that it first had: bytes of another are refused before they are used. */
struct remote_object {
    char *location;
    uint64_t size, version;
    time_t mtime;
    struct cache_key key;
    bool has_version; /* else `version` is made up, so that no later mount trusts our caches */
    atomic_bool ignores_ranges;

    /* Under the lock of `downloads`. */
    char *shortcut;
    char *failure;
    double failed_at;
};

/* Any thread may call. */
struct downloads {
    struct http_client *http;
    struct block_cache *blocks;
    pthread_mutex_t lock;
    pthread_cond_t progressed;
    LIST_HEAD(, download) running;
};

void downloads_init(struct downloads *downloads, struct http_client *http,
                    struct block_cache *blocks);
void downloads_destroy(struct downloads *downloads);

/* Fills in an object that has only its location, with one request for its first bytes. */
int download_first(struct downloads *downloads, struct remote_object *object,
                   struct request *request);

/* Supplies all of `wanted`, and brings along what the cache lacks of `near`. */
int download_wanted(struct downloads *downloads, struct remote_object *object,
                    struct wanted *wanted, struct range near, struct request *request);

/* Brings what nobody has or is bringing of `range`. */
void download_ahead(struct downloads *downloads, struct remote_object *object, struct range range,
                    struct request *request);
