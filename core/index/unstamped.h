/*
 * Indexes from shardfs 0.1, which have no stamp. It took some unfinished downloads for whole
 * shards, and recorded lack of memory as damage.
 */
#pragma once

#include "index/index.h"

/* Whether it may hold such a mistake. Smaller signs count if the shard is cheap to read again. */
bool unstamped_index_is_doubtful(const struct index *index, bool is_cheap_to_read);
