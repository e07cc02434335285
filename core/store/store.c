#include "store/store.h"

#include <inttypes.h>

#include "store/blocks/cache.h"
#include "store/codec/decoder_pool.h"
#include "store/http/client.h"
#include "store/http/remote_store.h"
#include "store/stores.h"
#include "store/transport.h"

enum { SCAN_BYTES = 1 << 20, MEMORY_BYTES = 256 << 20 };

struct stores *stores_create(struct runtime *runtime)
{
    struct stores *stores = xcalloc(1, sizeof *stores);
    stores->runtime = runtime;
    stores->blocks = block_cache_create(runtime->cache_dir, runtime->cache_size, MEMORY_BYTES);
    stores->http = http_client_create(runtime->descriptors);
    stores->remotes = remotes_create(stores->http, stores->blocks);
    stores->decoders = decoder_pool_create();
    return stores;
}

void stores_destroy(struct stores *stores)
{
    if (!stores)
        return;
    decoder_pool_destroy(stores->decoders);
    remotes_destroy(stores->remotes);
    http_client_destroy(stores->http);
    block_cache_destroy(stores->blocks);
    free(stores);
}

struct store_counters stores_counters(const struct stores *stores)
{
    struct store_counters counters = http_counters(stores->http);
    counters.bytes_decompressed = stores->bytes_decompressed;
    return counters;
}

struct block_cache *stores_blocks(const struct stores *stores)
{
    return stores->blocks;
}

int store_open(struct stores *stores, const char *location, struct store **store,
               struct request *request)
{
    if (!request->may_block)
        return -EWOULDBLOCK;
    return transport_of(location)->open(stores, location, store, request);
}

void store_close(struct store *store)
{
    if (store)
        store->ops->close(store);
}

int store_read_near(struct store *store, void *bytes, size_t size, uint64_t offset,
                    struct range near, struct request *request)
{
    if (!range_fits(offset, size, store->size))
        return FAIL(&request->error, EIO, "%s: ends at byte %" PRIu64 ", before byte %" PRIu64,
                    store->name, store->size, offset + size);
    if (size == 0)
        return 0;
    if (!store->ops->read_near)
        return store->ops->read(store, bytes, size, offset, request);
    near.start = min_u64(near.start, offset);
    near.end = min_u64(max_u64(near.end, offset + size), store->size);
    return store->ops->read_near(store, bytes, size, offset, near, request);
}

int store_read(struct store *store, void *bytes, size_t size, uint64_t offset,
               struct request *request)
{
    struct range itself = {offset, offset + size};
    return store_read_near(store, bytes, size, offset, itself, request);
}

struct range store_scan_range(uint64_t offset, size_t size)
{
    return (struct range){offset - offset % SCAN_BYTES,
                          divide_up(offset + size, SCAN_BYTES) * SCAN_BYTES};
}

int store_fetch(struct stores *stores, const char *location, uint64_t limit, struct buffer *out,
                struct request *request)
{
    if (!request->may_block)
        return -EWOULDBLOCK;
    return transport_of(location)->fetch(stores, location, limit, out, request);
}

int store_put(struct stores *stores, const char *location, const void *bytes, size_t size,
              struct request *request)
{
    if (!request->may_block)
        return -EWOULDBLOCK;
    return transport_of(location)->put(stores, location, bytes, size, request);
}

int store_probe(struct stores *stores, const char *location, struct store_entry *entry,
                struct request *request)
{
    *entry = (struct store_entry){.kind = STORE_UNKNOWN};
    if (!request->may_block)
        return -EWOULDBLOCK;
    const struct transport *transport = transport_of(location);
    return transport->probe ? transport->probe(stores, location, entry, request) : 0;
}

int store_list(struct stores *stores, const char *directory, store_visit_fn *visit, void *context,
               struct request *request)
{
    if (!request->may_block)
        return -EWOULDBLOCK;
    const struct transport *transport = transport_of(directory);
    if (!transport->list)
        return FAIL(&request->error, ENOTSUP, "a server's files are not listed");
    return transport->list(stores, directory, visit, context, request);
}
