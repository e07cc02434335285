/* conv/: the images of the other views, as the tensors that a first layer makes of them. */
#pragma once

#include "conv/results.h"
#include "tree/tree.h"

/*
 * Adds conv/, which mirrors what the root holds by now. Takes the layers. `store` may be NULL. The
 * tree owns the results.
 */
const struct results *conv_add(struct tree *tree, struct layer_list *layers, const char *store);
