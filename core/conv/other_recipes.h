/* Tells a user why an activation store that has their shape is of no use to them. */
#pragma once

#include "conv/layer.h"

/* One warning, if `store` has any of the layers' shapes only with other weights or settings. */
void other_recipes_warn(const char *store, const struct layer_list *layers);
