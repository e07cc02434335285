/* Counting every shard of a mix's sources, which --shuffle, --lanes and --epochs need first. */
#pragma once

#include "sequence/mix/source.h"

/* Indexes the shards of unknown length side by side, with a progress bar on a terminal. */
int counting_finish(struct source *sources, size_t source_count, struct request *request);
