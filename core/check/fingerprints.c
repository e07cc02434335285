#include "check/fingerprints.h"

#include <string.h>
#include <xxhash.h>

#include "base/threads.h"

static void append(struct fingerprint_list *list, struct fingerprint print)
{
    list->items = grow_array(list->items, list->count, &list->capacity, sizeof print);
    list->items[list->count++] = print;
}

static void empty(struct fingerprint_list *list)
{
    free(list->items);
    *list = (struct fingerprint_list){0};
}

void fingerprints_init(struct fingerprints *all)
{
    *all = (struct fingerprints){0};
    pthread_mutex_init(&all->lock, NULL);
}

void fingerprints_free(struct fingerprints *all)
{
    for (size_t part = 0; part < FINGERPRINT_PARTS; part++)
        empty(&all->parts[part]);
    pthread_mutex_destroy(&all->lock);
}

void fingerprint_take(struct fingerprint_list *list, const void *bytes, size_t size, uint32_t scope,
                      uint32_t shard, uint32_t member)
{
    XXH128_hash_t hash = XXH3_128bits_withSeed(bytes, size, scope);
    struct fingerprint print = {.shard = shard, .member = member};
    memcpy(print.hash, &hash, sizeof print.hash);
    append(list, print);
}

void fingerprints_absorb(struct fingerprints *all, struct fingerprint_list *list)
{
    LOCK_SCOPE(&all->lock);
    for (size_t i = 0; i < list->count; i++)
        append(&all->parts[list->items[i].hash[2] % FINGERPRINT_PARTS], list->items[i]);
    empty(list);
}

static int compare_prints(const void *left, const void *right)
{
    const struct fingerprint *a = left, *b = right;
    for (size_t i = 0; i < COUNT_OF(a->hash); i++)
        ORDER_BY(a->hash[i], b->hash[i]);
    ORDER_BY(a->shard, b->shard);
    return (a->member > b->member) - (a->member < b->member);
}

struct search {
    struct fingerprints *all;
    repeat_fn *found;
    void *context;
};

static int search_part(void *context, size_t part, struct request *request)
{
    (void)request;
    const struct search *search = context;
    struct fingerprint_list *list = &search->all->parts[part];
    if (list->count)
        qsort(list->items, list->count, sizeof *list->items, compare_prints);
    for (size_t i = 1, first = 0; i < list->count; i++) {
        if (memcmp(list->items[i].hash, list->items[first].hash, sizeof list->items[i].hash) == 0)
            search->found(search->context, &list->items[i], &list->items[first]);
        else
            first = i;
    }
    empty(list);
    return 0;
}

int fingerprints_find_repeats(struct fingerprints *all, repeat_fn *found, void *context,
                              struct request *request)
{
    struct search search = {all, found, context};
    return threads_for_each(FINGERPRINT_PARTS, core_count(), search_part, &search, request);
}
