/*
 * Reading ahead along a sequence. The views say which positions are being read. For a reader that
 * goes in order, the samples that come next are then located, and brought into the block cache on
 * other threads. One prefetcher serves a mix and all its ranks, since they share that cache.
 * Any thread may call, and no call waits.
 */
#pragma once

#include "sequence/sequence.h"

/* Destroy it after runtime_stop(). */
struct prefetcher *prefetcher_create(struct shard_pool *pool, size_t source_count, uint32_t lanes);
void prefetcher_destroy(struct prefetcher *prefetcher);

struct sequence_read {
    struct range positions; /* from the first that is read to the one after the last */
    uint64_t interleaved;   /* positions in one turn of workers that take turns; else 0 */
    bool is_costly;         /* shard_cost() of some sample is not SHARD_CHEAP */
};

/*
 * Call this before reading samples' bytes, but not for a stat. It sets `request->foresight`. It may
 * be called again for the same read, and does nothing for a sequence that has no prefetcher.
 */
void prefetch_note_read(struct sequence *sequence, struct sequence_read read,
                        struct request *request);
