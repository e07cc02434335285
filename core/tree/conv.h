/* conv/: the images of the other views, as the tensors that a first layer makes of them. */
#pragma once

#include "conv/layer.h"
#include "tree/tree.h"

/* Mirrors what the root holds by now. Takes the layers. `store` may be NULL. */
struct node conv_top(struct tree *tree, struct layer_list *layers, const char *store);
