/* Fills a read of a file that is made piece by piece, and never held whole. */
#pragma once

#include <string.h>

#include "tree/tree.h"

/* Where a piece of the file meets the part that is being read. */
struct overlap {
    char *bytes;
    size_t size;    /* 0 if they do not meet */
    uint64_t inset; /* from the start of the piece */
};

static inline struct overlap window_overlap(const struct reading *window, uint64_t at,
                                            uint64_t size)
{
    uint64_t start = max_u64(at, window->offset),
             end = min_u64(at + size, window->offset + window->size);
    if (start >= end)
        return (struct overlap){.bytes = window->bytes};
    return (struct overlap){window->bytes + (start - window->offset), end - start, start - at};
}

/* Each of these places a piece at `at`, and returns where it ends. */

static inline uint64_t window_copy(const struct reading *window, uint64_t at, const void *piece,
                                   size_t size)
{
    struct overlap overlap = window_overlap(window, at, size);
    memcpy(overlap.bytes, (const char *)piece + overlap.inset, overlap.size);
    return at + size;
}

static inline uint64_t window_fill(const struct reading *window, uint64_t at, char byte,
                                   size_t size)
{
    struct overlap overlap = window_overlap(window, at, size);
    memset(overlap.bytes, byte, overlap.size);
    return at + size;
}
