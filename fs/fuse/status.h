/* A mount's report on itself: JSON, fetched page by page with an ioctl on its root. */
#pragma once

#include <sys/ioctl.h>

#include "fuse/server.h"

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
