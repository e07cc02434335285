/* Finds a shard's index, or that of its labels: in memory, in the cache, as published, or anew. */
#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

#include "base/log.h"
#include "base/text.h"
#include "index/damage.h"
#include "shard/state.h"

/* The cached index is sound, so it will do if no better one can be had. */
static int prefer_details(struct shard *shard, const struct index_key *key,
                          struct loaded_index **cached, struct request *request)
{
    if (!format_lacks_details(shard->format, &(*cached)->index))
        return 0;
    SCOPED_INDEX found = NULL;
    if (published_find(shard->pool->resources->published, key, &found, request) == -EINTR) {
        loaded_index_free(cached);
        return -EINTR;
    }
    if (found && !format_lacks_details(shard->format, &found->index)) {
        loaded_index_free(cached);
        *cached = STEAL(found);
    }
    return 0;
}

/* From the cache, or else as published. Leaves `loaded` NULL if there is none. */
static int load_saved(struct shard *shard, const struct index_key *key,
                      struct loaded_index **loaded, struct request *request)
{
    struct shard_resources *resources = shard->pool->resources;
    *loaded = index_cache_load(&resources->index_files, key);
    if (*loaded && resources->published && !resources->publishes)
        return prefer_details(shard, key, loaded, request);
    if (!*loaded && resources->keeps_published)
        return published_find(resources->published, key, loaded, request);
    /* A publisher vouches for the shard as it is now, so it takes nobody's word. */
    if (*loaded || !resources->published || resources->publishes)
        return 0;
    return published_load(resources->published, key, loaded, request);
}

static int load_new(struct shard *shard, const struct index_key *key, struct index_writer *writer,
                    struct loaded_index **loaded, struct error *error)
{
    struct shard_resources *resources = shard->pool->resources;
    SCOPED(buffer_free) struct buffer bytes = {0};
    index_writer_finish(writer, &shard->identity, &bytes);
    index_writer_free(writer);
    if (!shard->summary.missing)
        index_cache_save(&resources->index_files, key, &bytes);
    int result = loaded_index_from_bytes(&resources->memory, &bytes, loaded, error);
    if (result)
        error_prefix(error, "a new index is unusable, which is a bug in shardfs: ");
    return result;
}

static int find_index(struct shard *shard, const struct index_key *key,
                      struct loaded_index **loaded, bool *is_new, struct request *request)
{
    /* A shard that was missing stays so, or samples would change their numbers. */
    if (!shard->known && !shard->summary.missing) {
        int result = shard_identify(shard, request);
        if (result && result != -ENOENT)
            return result;
        shard->summary.missing = result == -ENOENT;
    }
    SCOPED(index_writer_free) struct index_writer writer = {0};
    if (shard->summary.missing) {
        index_writer_init_empty(&writer, "the shard is missing");
        return load_new(shard, key, &writer, loaded, &request->error);
    }
    if (shard->known || !shard->pool->rereads_headers)
        TRY(load_saved(shard, key, loaded, request));
    *is_new = !*loaded;
    if (*loaded)
        return 0;
    TRY(format_scan(shard->format, shard->shared, shard->pool->stores, &shard->file, &writer,
                    request));
    return load_new(shard, key, &writer, loaded, &request->error);
}

/* They go to the cache too, so that publishing again need not read the shard again. */
static int add_details(struct shard *shard, const struct index_key *key, const struct index *index,
                       struct index_writer *writer, struct request *request)
{
    if (!format_lacks_details(shard->format, index))
        return 0;
    SCOPED(format_close)
    struct format_reader reader = {.format = shard->format, .index = index, .file = &shard->file};
    TRY(format_open(&reader, shard->shared, shard->pool->stores, &request->error));
    TRY(shard->format->add_details(&reader, writer, request));
    SCOPED(buffer_free) struct buffer bytes = {0};
    index_writer_finish(writer, &shard->identity, &bytes);
    index_cache_save(&shard->pool->resources->index_files, key, &bytes);
    return 0;
}

static int publish(struct shard *shard, const struct index_key *key, const struct index *index,
                   struct request *request)
{
    struct shard_resources *resources = shard->pool->resources;
    if (!resources->publishes)
        return 0;
    SCOPED_INDEX there = NULL;
    if (resources->keeps_published)
        TRY(published_find(resources->published, key, &there, request));
    if (there)
        return 0;
    SCOPED(index_writer_free) struct index_writer writer;
    index_writer_init_from(&writer, index);
    TRY(add_details(shard, key, index, &writer, request));
    TRY(format_add_checks(shard->format, index, &shard->file, &writer, request));
    return published_save(resources->published, key, &writer, request);
}

/* Inode numbers point into the first index, so one that is published later must agree with it. */
static int check_layout(struct shard *shard, const struct index *index, struct error *error)
{
    if (!shard->pool->resources->published)
        return 0;
    uint64_t layout = index_layout_hash(index);
    if (shard->known && layout != shard->layout)
        return FAIL(error, EIO, "%s: its published index has changed; mount again",
                    shard_name(shard));
    shard->layout = layout;
    return 0;
}

