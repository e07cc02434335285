/* The splits that the paths inside a shard name. Any thread may call. */
#pragma once

#include "shard/shard.h"

/* A constant string, or NULL. The outermost name decides, so train/test_tube/1 is in train. */
const char *path_split_of(const char *key);

/* Warns if a shard whose index is in memory is seen to hold several, and says whether it did. */
bool path_split_warn_if_several(struct shard *shard);
