/* What the files of this folder share. */
#pragma once

#include "sequence/prefetch/prefetch.h"

enum { PREFETCH_READERS = 128 };

/* One program, or several workers of one, going through a sequence. */
struct follower {
    struct sequence *sequence;
    uint64_t start, position; /* where it began, and after its furthest read */
    uint64_t front;           /* the positions from `start` to here have been handed to jobs */
    uint64_t sparing_until;   /* see struct slice */
    uint64_t credit;          /* positions that it has read */
    uint64_t last_end;        /* of its latest read */
    uint64_t failures;        /* the count when its front last went back */
    double used, went_back;
};

/* What the jobs have learnt of the samples' sizes. */
struct sizes {
    uint64_t positions, bytes; /* recent ones, and what they take in the cache */
    uint64_t lane_bytes;       /* the windows of one lane: the sum of `window_bytes` */
    uint64_t *window_bytes;    /* for each source */
    size_t unmet_sources;
    bool *is_met;
};

struct prefetcher {
    struct shard_pool *pool;
    uint32_t lanes;
    atomic_bool is_needed; /* a costly shard has been read */
    atomic_uint_fast64_t failed_jobs;

    pthread_mutex_t lock; /* guards the rest */
    struct follower followers[PREFETCH_READERS];
    struct sizes sizes;
    bool has_warned;
};

/* Positions to bring into the cache. */
struct slice {
    struct sequence *sequence;
    struct range positions;
    enum foresight foresight;
    bool is_sparing; /* fetch little but these very samples, as the reader is waiting for them */
};

/* Returns at once. */
void slice_submit(const struct slice *slice);

/* What some samples of one shard take in the cache, and the window that they are from. */
struct measure {
    uint32_t source;
    uint64_t positions, bytes, window_bytes;
};

void prefetcher_learn(struct prefetcher *prefetcher, struct measure measure);
