/*
 * Tells readers that go in order from those that do not, and says what to fetch ahead of them. A
 * reader that skips whole blocks, as one rank of many does, gets nothing it did not ask for.
 * Any thread may call.
 */
#pragma once

#include "base/util.h"

enum { READAHEAD_STREAMS = 128 };

struct readahead_stream {
    const void *object;
    uint64_t start, end; /* its furthest read, in whole blocks */
    uint64_t credit;     /* bytes read, less bytes skipped */
    uint64_t last_late;  /* the start of the latest read that came out of turn */
    uint64_t fetched;    /* up to here, ahead of it */
    unsigned steps;
    double used;
};

/* Starts zeroed, but for its lock. */
struct readahead {
    pthread_mutex_t lock;
    struct readahead_stream streams[READAHEAD_STREAMS];
};

/* Fetch `range` in requests of `piece` bytes. */
struct readahead_plan {
    struct range range;
    uint64_t piece;
};

/* Notes a read of `near`. All readers together get ahead by at most `budget` bytes. */
struct readahead_plan readahead_note(struct readahead *readahead, const void *object,
                                     struct range near, uint64_t budget);
