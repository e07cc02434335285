/* The JSON that a mix writes. Each appends the same bytes every time; any thread may call. */
#pragma once

#include "base/json_write.h"
#include "sequence/mix/mix.h"

/* What the mix is made of, as in mix.json. Opens no shard. */
void checkpoint_describe(const struct mix *mix, struct buffer *out);

/* Adds "shuffle" and "lanes" to an open object, and "seed" if the order depends on it. */
void checkpoint_add_order(struct json_writer *json, const struct mix_plan *plan);

/* The resume file after this many positions; -ENOENT if the stream is shorter. */
int checkpoint_write(struct mix *mix, uint64_t positions, struct buffer *out,
                     struct request *request);

/* The same for Hugging Face's load_state_dict(). The generator must be PCG64. */
int checkpoint_write_hf(struct mix *mix, uint64_t positions, struct buffer *out,
                        struct request *request);
