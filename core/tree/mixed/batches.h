/* origin/, tars/ and jsonl/: a sequence as files of about 1,000 samples each. */
#pragma once

#include "tree/mixed/batch.h"
#include "tree/tree.h"

enum batch_kind { BATCH_ORIGIN, BATCH_TAR, BATCH_JSONL };

/* The directory of one kind. Any thread may call; `batches` must outlive the tree. */
int batches_top(struct tree *tree, struct batches *batches, enum batch_kind kind, struct node *top,
                struct request *request);
