/* origin/, tars/ and jsonl/: a file for each batch of 1,000 positions of a sequence. */
#pragma once

#include "sequence/sequence.h"
#include "tree/tree.h"

struct batches {
    struct sequence *sequence;
    struct cache *layouts; /* from pack_add_layout_cache(); a sequence and its ranks share one */
};

enum batch_kind { BATCH_ORIGIN, BATCH_TAR, BATCH_JSONL };

/* The directory of one kind. Any thread may call; `batches` must outlive the tree. */
int batches_top(struct tree *tree, struct batches *batches, enum batch_kind kind, struct node *top,
                struct request *request);
