/*
 * Decoders that are at work, and a bounded number that wait where they stopped, so that a reader
 * that goes in order never decodes a byte twice. Any thread may call.
 */
#pragma once

#include <sys/queue.h>

#include "store/codec/decoder.h"

struct decoder_pool;
struct decoder_pool *decoder_pool_create(void);
void decoder_pool_destroy(struct decoder_pool *pool);

/* The right to decode `range` of one store's content. */
struct decoder_lease {
    TAILQ_ENTRY(decoder_lease) link;
    const struct store *owner;
    struct range range;
    struct decoder *decoder; /* NULL if the holder must start one */
    size_t memory;
    bool is_busy;
};

/*
 * For decoding `needed`, which can otherwise be reached from the seek point at `point`. If another
 * thread is already on its way there, this waits for it and gives NULL: look in the cache again.
 */
int decoder_pool_take(struct decoder_pool *pool, const struct store *owner, uint64_t point,
                      struct range needed, struct decoder_lease **lease, struct request *request);

/* Keeps the lease's decoder, if it still has one. */
void decoder_pool_return(struct decoder_pool *pool, struct decoder_lease *lease);

/* Before `owner` closes. */
void decoder_pool_forget(struct decoder_pool *pool, const struct store *owner);