static void log_problems(const struct shard *shard, const struct index *index)
{
    const char *name = shard_name(shard);
    uint32_t count = index->sample_count;
    bool is_short = count < shard->promised;
    if (index_damage(index))
        log_problem_of(name, LOG_LEVEL_ERROR, "%s; %s", index_damage(index),
                       index_damage_advice(index));
    else if (shard->promised != COUNT_UNKNOWN && count != shard->promised)
        log_problem_of(name, is_short ? LOG_LEVEL_ERROR : LOG_LEVEL_WARNING,
                       "it has %u sample%s, but the manifest promises %" PRIu64 "; %s", count,
                       text_plural(count), shard->promised,
                       is_short ? "those that it lacks give EIO"
                                : "the rest show only in by-shard");
    if (index_warning(index))
        log_problem_of(name, LOG_LEVEL_WARNING, "%s", index_warning(index));
}

static void summarize(struct shard *shard, const struct index *index, bool is_new)
{
    if (is_new)
        shard->pool->indexes_built++;
    else if (!shard->summary.missing)
        shard->pool->indexes_loaded++;
    shard->summary.size = shard->file.size;
    shard->summary.mtime = shard->file.mtime;
    shard->summary.sample_count = index->sample_count;
    shard->summary.damaged = index_damage(index) != NULL;
    shard->summary.advice = index_damage_advice(index);
    shard->known = true;
    log_problems(shard, index);
}

void shard_content_free(void *content)
{
    struct shard_content *self = content;
    format_close(&self->reader);
    loaded_index_free(&self->loaded);
    free(self);
}

/* Only the heap counts against the cache's bound on bytes. Maps have their own: index/loaded.h. */
static struct cache_item item_of(struct loaded_index *loaded)
{
    struct shard_content *content = xcalloc(1, sizeof *content);
    content->loaded = loaded;
    return (struct cache_item){content, loaded->is_mapped ? 0 : loaded->size};
}

static int open_reader(struct shard *shard, struct shard_content *content, struct error *error)
{
    if (shard->summary.missing)
        return 0;
    content->reader = (struct format_reader){.format = shard->format,
                                             .index = &content->loaded->index,
                                             .file = &shard->file,
                                             .requests_are_costly = shard->requests_are_costly};
    return format_open(&content->reader, shard->shared, shard->pool->stores, error);
}

static int load_index(void *context, struct cache_item *item, struct request *request)
{
    struct shard *shard = context;
    struct index_key key = {shard->location, &shard->identity, NULL};
    SCOPED_INDEX loaded = NULL;
    bool is_new = false;
    TRY(find_index(shard, &key, &loaded, &is_new, request));
    const struct index *index = &loaded->index;
    TRY(check_layout(shard, index, &request->error));
    /* A damaged shard's index is kept back: it could outlive the shard's repair. */
    if (!shard->known && !index_damage(index))
        TRY(publish(shard, &key, index, request));

    *item = item_of(STEAL(loaded));
    int result = open_reader(shard, item->value, &request->error);
    if (result)
        shard_content_free(item->value);
    else if (!shard->known)
        summarize(shard, index, is_new);
    return result;
}

struct label_load {
    struct shard *shard;
    const char *source;
};

static int load_labels(void *context, struct cache_item *item, struct request *request)
{
    const struct label_load *load = context;
    struct shard *shard = load->shard;
    SCOPED_SHARD open = {0};
    TRY(shard_open(shard, &open, request));

    struct index_key key = {shard->location, &shard->identity, load->source};
    SCOPED_INDEX loaded = NULL;
    if (!shard->summary.missing)
        TRY(load_saved(shard, &key, &loaded, request));
    if (!loaded || loaded->index.sample_count != open.index->sample_count) {
        loaded_index_free(&loaded);
        SCOPED(index_writer_free) struct index_writer writer = {0};
        TRY(shard_scan_labels(&open, load->source, &writer, request));
        TRY(load_new(shard, &key, &writer, &loaded, &request->error));
    }
    if (!shard->summary.damaged)
        TRY(publish(shard, &key, &loaded->index, request));
    *item = item_of(STEAL(loaded));
    return 0;
}

static int open_index(struct shard *shard, uint64_t variant, cache_load_fn *load, void *context,
                      struct open_shard *open, struct request *request)
{
    struct cache_key key = {shard->serial, variant};
    struct cache_item *item;
    *open = (struct open_shard){0};
    request->host = shard->host;
    TRY(fault_as_eio(
        cache_get(shard->pool->resources->open_indexes, key, load, context, &item, request)));
    const struct shard_content *content = item->value;
    *open = (struct open_shard){shard, &content->loaded->index, item};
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
    uint64_t variant = XXH3_64bits(source, strlen(source)) | 1;
    return open_index(shard, variant, load_labels, &load, open, request);
}

void shard_close(struct open_shard *open)
{
    cache_release_if_set(&open->item);
    open->item = NULL;
}
