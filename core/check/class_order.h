/* Tells a shard that is sorted by class from one that was shuffled. */
#pragma once

#include "check/tally.h"

/* Of the labelled samples in one shard. */
struct class_order {
    uint32_t samples, classes;
    uint32_t runs;       /* stretches of one label */
    double log_grouping; /* of the chance that a shuffle of them leaves each class in one run */
};

/* Of a whole split. */
struct class_odds {
    double same;    /* that two samples have one label */
    double largest; /* that a sample is of the largest class */
    size_t shards;
};

struct class_order class_order_of(const struct tally *labels, uint32_t runs);
struct class_odds class_odds_of(const struct tally *labels, size_t shards);

/* True for some shard of a shuffled split about once in a thousand splits, or less. */
bool class_order_is_sorted(const struct class_order *order, const struct class_odds *odds);
