/* Opens a shard's index, or that of its labels, and keeps it in memory within the pool's bounds. */
#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

#include "base/log.h"
#include "base/text.h"
#include "index/damage.h"
#include "shard/look.h"
#include "shard/state.h"

static void free_found(struct found_index *found)
{
    loaded_index_free(&found->loaded);
}

static int find_index(const struct index_search *search, struct found_index *found,
                      struct request *request)
{
    struct shard *shard = search->shard;
    /* A shard that was missing stays so, or samples would change their numbers. */
    if (!shard->known && !shard->summary.missing) {
        int result = shard_identify(shard, request);
        if (result && result != -ENOENT)
            return result;
        shard->summary.missing = result == -ENOENT;
    }
    if (!shard->summary.missing)
        return shard_find_index(search, found, request);
    SCOPED(index_writer_free) struct index_writer writer;
    SCOPED(buffer_free) struct buffer bytes = {0};
    index_writer_init_empty(&writer, "the shard is missing");
    index_writer_finish(&writer, &shard->identity, &bytes);
    return loaded_index_from_bytes(&shard->pool->resources->memory, &bytes, &found->loaded,
                                   &request->error);
}

/* Details depend on every byte, and another copy is hashed sooner than it is decoded. */
static int add_digest(struct shard *shard, const struct index *index, struct index_writer *writer,
                      struct request *request)
{
    if (digest_of_index(index).bytes)
        return 0;
    struct digest digest;
    TRY(digest_of_file(&shard->file, shard->file.size, &digest, request));
    buffer_append(&writer->sections[SECTION_DIGEST], &digest.hash, sizeof digest.hash);
    return 0;
}

/* They go to the cache too, so that publishing again need not read the shard again. */
static int add_details(struct shard *shard, const struct index_key *key, const struct index *index,
                       struct index_writer *writer, struct request *request)
{
    const struct format *format = shard_reading_format(shard);
    const struct chosen_columns *columns = shard_columns(shard);
    if (!format_lacks_details(format, index, columns))
        return 0;
    SCOPED(format_close)
    struct format_reader reader = {
        .format = format, .index = index, .file = &shard->file, .columns = columns};
    TRY(format_open(&reader, shard->shared, shard->pool->stores, &request->error));
    bool has_second_index = false; /* which all readers use instead, and which gets the details */
    if (format->may_have_cells && !key->label_source && !columns &&
        !(index->header->flags & INDEX_NO_MEDIA))
        TRY(format->may_have_cells(&reader, &has_second_index, request));
    if (has_second_index)
        return 0;
    TRY(format->add_details(&reader, writer, request));
    buffer_free(&writer->sections[SECTION_COLUMNS]);
    if (columns)
        buffer_append_text(&writer->sections[SECTION_COLUMNS], columns->text);
    TRY(add_digest(shard, index, writer, request));
    SCOPED(buffer_free) struct buffer bytes = {0};
    index_writer_finish(writer, &shard->identity, &bytes);
    index_cache_save(&shard->pool->resources->index_files, key, bytes.data, bytes.size);
    return 0;
}

