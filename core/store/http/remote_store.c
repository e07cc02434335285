#include "store/http/remote_store.h"

#include <string.h>

#include "store/http/download.h"
#include "store/http/readahead.h"
#include "store/location.h"

struct remotes {
    struct downloads downloads;
    struct cache *objects; /* unbounded, so that each keeps its version and outlives its jobs */
    struct pool *ahead;    /* its own, since these threads only wait */
    atomic_bool closing;
    pthread_mutex_t lock; /* guards `readahead` */
    struct readahead readahead;
};

struct remote_store {
    struct store store;
    struct remotes *remotes;
    struct remote_object *object;
};

struct job {
    struct remotes *remotes;
    struct remote_object *object;
    struct range range;
};

static void free_object(void *value)
{
    struct remote_object *object = value;
    free(object->location);
    free(object->shortcut);
    free(object->failure);
    free(object);
}

struct remotes *remotes_create(struct http_client *http, struct block_cache *blocks)
{
    struct remotes *remotes = xcalloc(1, sizeof *remotes);
    downloads_init(&remotes->downloads, http, blocks);
    remotes->objects = cache_create("remote objects", SIZE_MAX, SIZE_MAX, free_object);
    remotes->ahead = pool_create(http_client_width(http) / 2);
    pthread_mutex_init(&remotes->lock, NULL);
    return remotes;
}

void remotes_destroy(struct remotes *remotes)
{
    remotes->closing = true;
    pool_destroy(remotes->ahead);
    cache_destroy(remotes->objects);
    downloads_destroy(&remotes->downloads);
    pthread_mutex_destroy(&remotes->lock);
    free(remotes);
}

static void run_job(void *argument)
{
    struct job *job = argument;
    struct request request;
    request_init(&request, true);
    request.cancelled = &job->remotes->closing;
    if (!request_cancelled(&request))
        download_ahead(&job->remotes->downloads, job->object, job->range, &request);
    free(job);
}

static void read_ahead(struct remotes *remotes, struct remote_object *object, struct range near)
{
    if (object->ignores_ranges)
        return;
    uint64_t budget = block_cache_capacity(remotes->downloads.blocks) / 2;
    pthread_mutex_lock(&remotes->lock);
    struct readahead_plan plan = readahead_note(&remotes->readahead, object, near, budget);
    pthread_mutex_unlock(&remotes->lock);
    uint64_t end = min_u64(plan.range.end, object->size);
    for (uint64_t start = plan.range.start; start < end; start += plan.piece) {
        struct job *job = xmalloc(sizeof *job);
        *job = (struct job){remotes, object, {start, min_u64(start + plan.piece, end)}};
        pool_submit(remotes->ahead, run_job, job);
    }
}

static int remote_read_near(struct store *store, void *bytes, size_t size, uint64_t offset,
                            struct range near, struct request *request)
{
    struct remote_store *remote = CONTAINER_OF(store, struct remote_store, store);
    struct downloads *downloads = &remote->remotes->downloads;
    struct wanted wanted = {bytes, size, offset};
    if (!block_cache_read(downloads->blocks, remote->object->key, &wanted, false) &&
        !request->may_block)
        return -EWOULDBLOCK;
    read_ahead(remote->remotes, remote->object, near);
    return download_wanted(downloads, remote->object, &wanted, near, request);
}

static void remote_close(struct store *store)
{
    free(store->name);
    free(CONTAINER_OF(store, struct remote_store, store));
}

static const struct store_ops remote_ops = {.read_near = remote_read_near, .close = remote_close};

struct opening {
    struct remotes *remotes;
    const char *location;
};

static int load_object(void *context, struct cache_item *item, struct request *request)
{
    const struct opening *opening = context;
    struct remote_object *object = xcalloc(1, sizeof *object);
    object->location = xstrdup(opening->location);
    int result = download_first(&opening->remotes->downloads, object, request);
    if (result)
        free_object(object);
    else
        item->value = object;
    return result;
}

int remote_store_open(struct remotes *remotes, const char *location, struct store **store,
                      struct request *request)
{
    struct opening opening = {remotes, location};
    struct cache_item *item;
    int result = cache_get(remotes->objects, block_key_of(location, strlen(location)), load_object,
                           &opening, &item, request);
    if (result)
        return result;
    struct remote_object *object = item->value;
    cache_release(item);

    struct remote_store *remote = xmalloc(sizeof *remote);
    *remote = (struct remote_store){.remotes = remotes, .object = object};
    remote->store = (struct store){.ops = &remote_ops,
                                   .name = location_for_display(location),
                                   .size = object->size,
                                   .mtime = {.tv_sec = object->mtime},
                                   .version = object->version,
                                   .is_pinned = true};
    *store = &remote->store;
    return 0;
}
