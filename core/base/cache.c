#include "base/cache.h"

#include <pthread.h>
#include <string.h>
#include <sys/queue.h>

#include "base/threads.h"

static const double FAILURE_SECONDS = 1.0;

struct slot {
    struct cache_item item;
    struct cache *cache;
    struct cache_key key;
    struct slot *next_in_bucket;
    TAILQ_ENTRY(slot) idle_link; /* while it has no users */
    unsigned users;
    bool loading;
    int failure;
    char *failure_text;
    double failed_at;
};

struct bucket {
    struct slot *first;
};

struct cache {
    pthread_mutex_t lock;
    pthread_cond_t loaded;
    void (*free_value)(void *);
    struct bucket *buckets;
    size_t bucket_mask;
    TAILQ_HEAD(, slot) idle; /* least recently used first */
    struct cache_usage usage;
};

struct cache *cache_create(const char *name, size_t max_items, size_t max_bytes,
                           void (*free_value)(void *))
{
    struct cache *cache = xcalloc(1, sizeof *cache);
    size_t buckets = 16;
    while (buckets < min_u64(max_items, 1 << 16))
        buckets *= 2;
    pthread_mutex_init(&cache->lock, NULL);
    pthread_cond_init(&cache->loaded, NULL);
    cache->free_value = free_value;
    cache->buckets = xcalloc(buckets, sizeof *cache->buckets);
    cache->bucket_mask = buckets - 1;
    TAILQ_INIT(&cache->idle);
    cache->usage =
        (struct cache_usage){.name = name, .max_items = max_items, .max_bytes = max_bytes};
    return cache;
}

static struct slot **find(struct cache *cache, struct cache_key key)
{
    uint64_t hash = (key.high * 0x9e3779b97f4a7c15 ^ key.low) * 0xbf58476d1ce4e5b9;
    struct slot **link = &cache->buckets[hash >> 40 & cache->bucket_mask].first;
    while (*link && ((*link)->key.high != key.high || (*link)->key.low != key.low))
        link = &(*link)->next_in_bucket;
    return link;
}

/* Freeing can be slow or take other locks, so it happens after the unlock. */
static void evict_and_unlock(struct cache *cache)
{
    struct cache_usage *usage = &cache->usage;
    struct slot *evicted = NULL, *slot;
    while ((usage->items > usage->max_items || usage->bytes > usage->max_bytes) &&
           (slot = TAILQ_FIRST(&cache->idle))) {
        TAILQ_REMOVE(&cache->idle, slot, idle_link);
        *find(cache, slot->key) = slot->next_in_bucket;
        usage->items--;
        usage->bytes -= slot->item.bytes;
        slot->next_in_bucket = evicted;
        evicted = slot;
    }
    pthread_mutex_unlock(&cache->lock);
    while ((slot = evicted)) {
        evicted = slot->next_in_bucket;
        if (!slot->failure)
            cache->free_value(slot->item.value);
        free(slot->failure_text);
        free(slot);
    }
}

void cache_destroy(struct cache *cache)
{
    if (!cache)
        return;
    pthread_mutex_lock(&cache->lock);
    cache->usage.max_items = 0;
    evict_and_unlock(cache);
    pthread_mutex_destroy(&cache->lock);
    pthread_cond_destroy(&cache->loaded);
    free(cache->buckets);
    free(cache);
}

static void drop_user(struct slot *slot)
{
    if (--slot->users == 0)
        TAILQ_INSERT_TAIL(&slot->cache->idle, slot, idle_link);
}

/* A load that its caller gave up says nothing about the data, so the next caller tries again. */
static bool needs_load(const struct slot *slot)
{
    return slot->failure &&
           (!is_fault(slot->failure) || clock_seconds() - slot->failed_at > FAILURE_SECONDS);
}

/* Called and left with the lock held. */
static int load_slot(struct slot *slot, cache_load_fn *load, void *context, struct request *request)
{
    struct cache *cache = slot->cache;
    struct cache_item item = {0};
    slot->loading = true;
    cache->usage.misses++;
    pthread_mutex_unlock(&cache->lock);
    int result = load(context, &item, request);
    pthread_mutex_lock(&cache->lock);

    free(slot->failure_text);
    slot->failure_text = result ? xstrdup(request->error.text) : NULL;
    slot->failure = result;
    slot->failed_at = result ? clock_seconds() : 0;
    if (result == 0) {
        slot->item = item;
        cache->usage.bytes += item.bytes;
    }
    slot->loading = false;
    pthread_cond_broadcast(&cache->loaded);
    return result;
}

static int settle(struct slot *slot, cache_load_fn *load, void *context, struct request *request)
{
    struct cache *cache = slot->cache;
    while (slot->loading) {
        int result = threads_wait(&cache->loaded, &cache->lock, request);
        if (result)
            return result;
    }
    if (needs_load(slot))
        return request->may_block ? load_slot(slot, load, context, request) : -EWOULDBLOCK;
    if (slot->failure)
        error_format(&request->error, "%s", slot->failure_text);
    else
        cache->usage.hits++;
    return slot->failure;
}

int cache_get(struct cache *cache, struct cache_key key, cache_load_fn *load, void *context,
              struct cache_item **item, struct request *request)
{
    pthread_mutex_lock(&cache->lock);
    struct slot **link = find(cache, key), *slot = *link;
    if (!slot && !request->may_block) {
        pthread_mutex_unlock(&cache->lock);
        return -EWOULDBLOCK;
    }
    if (!slot) {
        slot = *link = xmalloc(sizeof *slot);
        *slot = (struct slot){.cache = cache, .key = key, .failure = -EWOULDBLOCK};
        cache->usage.items++;
    } else if (slot->users == 0) {
        TAILQ_REMOVE(&cache->idle, slot, idle_link);
    }
    slot->users++;
    int result = settle(slot, load, context, request);
    if (result)
        drop_user(slot);
    else
        *item = &slot->item;
    evict_and_unlock(cache);
    return result;
}

void cache_release(struct cache_item *item)
{
    struct slot *slot = CONTAINER_OF(item, struct slot, item);
    struct cache *cache = slot->cache;
    pthread_mutex_lock(&cache->lock);
    drop_user(slot);
    evict_and_unlock(cache);
}

bool cache_has(struct cache *cache, struct cache_key key)
{
    pthread_mutex_lock(&cache->lock);
    const struct slot *slot = *find(cache, key);
    bool has = slot && (slot->loading || !needs_load(slot));
    pthread_mutex_unlock(&cache->lock);
    return has;
}

struct cache_usage cache_usage(struct cache *cache)
{
    pthread_mutex_lock(&cache->lock);
    struct cache_usage usage = cache->usage;
    pthread_mutex_unlock(&cache->lock);
    return usage;
}
