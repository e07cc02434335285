/*
 * A batch packed as a tar or as JSON lines. Only its layout is kept: the bytes come from the source
 * shards at each read. If a sample is lost, the whole file is EIO, never short.
 */
#pragma once

#include "tree/mixed/batch.h"
#include "tree/tree.h"

struct pack {
    const struct batches *batches;
    struct ahead *ahead;
    const struct strings *fields; /* of a tar; with no choice, a row has only its JSON there */
    uint64_t batch;               /* it exists */
    bool is_tar;
};

struct cache *pack_add_layout_cache(struct runtime *runtime);

int pack_size(struct pack pack, uint64_t *size, struct request *request);
int pack_read(struct pack pack, struct reading *reading, struct request *request);
