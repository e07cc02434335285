/*
 * Decoders that wait where they stopped, so that a reader that goes in order never decodes a byte
 * twice. A decoder belongs to the store whose seek table it uses. Any thread may call.
 */
#pragma once

#include "store/codec/decoder.h"

/* Past either bound, those that have waited longest are freed. One may exceed `max_bytes` alone. */
struct decoder_pool *decoder_pool_create(size_t max_count, size_t max_bytes);
void decoder_pool_destroy(struct decoder_pool *pool);

/* Hands over the furthest decoder of `table` whose position is from `first` to `last`, or NULL. */
struct decoder *decoder_pool_take(struct decoder_pool *pool, const struct seek_table *table,
                                  uint64_t first, uint64_t last);
void decoder_pool_keep(struct decoder_pool *pool, struct decoder *decoder);

/* Frees the decoders of `table`. Call it before the table goes away. */
void decoder_pool_forget(struct decoder_pool *pool, const struct seek_table *table);
