#include "check/tally.h"

#include <string.h>

void tally_add(struct tally *tally, uint32_t number, const char *name, uint64_t times)
{
    bool added;
    uint32_t *position = name_map_add(&tally->positions, number, name, strlen(name), &added);
    if (added) {
        *position = (uint32_t)tally->count;
        tally->items =
            grow_array(tally->items, tally->count, &tally->capacity, sizeof *tally->items);
        tally->items[tally->count++] = (struct tally_item){number, xstrdup(name), 0};
    }
    tally->items[*position].count += times;
}

void tally_merge(struct tally *tally, const struct tally *other)
{
    for (size_t i = 0; i < other->count; i++)
        tally_add(tally, other->items[i].number, other->items[i].name, other->items[i].count);
}

uint64_t tally_count(const struct tally *tally, uint32_t number, const char *name)
{
    const uint32_t *position = name_map_find(&tally->positions, number, name, strlen(name));
    return position ? tally->items[*position].count : 0;
}

static int compare_items(const void *left, const void *right)
{
    const struct tally_item *a = left, *b = right;
    int order = strcmp(a->name, b->name);
    return order ? order : (a->number > b->number) - (a->number < b->number);
}

void tally_sort(struct tally *tally)
{
    if (tally->count)
        qsort(tally->items, tally->count, sizeof *tally->items, compare_items);
    for (uint32_t i = 0; i < tally->count; i++) {
        const struct tally_item *item = &tally->items[i];
        *name_map_find(&tally->positions, item->number, item->name, strlen(item->name)) = i;
    }
}

void tally_free(struct tally *tally)
{
    for (size_t i = 0; i < tally->count; i++)
        free(tally->items[i].name);
    free(tally->items);
    name_map_free(&tally->positions);
    *tally = (struct tally){0};
}
