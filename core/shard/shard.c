#include <string.h>
#include <xxhash.h>

#include "base/path.h"
#include "shard/inner.h"
#include "shard/state.h"
#include "store/cache_dir.h"
#include "store/location.h"

static struct shard_bounds usual_bounds(const struct runtime *runtime)
{
    return (struct shard_bounds){.open_files = runtime->descriptors / 3,
                                 .open_indexes = 16384, /* a process may have 65,530 maps */
                                 .heap_bytes = 512 << 20,
                                 .small_heap_bytes = 24 << 20,
                                 .mapped_bytes = (size_t)8 << 30};
}

static void close_store(void *store)
{
    store_close(store);
}

struct shard_pool *shard_pool_create(struct runtime *runtime,
                                     const struct shard_pool_settings *settings)
{
    struct shard_pool *pool = xcalloc(1, sizeof *pool);
    struct shard_resources *resources = xcalloc(1, sizeof *resources);
    pool->runtime = runtime;
    pool->stores = stores_create(runtime);
    pool->resources = resources;
    pool->skip_bad_shards = settings->skip_bad_shards;

    struct shard_bounds bounds = settings->bounds ? *settings->bounds : usual_bounds(runtime);
    resources->open_stores =
        runtime_add_cache(runtime, "open shards", bounds.open_files, SIZE_MAX, close_store);
    resources->open_indexes = runtime_add_cache(runtime, "open indexes", bounds.open_indexes,
                                                bounds.heap_bytes, shard_content_free);
    resources->comparisons = claims_create(SIZE_MAX);
    if (runtime->cache_dir) {
        resources->index_files.directory = path_join(runtime->cache_dir, INDEX_CACHE_DIR);
        cache_dir_close_to_others(resources->index_files.directory);
    }
    resources->index_files.memory = &resources->memory;
    resources->memory.directory = resources->index_files.directory;
    resources->memory.small_heap_bytes = bounds.small_heap_bytes;
    resources->memory.max_mapped_bytes = bounds.mapped_bytes;
    if (settings->index_dir)
        resources->published =
            published_create(settings->index_dir, pool->stores, &resources->memory);
    resources->columns = settings->columns;
    resources->publishes = settings->index_dir && settings->publish;
    resources->keeps_published = resources->publishes && settings->keeps_published;
    resources->image_field = settings->image_field ? xstrdup(settings->image_field) : NULL;
    resources->cuts_at_last_dot = settings->cuts_at_last_dot;
    pthread_mutex_init(&resources->lock, NULL);
    resources->outers = outer_shards_create(pool);
    return pool;
}

void shard_pool_destroy(struct shard_pool *pool)
{
    if (!pool)
        return;
    struct shard_resources *resources = pool->resources;
    for (size_t i = 0; i < FORMAT_COUNT; i++)
        if (resources->shared[i])
            format_at(i)->destroy(resources->shared[i]);
    outer_shards_destroy(resources->outers);
    pthread_mutex_destroy(&resources->lock);
    claims_destroy(resources->comparisons);
    published_destroy(resources->published);
    label_table_free(resources->label_table);
    free(resources->image_field);
    free(resources->index_files.directory);
    free(resources);
    stores_destroy(pool->stores);
    free(pool);
}

uint64_t shard_pool_mapped_bytes(const struct shard_pool *pool)
{
    return pool->resources->memory.mapped_bytes;
}

bool shard_name_is_known(const char *name)
{
    return shard_name_family(name) != 0;
}

bool shard_name_has_rows(const char *name)
{
    bool is_sure;
    return format_of_name(name, &is_sure)->has_rows;
}

uint32_t shard_name_family(const char *name)
{
    bool is_sure;
    const struct format *format = format_of_name(name, &is_sure);
    return is_sure ? 1U << format_number(format) : 0;
}

static void *shared_by(void *context, const struct format *format)
{
    struct shard_pool *pool = context;
    LOCK_SCOPE(&pool->resources->lock);
    void **shared = &pool->resources->shared[format_number(format)];
    if (!*shared && format->create)
        *shared = format->create(pool->runtime, pool->stores);
    return *shared;
}

void shard_set_format(struct shard *shard, const struct format *format)
{
    shard->shared = shared_by(shard->pool, format);
    shard->format = format;
}

int shard_scan(struct shard *shard, struct store *file, struct index_writer *writer,
               struct request *request)
{
    struct format_scanning scanning = {shard->format, shard->pool->stores, shared_by, shard->pool,
                                       shard->cuts_at_last_dot};
    return format_scan(scanning, file, writer, request);
}

struct shard *shard_create(struct shard_pool *pool, const char *location, uint64_t promised)
{
    bool is_sure;
    const struct format *format = format_of_name(location, &is_sure);
    SCOPED_FREE char *host = location_host(location);
    struct shard *shard = xmalloc(sizeof *shard);
    *shard =
        (struct shard){.pool = pool,
                       .format = format,
                       .shared = shared_by(pool, format),
                       .location = xstrdup(location),
                       .promised = promised,
                       .cells = format->add_cells ? CELLS_UNKNOWN : CELLS_IMPOSSIBLE,
                       .serial = ++pool->resources->serials,
                       .host = XXH3_64bits(host, strlen(host)),
                       .requests_are_costly = location_is_costly(location),
                       .cuts_at_last_dot = pool->resources->cuts_at_last_dot && !format->has_rows,
                       .file.name = location_for_display(location)};
    return shard;
}

void shard_destroy(struct shard *shard)
{
    while (shard->first_labels) {
        SCOPED_FREE struct first_labels *labels = shard->first_labels;
        shard->first_labels = labels->next;
        free(labels->source);
    }
    free(shard->file.name);
    free(shard->location);
    free(shard);
}

const char *shard_location(const struct shard *shard)
{
    return shard->location;
}

const char *shard_name(const struct shard *shard)
{
    return shard->file.name;
}

struct stores *shard_stores(const struct shard *shard)
{
    return shard->pool->stores;
}

uint64_t shard_promised(const struct shard *shard)
{
    return shard->promised;
}

uint64_t shard_serial(const struct shard *shard)
{
    return shard->serial;
}

uint32_t shard_family(const struct shard *shard)
{
    return 1U << format_number(shard->format);
}

bool shard_may_be_skipped(const struct shard *shard)
{
    return shard->pool->skip_bad_shards;
}

bool shard_has_rows(const struct shard *shard)
{
    return shard->format->has_rows;
}

bool shard_cuts_at_last_dot(const struct shard *shard)
{
    return shard->cuts_at_last_dot;
}

bool shard_may_have_images(const struct shard *shard)
{
    return shard->format->may_have_images || shard->cells <= CELLS_POSSIBLE;
}

bool shard_has_costly_sizes(const struct shard *shard)
{
    return shard_reading_format(shard)->has_costly_sizes;
}

const struct shard_summary *shard_summary(const struct shard *shard)
{
    return shard->known ? &shard->summary : NULL;
}

bool shard_has_stale_published_index(const struct shard *shard)
{
    return shard->has_stale_published_index;
}

int shard_summarize(struct shard *shard, struct request *request)
{
    SCOPED_SHARD open = {0};
    return shard->known ? 0 : shard_open_own(shard, &open, request);
}

int shard_length(struct shard *shard, uint64_t *length, struct request *request)
{
    *length = shard->promised;
    if (*length != COUNT_UNKNOWN)
        return 0;
    TRY(shard_summarize(shard, request));
    *length = shard->summary.sample_count;
    return 0;
}
