#include "shard/file.h"

#include <string.h>
#include <xxhash.h>

enum { IDENTITY_BYTES = 64 << 10 };

/* Both ends, because pax tars can share their first block and all tars end in zeros. */
static int identify(struct store *store, struct shard_identity *identity, struct request *request)
{
    size_t part = min_u64(store->size, IDENTITY_BYTES);
    char *ends = xmalloc(2 * part);
    int result = store_read(store, ends, part, 0, request);
    if (result == 0)
        result = store_read(store, ends + part, part, store->size - part, request);
    if (result == 0) {
        XXH128_hash_t hash = XXH3_128bits(ends, 2 * part);
        *identity = (struct shard_identity){store->size, store->version, {hash.low64, hash.high64}};
    }
    free(ends);
    return result;
}

static int recognize(struct shard *shard, struct store *store, struct request *request)
{
    if (shard->identified && store->is_pinned)
        return 0;
    if (shard->stamp && shard->stamp == store->stamp)
        return 0;
    struct shard_identity identity;
    int result = identify(store, &identity, request);
    if (result == 0 && !shard->identified) {
        shard->identity = identity;
        shard->summary.mtime = store->mtime;
        shard->stamp = store->stamp;
        shard->identified = true;
    } else if (result == 0 && memcmp(&identity, &shard->identity, sizeof identity) != 0) {
        result = FAIL(&request->error, EIO, "%s: it has changed since it was indexed; mount again",
                      shard->name);
    }
    return result;
}

static int load_store(void *context, struct cache_item *item, struct request *request)
{
    struct shard *shard = context;
    struct store *store;
    int result = store_open(shard->pool->stores, shard->location, &store, request);
    if (result)
        return result == -ENOENT && shard->identified ? -EIO : result;
    result = recognize(shard, store, request);
    if (result)
        store_close(store);
    else
        item->value = store;
    return result;
}

static int borrow(struct shard *shard, struct cache_item **item, struct request *request)
{
    struct cache_key key = {shard->serial, 0};
    /* To open a local file again takes less time than to hand the request to another thread. */
    bool may_block = request->may_block;
    request->may_block = may_block || (shard->known && shard->stamp);
    int result = cache_get(shard->pool->open_stores, key, load_store, shard, item, request);
    request->may_block = may_block;
    return result;
}

int shard_file_identify(struct shard *shard, struct request *request)
{
    struct cache_item *item;
    int result = borrow(shard, &item, request);
    if (result == 0)
        cache_release(item);
    return result;
}

static int read_near(struct store *store, void *bytes, size_t size, uint64_t offset,
                     struct range near, struct request *request)
{
    struct cache_item *item;
    int result = borrow(CONTAINER_OF(store, struct shard_file, store)->shard, &item, request);
    if (result)
        return result;
    result = store_read_near(item->value, bytes, size, offset, near, request);
    cache_release(item);
    return result;
}

static int read_in_scan(struct store *store, void *bytes, size_t size, uint64_t offset,
                        struct request *request)
{
    return read_near(store, bytes, size, offset, store_scan_range(offset, size), request);
}

struct shard_file shard_file_of(struct shard *shard, bool scans)
{
    static const struct store_ops plain = {.read_near = read_near};
    static const struct store_ops scanning = {.read = read_in_scan};
    struct store store = {.ops = scans ? &scanning : &plain,
                          .name = shard->name,
                          .size = shard->identity.size,
                          .mtime = shard->summary.mtime,
                          .version = shard->identity.version};
    return (struct shard_file){store, shard};
}
