/* origin/, tars/ and jsonl/: a file for each batch of 1,000 positions of a share. */
#pragma once

#include "sequence/mix/share.h"
#include "tree/tree.h"

struct mixed_share {
    struct share share;
    struct cache *layouts; /* of tars and JSONL files; all shares have the same cache */
    struct runtime *runtime;
};

enum batch_kind { BATCH_ORIGIN, BATCH_TAR, BATCH_JSONL };

/* The directory of one kind. Any thread; `share` must outlive the tree. */
int mixed_batches_top(struct tree *tree, struct mixed_share *share, enum batch_kind kind,
                      struct node *top, struct request *request);

/* One sample of a batch, with its shard open. */
struct batch_sample {
    uint64_t position;
    struct mix_origin origin;
    struct open_shard open;
};

/* Visits the samples of a batch in order. Fails if any of them is lost, or may be. */
typedef int batch_visit_fn(void *context, const struct batch_sample *sample,
                           struct request *request);
int mixed_batches_visit(const struct share *share, uint64_t number, batch_visit_fn *visit,
                        void *context, struct request *request);
