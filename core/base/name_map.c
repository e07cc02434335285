#include "base/name_map.h"

#include <string.h>
#include <xxhash.h>

struct name_slot {
    size_t name; /* its offset in `names`, plus one; 0 marks a free slot */
    uint32_t length, hash, scope, value;
};

static uint32_t hash_of(uint32_t scope, const char *name, size_t length)
{
    return (uint32_t)XXH3_64bits_withSeed(name, length, scope);
}

static struct name_slot *probe(const struct name_map *map, uint32_t hash, uint32_t scope,
                               const char *name, size_t length)
{
    for (size_t at = hash;; at++) {
        struct name_slot *slot = &map->slots[at & (map->capacity - 1)];
        if (!slot->name || (slot->hash == hash && slot->scope == scope && slot->length == length &&
                            memcmp(map->names.data + slot->name - 1, name, length) == 0))
            return slot;
    }
}

static void grow(struct name_map *map)
{
    size_t capacity = map->capacity ? map->capacity * 2 : 256;
    struct name_slot *slots = xcalloc(capacity, sizeof *slots);
    for (size_t i = 0; i < map->capacity; i++) {
        if (!map->slots[i].name)
            continue;
        size_t at = map->slots[i].hash & (capacity - 1);
        while (slots[at].name)
            at = (at + 1) & (capacity - 1);
        slots[at] = map->slots[i];
    }
    free(map->slots);
    map->slots = slots;
    map->capacity = capacity;
}

uint32_t *name_map_find(const struct name_map *map, uint32_t scope, const char *name, size_t length)
{
    if (!map->count)
        return NULL;
    struct name_slot *slot = probe(map, hash_of(scope, name, length), scope, name, length);
    return slot->name ? &slot->value : NULL;
}

uint32_t *name_map_add(struct name_map *map, uint32_t scope, const char *name, size_t length,
                       bool *added)
{
    if (map->count * 4 >= map->capacity * 3)
        grow(map);
    uint32_t hash = hash_of(scope, name, length);
    struct name_slot *slot = probe(map, hash, scope, name, length);
    *added = !slot->name;
    if (*added) {
        *slot = (struct name_slot){map->names.size + 1, (uint32_t)length, hash, scope, 0};
        buffer_append(&map->names, name, length);
        map->count++;
    }
    return &slot->value;
}

void name_map_free(struct name_map *map)
{
    free(map->slots);
    buffer_free(&map->names);
    *map = (struct name_map){0};
}
