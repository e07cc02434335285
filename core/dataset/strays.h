/* Files that lie among a dataset's shards, and should not be trained on unawares. */
#pragma once

#include "dataset/dataset.h"

/* Takes out, with a warning, those in directories such as Spark's _temporary. */
void strays_drop_leftovers(const char *directory, struct strings *paths);

/* For a split `train` that no manifest gave: warns of the first shard whose path is unlike it. */
void strays_warn(const struct split *split);
