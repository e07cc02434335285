#include "shard/shard.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

#include "base/log.h"
#include "base/text.h"
#include "format/format.h"
#include "index/published.h"
#include "shard/content.h"
#include "store/location.h"

/* A process may have 65,530 maps. The bytes count only indexes that are not mapped. */
enum { OPEN_INDEXES = 16384, OPEN_INDEX_BYTES = 512 << 20 };

static void close_store(void *store)
{
    store_close(store);
}

struct shard_pool *shard_pool_create(struct runtime *runtime,
                                     const struct shard_pool_settings *settings)
{
    struct shard_pool *pool = xcalloc(1, sizeof *pool);
    pool->runtime = runtime;
    pool->stores = stores_create(runtime);
    pool->index_files = index_cache_create(runtime);
    pool->open_stores =
        runtime_add_cache(runtime, "open shards", runtime->descriptors / 3, SIZE_MAX, close_store);
    pool->open_indexes = runtime_add_cache(runtime, "open indexes", OPEN_INDEXES, OPEN_INDEX_BYTES,
                                           shard_content_close);
    pool->parquet = parquet_engine_create();
    if (settings->index_dir)
        pool->published = published_create(settings->index_dir, pool->stores, pool->index_files);
    pool->publishes = pool->published && settings->publish;
    pool->skip_bad_shards = settings->skip_bad_shards;
    return pool;
}

void shard_pool_destroy(struct shard_pool *pool)
{
    if (!pool)
        return;
    published_destroy(pool->published);
    parquet_engine_destroy(pool->parquet);
    index_cache_destroy(pool->index_files);
    stores_destroy(pool->stores);
    free(pool);
}

static bool shard_format_of_name(const char *name, enum shard_format *format)
{
    static const char *const compressions[] = {".gz", ".zst", ".zstd", ".xz", ".bz2"};
    static const struct {
        const char *ending;
        enum shard_format format;
    } endings[] = {{".tar", SHARD_TAR},      {".tgz", SHARD_TAR},        {".tzst", SHARD_TAR},
                   {".txz", SHARD_TAR},      {".tbz2", SHARD_TAR},       {".jsonl", SHARD_JSONL},
                   {".ndjson", SHARD_JSONL}, {".parquet", SHARD_PARQUET}};
    char *bare = location_name(name);
    bool compressed = false;
    for (size_t i = 0; i < COUNT_OF(compressions) && !compressed; i++)
        if ((compressed = text_ends_with_nocase(bare, compressions[i])))
            bare[strlen(bare) - strlen(compressions[i])] = '\0';
    /* A plain .json is a manifest unless a manifest lists it; C4 names its rows .json.gz. */
    bool is_json = text_ends_with_nocase(bare, ".json"), known = is_json && compressed;
    *format = is_json ? SHARD_JSONL : SHARD_TAR;
    for (size_t i = 0; i < COUNT_OF(endings) && !known; i++)
        if ((known = text_ends_with_nocase(bare, endings[i].ending)))
            *format = endings[i].format;
    free(bare);
    return known;
}

bool shard_name_is_known(const char *name)
{
    return shard_name_family(name) != 0;
}

bool shard_name_has_rows(const char *name)
{
    enum shard_format format;
    shard_format_of_name(name, &format);
    return format != SHARD_TAR;
}

uint32_t shard_name_family(const char *name)
{
    enum shard_format format;
    return shard_format_of_name(name, &format) ? 1U << format : 0;
}

struct shard *shard_create(struct shard_pool *pool, const char *location, uint64_t promised)
{
    struct shard *shard = xmalloc(sizeof *shard);
    *shard = (struct shard){.pool = pool,
                            .location = xstrdup(location),
                            .promised = promised,
                            .serial = ++pool->serials};
    shard->is_costly = location_is_costly(location);
    shard->name = location_for_display(location);
    shard_format_of_name(location, &shard->format);
    if (shard->format == SHARD_PARQUET)
        parquet_engine_warn_if_absent(pool->parquet);
    return shard;
}

void shard_destroy(struct shard *shard)
{
    free(shard->name);
    free(shard->location);
    free(shard);
}

const char *shard_location(const struct shard *shard)
{
    return shard->location;
}

const char *shard_name(const struct shard *shard)
{
    return shard->name;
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
    return 1U << shard->format;
}

