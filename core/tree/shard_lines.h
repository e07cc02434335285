/* by-shard/<split>/<shard>.jsonl: all the rows of one shard as lines. */
#pragma once

#include "shard/shard.h"
#include "tree/tree.h"

/* The shard must have rows. Its size takes those of all rows, so no directory lists it. */
int shard_lines_find(struct tree *tree, struct shard *shard, struct entry *entry,
                     struct request *request);
