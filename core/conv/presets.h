/* The settings that well-known models were trained with, which their weights do not record. */
#pragma once

#include "conv/recipe.h"

enum preset_name { PRESET_MOBILENET_V1, PRESET_TIMM_RESNET, PRESET_NONE };

/* In the order of the values, and ending with NULL. */
extern const char *const preset_names[];

struct preset {
    const char *shape; /* NULL: the default shapes */
    struct recipe recipe;
};

struct preset preset_of(enum preset_name name);