bool shard_may_be_skipped(const struct shard *shard)
{
    return shard->pool->skip_bad_shards;
}

bool shard_has_rows(const struct shard *shard)
{
    return shard->format != SHARD_TAR;
}

bool shard_may_have_images(const struct shard *shard)
{
    return shard->format == SHARD_TAR;
}

bool shard_has_costly_sizes(const struct shard *shard)
{
    return shard->format == SHARD_PARQUET;
}

const struct shard_summary *shard_summary(const struct shard *shard)
{
    return shard->known ? &shard->summary : NULL;
}

/* Frees the writer. A `result` other than 0 is passed on. */
static int finish_index(struct shard *shard, const struct index_key *key,
                        struct index_writer *writer, int result, struct loaded_index **loaded,
                        struct request *request)
{
    struct buffer bytes = {0};
    if (result == 0)
        index_writer_finish(writer, &shard->identity, &bytes);
    index_writer_free(writer);
    return result
               ? result
               : index_cache_adopt(shard->pool->index_files, key, &bytes, loaded, &request->error);
}

static void summarize(struct shard *shard, const struct index *index)
{
    const char *damage = index_damage(index);
    uint32_t count = shard->summary.sample_count = index->sample_count;
    shard->summary.damaged = damage != NULL;
    shard->summary.size = shard->identity.size;
    shard->known = true;

    if (damage)
        log_problem_of(shard->name, LOG_LEVEL_ERROR, "%s; restore the shard and mount again",
                       damage);
    else if (shard->promised != COUNT_UNKNOWN && count != shard->promised)
        log_problem_of(shard->name, count < shard->promised ? LOG_LEVEL_ERROR : LOG_LEVEL_WARNING,
                       "it has %u sample%s, but the manifest promises %" PRIu64 "; %s", count,
                       text_plural(count), shard->promised,
                       count < shard->promised ? "those that it lacks give EIO"
                                               : "the rest show only in by-shard");
    if (index_warning(index))
        log_problem_of(shard->name, LOG_LEVEL_WARNING, "%s", index_warning(index));
}

/* From the cache, or else as published. May give NULL. */
static int load_saved(struct shard_pool *pool, const struct index_key *key,
                      struct loaded_index **loaded, struct request *request)
{
    *loaded = index_cache_load(pool->index_files, key);
    /* A publisher vouches for the shard as it is now, so it takes nobody's word. */
    if (*loaded || !pool->published || pool->publishes)
        return 0;
    return published_load(pool->published, key, loaded, request);
}

static int find_index(struct shard *shard, const struct index_key *key,
                      struct loaded_index **loaded, bool *is_new, struct request *request)
{
    /* A shard that was missing stays so, or samples would change their numbers. */
    int result = shard->summary.missing ? -ENOENT
                 : shard->known         ? 0
                                        : shard_file_identify(shard, request);
    struct index_writer writer;
    if (result == -ENOENT) {
        if (!shard->known)
            shard->summary.missing = true;
        index_nothing(&writer, "the shard is missing");
        return finish_index(shard, NULL, &writer, 0, loaded, request);
    }
    if (result == 0 && (shard->known || !shard->pool->rereads_headers))
        result = load_saved(shard->pool, key, loaded, request);
    if (result || *loaded)
        return result;
    *is_new = true;
    result = index_shard(shard, &writer, request);
    return finish_index(shard, key, &writer, result, loaded, request);
}

/* A damaged shard's index is kept back: it could outlive the shard's repair. */
static int publish(struct shard *shard, const struct index_key *key, const struct index *index,
                   struct request *request)
{
    struct shard_file file = shard_file_of(shard, false);
    if (!shard->pool->publishes || index_damage(index))
        return 0;
    return published_save(shard->pool->published, key, index, &file.store, request);
}

/* Inode numbers point into the first index, so one that is published later must agree with it. */
static int check_layout(struct shard *shard, const struct index *index, struct error *error)
{
    uint64_t layout = 0;
    for (size_t kind = 0; shard->pool->published && kind < SECTION_SEEK_TABLE; kind++)
        layout = XXH3_64bits_withSeed(index->sections[kind].items,
                                      index->sections[kind].count * index_item_size(kind), layout);
    if (shard->known && layout != shard->layout)
        return FAIL(error, EIO, "%s: its published index has changed; mount again", shard->name);
    shard->layout = layout;
    return 0;
}

