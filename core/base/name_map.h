/* A hash map from a name within a numbered scope to a number. Starts zeroed. One thread. */
#pragma once

#include "base/buffer.h"

struct name_map {
    struct name_slot *slots;
    size_t count, capacity;
    struct buffer names;
};

/* The value, or NULL. A pointer lasts until the next addition. */
uint32_t *name_map_find(const struct name_map *map, uint32_t scope, const char *name,
                        size_t length);

/* The value, which is 0 if the name is new; `added` says whether it is. */
uint32_t *name_map_add(struct name_map *map, uint32_t scope, const char *name, size_t length,
                       bool *added);
void name_map_free(struct name_map *map);
