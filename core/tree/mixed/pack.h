/*
 * A batch packed as a tar or as JSON lines. Only its layout is kept: the bytes come from the source
 * shards at each read. If a sample is lost, the whole file is EIO, never short.
 */
#pragma once

#include "tree/mixed/batches.h"

struct pack {
    struct mixed_share *share;
    uint64_t batch; /* it exists */
    bool is_tar;
};

int mixed_pack_size(struct pack pack, uint64_t *size, struct request *request);

/* The range lies within the file. */
int mixed_pack_read(struct pack pack, void *bytes, size_t size, uint64_t offset,
                    struct request *request);

/* For the cache of layouts. */
void mixed_pack_free_layout(void *layout);
