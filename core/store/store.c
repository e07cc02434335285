#include "store/store.h"

#include <inttypes.h>

#include "base/file.h"
#include "store/file_store.h"

struct stores {
    struct runtime *runtime;
};

struct stores *stores_create(struct runtime *runtime)
{
    struct stores *stores = xcalloc(1, sizeof *stores);
    stores->runtime = runtime;
    return stores;
}

void stores_destroy(struct stores *stores)
{
    free(stores);
}

int store_open(struct stores *stores, const char *location, struct store **store,
               struct request *request)
{
    (void)stores;
    if (!request->may_block)
        return -EWOULDBLOCK;
    return file_store_open(location, store, &request->error);
}

void store_close(struct store *store)
{
    if (store)
        store->ops->close(store);
}

int store_read(struct store *store, void *bytes, size_t size, uint64_t offset,
               struct request *request)
{
    if (!range_fits(offset, size, store->size))
        return FAIL(&request->error, EIO, "%s: ends at byte %" PRIu64 ", before byte %" PRIu64,
                    store->name, store->size, offset + size);
    return size ? store->ops->read(store, bytes, size, offset, request) : 0;
}

int store_fetch(struct stores *stores, const char *location, uint64_t limit, struct buffer *out,
                struct request *request)
{
    (void)stores;
    if (!request->may_block)
        return -EWOULDBLOCK;
    return file_read_all(location, limit, out, &request->error);
}
