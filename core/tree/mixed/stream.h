/* Any sequence as files to train from: by-index/, tars/, jsonl/, origin/, workers/ and rank/.
 */
#pragma once

#include "sequence/sequence.h"
#include "tree/tree.h"

/* A new folder with those in it, while setting up. `sequence` must outlive the tree. */
struct node stream_top(struct tree *tree, struct sequence *sequence);
