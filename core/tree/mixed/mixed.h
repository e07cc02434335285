/* mixed/: a mix as a stream of files, with its description and its checkpoints. */
#pragma once

#include "sequence/mix/mix.h"
#include "tree/tree.h"

/* The directory, while setting up. `mix` must outlive the tree. */
struct node mixed_top(struct tree *tree, struct mix *mix);
