/* A split's samples in the order of its shards. */
#pragma once

#include "dataset/split.h"
#include "sequence/sequence.h"

/* The caller frees it, and the split must outlive it. */
struct sequence *in_order_create(struct split *split);
