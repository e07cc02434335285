/*
 * The memory of all decoders, busy or idle. An idle decoder waits where it stopped, so that a
 * reader that goes in order never decodes a byte twice. It belongs to the store whose seek table it
 * uses. A thread has at most one busy decoder, and waits for no other thread's decoding while it
 * has it, unless its input comes from another decoder. Any thread may call.
 */
#pragma once

#include "store/codec/decoder.h"

/* One decoder may exceed `max_bytes` if it is alone. */
struct decoder_pool *decoder_pool_create(size_t max_idle, size_t max_bytes);
void decoder_pool_destroy(struct decoder_pool *pool);

/*
 * Runs a busy decoder for one step. A decoder learns what it needs from the headers that it meets.
 * It then makes room by freeing idle decoders, or waits for busy ones, before it fills that memory.
 */
enum decode_event decoder_pool_run(struct decoder_pool *pool, struct decoder *decoder,
                                   struct output *out);

/* A busy decoder ends in one of these two. */
void decoder_pool_keep(struct decoder_pool *pool, struct decoder *decoder);
void decoder_pool_free(struct decoder_pool *pool, struct decoder *decoder);

/* Hands over the furthest decoder of `table` whose position is from `first` to `last`, or NULL. */
struct decoder *decoder_pool_take(struct decoder_pool *pool, const struct seek_table *table,
                                  uint64_t first, uint64_t last);

/* Frees the idle decoders of `table`. Call it before the table goes away. */
void decoder_pool_forget(struct decoder_pool *pool, const struct seek_table *table);