/* Takes `loaded`. A `result` other than 0 is passed on. */
static int fill_item(struct shard *shard, struct loaded_index *loaded, int result,
                     struct cache_item *item, struct request *request)
{
    if (result) {
        loaded_index_free(loaded);
        return result;
    }
    struct shard_content *content = NULL;
    item->bytes = loaded->map ? 0 : loaded->size;
    result = shard_content_open(shard, loaded, &content, &request->error);
    item->value = content;
    return result;
}

static int load_index(void *context, struct cache_item *item, struct request *request)
{
    struct shard *shard = context;
    struct index_key key = {shard->location, &shard->identity, NULL};
    struct loaded_index *loaded = NULL;
    bool is_new = false;
    int result = find_index(shard, &key, &loaded, &is_new, request);
    if (result)
        return result;
    result = check_layout(shard, &loaded->index, &request->error);
    if (result == 0 && !shard->known)
        result = publish(shard, &key, &loaded->index, request);
    result = fill_item(shard, loaded, result, item, request);
    if (result || shard->known)
        return result;
    if (!shard->summary.missing)
        ++*(is_new ? &shard->pool->indexes_built : &shard->pool->indexes_loaded);
    summarize(shard, &loaded->index);
    return 0;
}

struct label_load {
    struct shard *shard;
    const char *source;
};

static int find_labels(const struct open_shard *open, const struct index_key *key,
                       struct loaded_index **loaded, struct request *request)
{
    struct shard *shard = open->shard;
    bool missing = shard->summary.missing;
    int result = missing ? 0 : load_saved(shard->pool, key, loaded, request);
    if (result || (*loaded && (*loaded)->index.sample_count == open->index->sample_count))
        return result;
    if (*loaded)
        loaded_index_free(*loaded);
    struct index_writer writer;
    result = index_labels(open, key->label_source, &writer, request);
    return finish_index(shard, missing ? NULL : key, &writer, result, loaded, request);
}

static int load_labels(void *context, struct cache_item *item, struct request *request)
{
    const struct label_load *load = context;
    struct shard *shard = load->shard;
    struct open_shard open;
    int result = shard_open(shard, &open, request);
    if (result)
        return result;
    struct index_key key = {shard->location, &shard->identity, load->source};
    struct loaded_index *loaded = NULL;
    result = find_labels(&open, &key, &loaded, request);
    if (result == 0) {
        result = shard->summary.damaged ? 0 : publish(shard, &key, &loaded->index, request);
        result = fill_item(shard, loaded, result, item, request);
    }
    shard_close(&open);
    return result;
}

static int open_index(struct shard *shard, uint64_t variant, cache_load_fn *load, void *context,
                      struct open_shard *open, struct request *request)
{
    struct cache_key key = {shard->serial, variant};
    struct cache_item *item;
    *open = (struct open_shard){0};
    int result = cache_get(shard->pool->open_indexes, key, load, context, &item, request);
    if (result)
        return is_fault(result) ? -EIO : result;
    open->shard = shard;
    open->item = item;
    open->index = &((struct shard_content *)open->item->value)->loaded->index;
    return 0;
}

int shard_open(struct shard *shard, struct open_shard *open, struct request *request)
{
    return open_index(shard, 0, load_index, shard, open, request);
}

int shard_open_labels(struct shard *shard, const char *source, struct open_shard *open,
                      struct request *request)
{
    if (strcmp(source, "cls") == 0)
        return shard_open(shard, open, request);
    struct label_load load = {shard, source};
    return open_index(shard, XXH3_64bits(source, strlen(source)) | 1, load_labels, &load, open,
                      request);
}

void shard_close(struct open_shard *open)
{
    cache_release_if_set(&open->item);
    open->item = NULL;
}

int shard_summarize(struct shard *shard, struct request *request)
{
    if (shard->known)
        return 0;
    struct open_shard open;
    int result = shard_open(shard, &open, request);
    if (result == 0)
        shard_close(&open);
    return result;
}

int shard_length(struct shard *shard, uint64_t *length, struct request *request)
{
    *length = shard->promised;
    if (*length != COUNT_UNKNOWN)
        return 0;
    int result = shard_summarize(shard, request);
    if (result == 0)
        *length = shard->summary.sample_count;
    return result;
}
