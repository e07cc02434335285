/*
 * A bounded, reference-counted cache in memory. One thread loads a missing key under a claim
 * (claims.h), so the others that want it wait and share its failure. Items in use are never
 * evicted, so they can exceed the bounds for a while. Any thread may call.
 */
#pragma once

#include "base/claims.h"

struct cache;

struct cache_item {
    void *value;
    size_t bytes;
};

struct cache_usage {
    const char *name;
    uint64_t items, bytes, hits, misses;
};

/* Runs with no lock held, and only for a request that may block. */
typedef int cache_load_fn(void *context, struct cache_item *item, struct request *request);

struct cache *cache_create(const char *name, size_t max_items, size_t max_bytes,
                           void (*free_value)(void *));
void cache_destroy(struct cache *cache);

/* Finds or loads `key`. On success, release `*item` when done with its value. */
int cache_get(struct cache *cache, struct cache_key key, cache_load_fn *load, void *context,
              struct cache_item **item, struct request *request);
void cache_release(struct cache_item *item);

/* `SCOPED_ITEM item = NULL;` is released at the end of its scope, if cache_get() has set it. */
#define SCOPED_ITEM SCOPED(cache_release_if_set) struct cache_item *

static inline void cache_release_if_set(struct cache_item **item)
{
    if (*item)
        cache_release(*item);
}

/* Whether `key` is there or on its way: for deciding what to fetch ahead. */
bool cache_has(struct cache *cache, struct cache_key key);

struct cache_usage cache_usage(struct cache *cache);
