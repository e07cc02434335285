/*
 * A bounded, reference-counted cache in memory. One thread loads a given key while the others that
 * want it wait, and a failed load is remembered for a second, because the kernel retries a failed
 * read page by page. Items in use are never evicted, so they can exceed the bounds for a while.
 * Any thread may call.
 */
#pragma once

#include "base/request.h"

struct cache;

struct cache_key {
    uint64_t high, low;
};

struct cache_item {
    void *value;
    size_t bytes;
};

struct cache_usage {
    const char *name;
    uint64_t items, bytes, max_items, max_bytes, hits, misses;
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

/* Whether `key` is there or on its way: for deciding what to fetch ahead. */
bool cache_has(struct cache *cache, struct cache_key key);

struct cache_usage cache_usage(struct cache *cache);
