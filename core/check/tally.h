/* How often each field or label occurs. Starts zeroed. One thread. */
#pragma once

#include "base/name_map.h"

/* A label that is a number has the name "". */
struct tally_item {
    uint32_t number;
    char *name;
    uint64_t count;
};

struct tally {
    struct tally_item *items;
    size_t count, capacity;
    struct name_map positions;
};

void tally_add(struct tally *tally, uint32_t number, const char *name, uint64_t times);
void tally_merge(struct tally *tally, const struct tally *other);
uint64_t tally_count(const struct tally *tally, uint32_t number, const char *name);

/* Numbers first, then names. */
void tally_sort(struct tally *tally);
void tally_free(struct tally *tally);
