/* mixed/: a mix as files. */
#pragma once

#include "sequence/mix/mix.h"
#include "tree/tree.h"

/* The directory, while setting up. `mix` must outlive the tree. */
struct node mixed_top(struct tree *tree, struct runtime *runtime, struct mix *mix);
