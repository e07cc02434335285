/* A shard's file, which is opened on demand and must then be what it was the first time. */
#include <string.h>
#include <xxhash.h>

#include "shard/state.h"

enum { IDENTITY_BYTES = 64 << 10 };

static const struct store_ops BORROWING_OPS;

/* Both ends, because pax tars can share their first block and all tars end in zeros. */
static int identify(struct store *store, struct shard_identity *identity, struct request *request)
{
    size_t part = min_u64(store->size, IDENTITY_BYTES);
    SCOPED_FREE char *ends = xmalloc(2 * part);
    TRY(store_read(store, ends, part, 0, request));
    TRY(store_read(store, ends + part, part, store->size - part, request));
    XXH128_hash_t hash = XXH3_128bits(ends, 2 * part);
    *identity = (struct shard_identity){store->size, store->version, {hash.low64, hash.high64}};
    return 0;
}

static int recognize(struct shard *shard, struct store *store, struct request *request)
{
    if (shard->identified && store->is_pinned)
        return 0;
    if (shard->stamp && shard->stamp == store->stamp)
        return 0;
    struct shard_identity identity;
    TRY(identify(store, &identity, request));
    if (!shard->identified) {
        shard->identified = true;
        shard->identity = identity;
        shard->stamp = store->stamp;
        shard->file.ops = &BORROWING_OPS;
        shard->file.size = store->size;
        shard->file.mtime = store->mtime;
        shard->file.version = store->version;
    }
    if (memcmp(&identity, &shard->identity, sizeof identity) != 0)
        return FAIL(&request->error, EIO, "%s: it has changed since it was indexed; mount again",
                    shard_name(shard));
    return 0;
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
    int result =
        cache_get(shard->pool->resources->open_stores, key, load_store, shard, item, request);
    request->may_block = may_block;
    return result;
}

int shard_identify(struct shard *shard, struct request *request)
{
    SCOPED_ITEM item = NULL;
    return borrow(shard, &item, request);
}

static int read_near(struct store *store, void *bytes, size_t size, uint64_t offset,
                     struct range near, struct request *request)
{
    SCOPED_ITEM item = NULL;
    TRY(borrow(CONTAINER_OF(store, struct shard, file), &item, request));
    return store_read_near(item->value, bytes, size, offset, near, request);
}

static const struct store_ops BORROWING_OPS = {.read_near = read_near};
