/* A dataset's part of the tree: info.json, by-shard/, by-index/, by-key/, by-class/ and labels/. */
#pragma once

#include "dataset/classes.h"
#include "tree/tree.h"

/* Adds them to the root. Opens no shard. Both must outlive the tree. */
int dataset_tree_add(struct tree *tree, struct dataset *dataset, struct classes *classes,
                     struct request *request);

/* One split's directory in each. */
struct node by_shard_top(struct tree *tree, struct split *split);
struct node by_key_top(struct tree *tree, struct split *split);
struct node by_class_top(struct tree *tree, struct classes *classes, struct split *split);
struct node labels_top(struct tree *tree, struct classes *classes, struct split *split);
