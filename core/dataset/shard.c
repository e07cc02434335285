#include "dataset/shard.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

#include "base/log.h"
#include "base/path.h"
#include "base/text.h"
#include "dataset/index_cache.h"
#include "dataset/indexers.h"

/* A process may have 65,530 maps. The bytes count only indexes that are not mapped. */
enum { OPEN_INDEXES = 16384, OPEN_INDEX_BYTES = 512 << 20, IDENTITY_BYTES = 64 << 10 };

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
                                           loaded_index_free);
    pool->skip_bad_shards = settings->skip_bad_shards;
    return pool;
}

void shard_pool_destroy(struct shard_pool *pool)
{
    if (!pool)
        return;
    index_cache_destroy(pool->index_files);
    stores_destroy(pool->stores);
    free(pool);
}

bool shard_format_of_name(const char *name, enum shard_format *format)
{
    static const char *const compressions[] = {".gz", ".zst", ".zstd", ".xz", ".bz2"};
    static const struct {
        const char *ending;
        enum shard_format format;
    } endings[] = {{".tar", SHARD_TAR},     {".tgz", SHARD_TAR},      {".tzst", SHARD_TAR},
                   {".txz", SHARD_TAR},     {".tbz2", SHARD_TAR},     {".jsonl", SHARD_JSONL},
                   {".ndjson", SHARD_JSONL}, {".parquet", SHARD_PARQUET}};
    char *bare = path_name(name);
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

void shard_init(struct shard *shard, struct shard_pool *pool, const char *location,
                uint64_t promised)
{
    *shard = (struct shard){
        .pool = pool, .location = xstrdup(location), .promised = promised, .serial = ++pool->serials};
    shard->name = path_is_url(location) ? path_for_display(location) : shard->location;
    shard_format_of_name(location, &shard->format);
}

void shard_free(struct shard *shard)
{
    if (shard->name != shard->location)
        free(shard->name);
    free(shard->location);
}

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

static int load_store(void *context, struct cache_item *item, struct request *request)
{
    struct shard *shard = context;
    struct store *store;
    struct shard_identity identity;
    int result = store_open(shard->pool->stores, shard->location, &store, request);
    if (result)
        return result == -ENOENT && shard->identified ? -EIO : result;
    result = identify(store, &identity, request);
    if (result == 0 && !shard->identified) {
        shard->summary.identity = identity;
        shard->summary.mtime = store->mtime;
        shard->identified = true;
    } else if (result == 0 && memcmp(&identity, &shard->summary.identity, sizeof identity) != 0) {
        result = FAIL(&request->error, EIO, "%s: it has changed since it was indexed; mount again",
                      shard->name);
    }
    if (result)
        store_close(store);
    else
        item->value = store;
    return result;
}

static int get_store(struct shard *shard, struct cache_item **item, struct request *request)
{
    struct cache_key key = {shard->serial, 0};
    return cache_get(shard->pool->open_stores, key, load_store, shard, item, request);
}

/* Frees the writer. A `result` other than 0 is passed on. */
static int finish_index(struct shard *shard, const struct index_key *key,
                        struct index_writer *writer, int result, struct loaded_index **loaded,
                        struct request *request)
{
    struct buffer bytes = {0};
    if (result == 0)
        index_writer_finish(writer, &shard->summary.identity, &bytes);
    index_writer_free(writer);
    return result ? result
                  : index_cache_adopt(shard->pool->index_files, key, &bytes, loaded, &request->error);
}

static int build_index(struct shard *shard, struct store *store, const struct index_key *key,
                       struct loaded_index **loaded, struct request *request)
{
    struct index_writer writer;
    if (shard->format == SHARD_PARQUET)
        return FAIL(&request->error, EIO, "%s: cannot read Parquet", shard->name);
    int result = shard->format == SHARD_JSONL ? index_jsonl(store, &writer, request)
                                              : index_tar(store, &writer, request);
    return finish_index(shard, key, &writer, result, loaded, request);
}

static void summarize(struct shard *shard, const struct index *index)
{
    const char *damage = index_damage(index);
    uint32_t count = shard->summary.sample_count = index->sample_count;
    shard->summary.damaged = damage != NULL;
    shard->known = true;

    if (damage)
        log_fault("%s: %s; restore the shard and mount again", shard->name, damage);
    else if (shard->promised != COUNT_UNKNOWN && count != shard->promised)
        (count < shard->promised ? log_fault : log_warning)(
            "%s: it has %u sample%s, but the manifest promises %" PRIu64 "; %s", shard->name, count,
            text_plural(count), shard->promised,
            count < shard->promised ? "those that it lacks give EIO"
                                    : "the rest show only in by-shard");
    if (index_warning(index))
        log_warning("%s: %s", shard->name, index_warning(index));
}

static int find_index(struct shard *shard, struct loaded_index **loaded, struct request *request)
{
    struct shard_pool *pool = shard->pool;
    struct index_key key = {shard->location, &shard->summary.identity, NULL};
    if (shard->known && !shard->summary.missing &&
        (*loaded = index_cache_load(pool->index_files, &key)))
        return 0;

    /* A shard that was missing stays so, or samples would change their numbers. */
    struct cache_item *store;
    int result = shard->summary.missing ? -ENOENT : get_store(shard, &store, request);
    if (result == -ENOENT) {
        struct index_writer writer;
        if (!shard->known)
            shard->summary.missing = true;
        index_nothing(&writer, "the shard is missing");
        return finish_index(shard, NULL, &writer, 0, loaded, request);
    }
    if (result)
        return result;
    if (!shard->known && (*loaded = index_cache_load(pool->index_files, &key)))
        pool->indexes_loaded++;
    else if ((result = build_index(shard, store->value, &key, loaded, request)) == 0)
        pool->indexes_built += !shard->known;
    cache_release(store);
    return result;
}

static void fill_item(struct cache_item *item, struct loaded_index *loaded)
{
    *item = (struct cache_item){loaded, loaded->is_mapped ? 0 : loaded->size};
}

static int load_index(void *context, struct cache_item *item, struct request *request)
{
    struct shard *shard = context;
    struct loaded_index *loaded = NULL;
    int result = find_index(shard, &loaded, request);
    if (result)
        return result;
    if (!shard->known)
        summarize(shard, &loaded->index);
    fill_item(item, loaded);
    return 0;
}

struct label_load {
    struct shard *shard;
    const char *source;
};

static int load_labels(void *context, struct cache_item *item, struct request *request)
{
    const struct label_load *load = context;
    struct shard *shard = load->shard;
    struct open_shard open;
    int result = shard_open(shard, &open, request);
    if (result)
        return result;
    struct index_key key = {shard->location, &shard->summary.identity, load->source};
    struct loaded_index *loaded = index_cache_load(shard->pool->index_files, &key);
    if (loaded && loaded->index.sample_count != open.index->sample_count) {
        loaded_index_free(loaded);
        loaded = NULL;
    }
    if (!loaded) {
        struct index_writer writer;
        result = index_labels(&open, load->source, &writer, request);
        result = finish_index(shard, shard->summary.missing ? NULL : &key, &writer, result, &loaded,
                              request);
    }
    if (result == 0)
        fill_item(item, loaded);
    shard_close(&open);
    return result;
}

static int open_index(struct shard *shard, uint64_t variant, cache_load_fn *load, void *context,
                      struct open_shard *open, struct request *request)
{
    struct cache_key key = {shard->serial, variant};
    int result = cache_get(shard->pool->open_indexes, key, load, context, &open->item, request);
    if (result)
        return is_fault(result) ? -EIO : result;
    open->shard = shard;
    open->index = &((struct loaded_index *)open->item->value)->index;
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
    cache_release(open->item);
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

int shard_member_size(const struct open_shard *open, uint32_t member, uint64_t *size,
                      struct request *request)
{
    (void)request;
    *size = index_member_size(open->index, member);
    return 0;
}

int shard_read(const struct open_shard *open, uint32_t member, void *bytes, size_t size,
               uint64_t offset, struct request *request)
{
    if (!range_fits(offset, size, index_member_size(open->index, member)))
        return FAIL(&request->error, EIO, "%s: a read past the end of member %u", open->shard->name,
                    member);
    struct cache_item *store;
    int result = get_store(open->shard, &store, request);
    if (result)
        return is_fault(result) ? -EIO : result;
    for (size_t done = 0; done < size && result == 0;) {
        struct extent extent = index_member_extent(open->index, member, offset + done);
        size_t part = min_u64(extent.length, size - done);
        if (extent.is_hole)
            memset((char *)bytes + done, 0, part);
        else
            result = store_read(store->value, (char *)bytes + done, part, extent.shard_offset, request);
        done += part;
    }
    cache_release(store);
    return is_fault(result) ? -EIO : result;
}

int shard_read_all(const struct open_shard *open, uint32_t member, uint64_t limit,
                   struct buffer *out, struct request *request)
{
    uint64_t size;
    int result = shard_member_size(open, member, &size, request);
    if (result)
        return result;
    if (size > limit)
        return FAIL(&request->error, EFBIG, "%s: a member of %s is past the limit of %s",
                    open->shard->name, text_of_size(size).text, text_of_size(limit).text);
    size_t before = out->size;
    result = shard_read(open, member, buffer_extend(out, size), size, 0, request);
    if (result)
        buffer_truncate(out, before);
    return result;
}
