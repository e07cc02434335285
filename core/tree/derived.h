/*
 * Files made from samples' images, such as the tensors of conv/. A derived view mirrors a directory
 * of the tree: it has the same directories, and in place of each image one file with another
 * suffix. For a reader that goes in order, the next files are made ahead.
 */
#pragma once

#include "shard/shard.h"
#include "tree/tree.h"

struct derivation;

/* Any thread may call these. */
struct derivation_ops {
    /* The item's value is the whole file for that image. The caller releases it. */
    int (*get)(const struct derivation *derivation, struct shard *shard, uint32_t image,
               struct cache_item **item, struct request *request);

    /* Whether that file is in memory or on its way. */
    bool (*has)(const struct derivation *derivation, struct shard *shard, uint32_t image);
};

struct derivation {
    const struct derivation_ops *ops;
    const char *suffix; /* with its dot */
    uint64_t size;      /* of every file, so that listing makes none */
};

/* Adds to `folder` a mirror of each view of samples that the root holds by now. */
void derived_add_mirrors(struct node folder, struct derivation *derivation);