static int publish(const struct index_search *search, const struct found_index *found,
                   struct request *request)
{
    struct shard *shard = search->shard;
    struct shard_resources *resources = shard->pool->resources;
    const struct index *index = &found->loaded->index;
    if (!resources->publishes || !found->stamp)
        return 0;
    struct index_key key = {shard->location, &shard->identity, search->label_source,
                            shard->cuts_at_last_dot};
    SCOPED_INDEX there = NULL;
    if (resources->keeps_published)
        TRY(published_find(resources->published, &key, &there, request));
    if (there && !shard->has_stale_published_index && indexes_agree(&there->index, index) &&
        !(shard_columns(shard) &&
          format_lacks_details(shard_reading_format(shard), &there->index, shard_columns(shard))))
        return 0;
    SCOPED(index_writer_free) struct index_writer writer;
    index_writer_init_from(&writer, index);
    index_writer_stamp(&writer, found->stamp);
    TRY(add_details(shard, &key, index, &writer, request));
    TRY(format_add_checks(shard->format, index, &shard->file, &writer, request));
    return published_save(resources->published, &key, &writer, request);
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

static void warn_of_keys(const struct shard *shard, const struct index *index)
{
    uint32_t member = index_find_miscut_member(index);
    if (member == NO_MEMBER || atomic_exchange(&shard->pool->resources->warned_of_keys, true))
        return;
    struct key_room room;
    const char *key = index_sample_key(index, index_member_sample(index, member), &room);
    const char *field = index_member_field(index, member);
    log_warning("%s: %s.%s is taken for the field %s of the sample %s; if the dots are part of "
                "the names, give --key last-dot",
                shard_name(shard), key, field, field, key);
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
    shard_suggest_inner_by_index(shard, index);
    warn_of_keys(shard, index);
}

void shard_content_free(void *content)
{
    struct shard_content *self = content;
    key_readers_free(self->key_readers);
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

static int open_reader(struct shard *shard, struct shard_content *content, bool is_borrowed,
                       struct request *request)
{
    if (shard->summary.missing)
        return 0;
    content->loaded->index.image_field = shard->pool->resources->image_field;
    content->reader = (struct format_reader){.format = shard_reading_format(shard),
                                             .index = &content->loaded->index,
                                             .file = &shard->file,
                                             .requests_are_costly = shard->requests_are_costly,
                                             .is_borrowed = is_borrowed,
                                             .columns = shard_columns(shard),
                                             .serial = shard->serial};
    TRY(format_open(&content->reader, shard->shared, shard->pool->stores, &request->error));
    /* One check is cheap, and makes listings right too. */
    if (shard->format->has_one_check)
        return format_verify(&content->reader, 0, (struct range){0, 0}, request);
    return 0;
}

/* Nobody looks for images where the name promised none, so the cells of such a shard stay hidden.
 */
static void follow_content(struct shard *shard, const struct index *index)
{
    const struct format *format = format_of_index(index);
    if (shard->summary.missing || format == shard->format)
        return;
    if (format->add_cells && !shard->format->add_cells && !(index->header->flags & INDEX_NO_CELLS))
        log_problem_of(shard_name(shard), LOG_LEVEL_WARNING,
                       "it is %s; to get its media as files, give it a name that ends in %s",
                       format->name, format->endings[0]);
    shard_set_format(shard, format);
}

static int load_index(void *context, struct cache_item *item, struct request *request)
{
    struct shard *shard = context;
    struct index_search search = {.shard = shard, .first = &shard->first};
    SCOPED(free_found) struct found_index found = {0};
    if (!shard->known) /* nobody has seen what an earlier attempt found */
        shard->first.is_set = false;
    TRY(find_index(&search, &found, request));
    const struct index *index = &found.loaded->index;
    follow_content(shard, index);
    /* A damaged shard's index is kept back: it could outlive the shard's repair. */
    if (!shard->known && !index_damage(index))
        TRY(publish(&search, &found, request));

    *item = item_of(STEAL(found.loaded));
    int result = open_reader(shard, item->value, !found.stamp, request);
    if (result)
        shard_content_free(item->value);
    else if (!shard->known)
        summarize(shard, index, found.is_new);
    return result;
}

static struct first_index *first_labels_of(struct shard *shard, const char *source)
{
    LOCK_SCOPE(&shard->pool->resources->lock);
    struct first_labels **link = &shard->first_labels;
    while (*link && strcmp((*link)->source, source) != 0)
        link = &(*link)->next;
    if (!*link) {
        *link = xcalloc(1, sizeof **link);
        (*link)->source = xstrdup(source);
    }
    return &(*link)->first;
}

static int make_labels(const struct open_shard *open, const char *source, struct cache_item *item,
                       struct request *request)
{
    SCOPED(index_writer_free) struct index_writer writer = {0};
    SCOPED(buffer_free) struct buffer bytes = {0};
    struct loaded_index *loaded;
    TRY(shard_scan_labels(open, source, &writer, request));
    index_writer_finish(&writer, &open->shard->identity, &bytes);
    TRY(loaded_index_from_bytes(&open->shard->pool->resources->memory, &bytes, &loaded,
                                &request->error));
    *item = item_of(loaded);
    return 0;
}

static int load_labels(void *context, struct cache_item *item, struct request *request)
{
    struct index_search search = *(const struct index_search *)context;
    struct shard *shard = search.shard;
    SCOPED_SHARD open = {0};
    TRY(shard_open(shard, &open, request));
    if (shard_labels_need_no_reading(search.label_source))
        return make_labels(&open, search.label_source, item, request);
    search.members = &open;
    search.first = first_labels_of(shard, search.label_source);

    SCOPED(free_found) struct found_index found = {0};
    TRY(find_index(&search, &found, request));
    if (!found.stamp)
        shard->has_borrowed_labels = true;
    if (!shard->summary.damaged)
        TRY(publish(&search, &found, request));
    shard_warn_of_labels(&found.loaded->index, search.label_source);
    *item = item_of(STEAL(found.loaded));
    return 0;
}

int shard_scan_cells(const struct open_shard *own, struct index_writer *writer,
                     struct request *request)
{
    struct shard_content *content = own->item->value;
    index_writer_init_from(writer, own->index);
    /* These may be borrowed, and the new index is not. */
    static const enum index_section_kind dropped[] = {
        SECTION_CHECKS, SECTION_PAGES, SECTION_ROW_SIZES, SECTION_COLUMNS, SECTION_DIGEST};
    for (size_t i = 0; i < COUNT_OF(dropped); i++)
        buffer_free(&writer->sections[dropped[i]]);
    return own->shard->format->add_cells(&content->reader, writer, request);
}

static int load_cells(void *context, struct cache_item *item, struct request *request)
{
    struct shard *shard = context;
    SCOPED_SHARD own = {0};
    TRY(shard_open_own(shard, &own, request));
    struct index_search search = {shard, CELLS_SOURCE, &own, first_labels_of(shard, CELLS_SOURCE)};
    SCOPED(free_found) struct found_index found = {0};
    TRY(find_index(&search, &found, request));
    const struct index *index = &found.loaded->index;
    if (!found.stamp)
        shard->has_borrowed_labels = true;
    if (!shard->summary.damaged)
        TRY(publish(&search, &found, request));
    if (index_warning(index))
        log_problem_of(shard_name(shard), LOG_LEVEL_WARNING, "%s", index_warning(index));
    if (!index_has_media(index) && !(index->header->flags & INDEX_LACKS_BAD_CELLS))
        atomic_compare_exchange_strong(&shard->cells, &(enum cell_knowledge){CELLS_POSSIBLE},
                                       CELLS_FOUND_NO_MEDIA);
    shard->pool->resources->has_opened_cells = true;

    *item = item_of(STEAL(found.loaded));
    int result = open_reader(shard, item->value, !found.stamp, request);
    if (result)
        shard_content_free(item->value);
    return result;
}

static int open_index(struct shard *shard, uint64_t variant, cache_load_fn *load, void *context,
                      struct open_shard *open, struct request *request)
{
    struct cache_key key = {shard->serial, variant};
    struct cache_item *item;
    *open = (struct open_shard){0};
    request->host = shard->host;
    TRY(shard_require_trust(shard, &request->error));
    TRY(fault_as_eio(
        cache_get(shard->pool->resources->open_indexes, key, load, context, &item, request)));
    const struct shard_content *content = item->value;
    *open = (struct open_shard){shard, &content->loaded->index, item};
    return 0;
}

int shard_open_own(struct shard *shard, struct open_shard *open, struct request *request)
{
    return open_index(shard, 0, load_index, shard, open, request);
}

static int ask_about_cells(struct shard *shard, struct request *request)
{
    SCOPED_SHARD own = {0};
    TRY(shard_open_own(shard, &own, request));
    struct shard_content *content = own.item->value;
    bool may_have = false;
    if (!request->may_block)
        return -EWOULDBLOCK;
    if (!shard->summary.missing && shard->format->may_have_cells)
        TRY(fault_as_eio(shard->format->may_have_cells(&content->reader, &may_have, request)));
    enum cell_knowledge known = may_have ? CELLS_POSSIBLE : CELLS_IMPOSSIBLE;
    if (may_have && own.index->header->flags & INDEX_NO_MEDIA)
        known = CELLS_ONLY_LABELS;
    atomic_compare_exchange_strong(&shard->cells, &(enum cell_knowledge){CELLS_UNKNOWN}, known);
    return 0;
}

int shard_open(struct shard *shard, struct open_shard *open, struct request *request)
{
    enum { CELLS_VARIANT = 2 }; /* those of labels are odd */
    *open = (struct open_shard){0};
    if (shard->cells == CELLS_UNKNOWN)
        TRY(ask_about_cells(shard, request));
    if (shard->cells == CELLS_IMPOSSIBLE)
        return shard_open_own(shard, open, request);
    return open_index(shard, CELLS_VARIANT, load_cells, shard, open, request);
}

int shard_open_json(struct shard *shard, struct open_shard *open, struct request *request)
{
    *open = (struct open_shard){0};
    if (!shard_columns(shard) && shard->cells == CELLS_UNKNOWN)
        TRY(ask_about_cells(shard, request));
    bool may_lack_cells = shard->cells == CELLS_ONLY_LABELS ||
                          (shard_columns(shard) && shard->cells != CELLS_POSSIBLE);
    return (may_lack_cells ? shard_open_own : shard_open)(shard, open, request);
}

int shard_open_ahead(struct shard *shard, struct open_shard *open, struct request *request)
{
    bool wants_media = shard->pool->resources->has_opened_cells && shard_may_have_images(shard);
    return (wants_media ? shard_open : shard_open_json)(shard, open, request);
}

int shard_open_labels(struct shard *shard, const char *source, struct open_shard *open,
                      struct request *request)
{
    if (strcmp(source, "cls") == 0) {
        TRY(shard_open(shard, open, request));
        if (!(open->index->header->flags & INDEX_LABELS_APART))
            return 0;
        shard_close(open);
    }
    struct index_search search = {.shard = shard, .label_source = source};
    uint64_t variant = XXH3_64bits(source, strlen(source)) | 1;
    return open_index(shard, variant, load_labels, &search, open, request);
}

void shard_close(struct open_shard *open)
{
    cache_release_if_set(&open->item);
    open->item = NULL;
}
