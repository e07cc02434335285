/* The memory of one decoded page. A file chooses the sizes, so they are bounded and may fail. */
#pragma once

#include "base/error.h"

/* This many bytes follow each block, so that bits near its end can be read in whole words. */
enum { ARENA_PADDING = 16 };

/* Its owner sets `limit`, which is below 4 GiB. */
struct arena {
    size_t limit, bytes;
    struct arena_block *blocks;
};

/* `result` is the address of a pointer. Fails with -EBADMSG past the limit, or with -ENOMEM. */
int arena_allocate(struct arena *arena, uint64_t size, void *result, struct error *error);
void arena_free(struct arena *arena);
