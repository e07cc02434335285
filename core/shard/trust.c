/* Which saved index may stand for a shard. docs/index-format.md states the rule, under Trust. */
#include <xxhash.h>

#include "base/log.h"
#include "format/content.h"
#include "index/unstamped.h"
#include "shard/state.h"

/* One search, and the saved indexes that it has met. */
struct inquiry {
    const struct index_search *search;
    struct shard *shard;
    struct shard_resources *resources;
    struct index_key key;
    uint64_t stamp;
    struct loaded_index *cached, *published;
};

static void end_inquiry(struct inquiry *inquiry)
{
    loaded_index_free(&inquiry->cached);
    loaded_index_free(&inquiry->published);
}

bool indexes_agree(const struct index *one, const struct index *other)
{
    struct digest a = digest_of_index(one), b = digest_of_index(other);
    return index_layout_hash(one) == index_layout_hash(other) &&
           (!a.bytes || a.bytes != b.bytes || a.hash == b.hash);
}

int shard_require_trust(const struct shard *shard, struct error *error)
{
    if (!shard->file.contradicts_index)
        return 0;
    bool is_borrowed = (shard->known && shard->first.is_borrowed) || shard->has_borrowed_labels ||
                       shard->has_borrowed_details;
    if (!is_borrowed)
        return 0;
    return FAIL(error, EIO,
                "%s: its published index failed a check, so nothing more is served; restore the "
                "shard or publish its index again, and mount again",
                shard_name(shard));
}

static void note_agreement(const struct inquiry *inquiry, const struct index *index)
{
    index_cache_note_agreement(&inquiry->resources->index_files, index, inquiry->stamp);
}

static bool agreement_is_noted(const struct inquiry *inquiry, const struct index *index)
{
    return index_cache_has_agreement(&inquiry->resources->index_files, index, inquiry->stamp);
}

/* Inode numbers and tables of classes point into the first index, so no later one may differ. */
static bool fits_first(const struct inquiry *inquiry, const struct index *index)
{
    const struct index_search *search = inquiry->search;
    if (search->members && index->sample_count != search->members->index->sample_count)
        return false;
    return !search->first->is_set || search->first->layout == index_layout_hash(index);
}

static bool is_the_first(const struct inquiry *inquiry, const struct index *index)
{
    const struct first_index *first = inquiry->search->first;
    return first->is_set && first->checksum == index->header->checksum;
}

static bool is_doubtful(const struct inquiry *inquiry, const struct index *index)
{
    bool is_cheap =
        inquiry->shard->file.is_on_local_disk && !index->sections[SECTION_SEEK_TABLE].count;
    return !index_stamp(index) && unstamped_index_is_doubtful(index, is_cheap);
}

/* It is all that an index with no stamp says of its file. */
static bool version_vouches(const struct inquiry *inquiry, const struct index *index)
{
    const struct shard *shard = inquiry->shard;
    uint64_t version = shard->identity.version;
    if (index->header->identity.version != version || shard->has_stale_published_index)
        return false;
    return !shard->file.is_on_local_disk || version / 1000000000 >= EARLIEST_REAL_TIME;
}

static bool is_proven(const struct inquiry *inquiry, const struct index *index, bool can_borrow)
{
    if (is_the_first(inquiry, index))
        return !inquiry->search->first->is_borrowed;
    if (!fits_first(inquiry, index))
        return false;
    if (index_stamp(index) == inquiry->stamp || agreement_is_noted(inquiry, index))
        return true;
    return !index_stamp(index) && !can_borrow && version_vouches(inquiry, index) &&
           !is_doubtful(inquiry, index);
}

static int use(const struct inquiry *inquiry, struct loaded_index **loaded,
               struct found_index *found)
{
    *found = (struct found_index){.loaded = STEAL(*loaded), .stamp = inquiry->stamp};
    return 0;
}

/* Version 0.1 took any lines for rows. The start of a plain file is at hand, and tells. */
static int are_false_rows(struct shard *shard, const struct index *index, bool *are_false,
                          struct request *request)
{
    if (index_stamp(index) || !index->sections[SECTION_ROWS].count ||
        index->sections[SECTION_SEEK_TABLE].count)
        return 0;
    struct content content;
    TRY(content_find(&shard->file, &content, request));
    *are_false = content_objection(&content, format_of_index(index)) ||
                 (content.shape == JSON_OBJECTS && index->sample_count == 1);
    return 0;
}

/* An index may be from a mount that took the file for another format. */
static int drop_if_misjudged(const struct inquiry *inquiry, struct loaded_index **saved,
                             struct request *request)
{
    if (!*saved || inquiry->search->label_source)
        return 0;
    const struct index *index = &(*saved)->index;
    const struct format *own = format_of_index(index), *expected = inquiry->shard->format;
    bool is_wrong =
        !own || own->has_rows != expected->has_rows || (own != expected && index_damage(index));
    if (!is_wrong && !inquiry->search->first->is_set)
        TRY(are_false_rows(inquiry->shard, index, &is_wrong, request));
    if (is_wrong)
        loaded_index_free(saved);
    return 0;
}

static int load_published(struct inquiry *inquiry, struct request *request)
{
    struct shard_resources *resources = inquiry->resources;
    /* A publisher vouches for the shard as it is now, so it takes nobody's word. */
    if (!resources->published || (resources->publishes && !resources->keeps_published))
        return 0;
    bool is_expected =
        !resources->publishes && !inquiry->cached && !inquiry->shard->pool->rereads_headers;
    TRY((is_expected ? published_load : published_find)(resources->published, &inquiry->key,
                                                        &inquiry->published, request));
    return drop_if_misjudged(inquiry, &inquiry->published, request);
}

static void report_stale(const struct inquiry *inquiry)
{
    inquiry->shard->has_stale_published_index = true;
    log_problem_of(shard_name(inquiry->shard), LOG_LEVEL_WARNING,
                   "its published index describes other content, and is not used; run `shardfs "
                   "index` with this --index-dir");
}

/* An index that is made from the footer agrees with any details, so only their digest can tell. */
static int compare_details(const struct inquiry *inquiry, const struct index *index, bool *agree,
                           struct request *request)
{
    struct shard *shard = inquiry->shard;
    struct digest digest = digest_of_index(index);
    bool is_deep = shard->pool->rereads_headers;
    *agree = true;
    if (!is_deep && (index_stamp(index) == inquiry->stamp || agreement_is_noted(inquiry, index)))
        return 0;
    if (!digest.bytes || !(is_deep || shard->file.is_on_local_disk)) {
        shard->has_borrowed_details = true;
        return 0;
    }
    TRY(digest_matches(digest, &shard->file, agree, request));
    if (*agree)
        note_agreement(inquiry, index);
    return 0;
}

/* Drops the published index unless it agrees with `sound`, which is known to be right. */
static int drop_if_stale(struct inquiry *inquiry, const struct index *sound,
                         struct request *request)
{
    if (!inquiry->published)
        return 0;
    const struct index *index = &inquiry->published->index;
    bool agree = indexes_agree(index, sound);
    if (agree && index->sections[SECTION_ROW_SIZES].count && !digest_of_index(sound).bytes)
        TRY(compare_details(inquiry, index, &agree, request));
    if (agree)
        return 0;
    report_stale(inquiry);
    loaded_index_free(&inquiry->published);
    return 0;
}

/* The cached index is sound, so it will do unless the same one is published with details. */
static int use_cached(struct inquiry *inquiry, struct found_index *found, struct request *request)
{
    const struct format *format = shard_reading_format(inquiry->shard);
    const struct chosen_columns *columns = shard_columns(inquiry->shard);
    const struct index *cached = &inquiry->cached->index;
    if (format_lacks_details(format, cached, columns) && load_published(inquiry, request) == -EINTR)
        return -EINTR;
    TRY(drop_if_stale(inquiry, cached, request));
    const struct loaded_index *other = inquiry->published;
    /* Details for other columns still say where pages lie. */
    bool is_better = other && (!format_lacks_details(format, &other->index, columns) ||
                               other->index.sections[SECTION_PAGES].count >
                                   cached->sections[SECTION_PAGES].count);
    return use(inquiry, is_better ? &inquiry->published : &inquiry->cached, found);
}

/* Leaves `found` empty unless a saved index can be used without reading the shard. */
static int find_saved(struct inquiry *inquiry, struct found_index *found, struct request *request)
{
    struct shard *shard = inquiry->shard;
    inquiry->cached = index_cache_load(&inquiry->resources->index_files, &inquiry->key);
    TRY(drop_if_misjudged(inquiry, &inquiry->cached, request));
    if (inquiry->cached && is_proven(inquiry, &inquiry->cached->index, false))
        return use_cached(inquiry, found, request);
    TRY(load_published(inquiry, request));
    if (!inquiry->published)
        return 0;
    const struct index *index = &inquiry->published->index;
    bool can_borrow = !shard->file.is_on_local_disk && !shard->has_stale_published_index;
    if (is_proven(inquiry, index, can_borrow))
        return use(inquiry, &inquiry->published, found);
    if (can_borrow && fits_first(inquiry, index) && !is_doubtful(inquiry, index))
        *found = (struct found_index){.loaded = STEAL(inquiry->published)};
    return 0;
}

/* To hash a shard is quicker than to index it, and keeps its decompressed blocks. */
static int try_digest(const struct inquiry *inquiry, struct loaded_index **saved,
                      struct found_index *found, struct request *request)
{
    if (found->loaded || !*saved)
        return 0;
    const struct index *index = &(*saved)->index;
    struct digest digest = digest_of_index(index);
    if (!digest.bytes || !fits_first(inquiry, index) || is_doubtful(inquiry, index))
        return 0;
    bool matches;
    TRY(digest_matches(digest, &inquiry->shard->file, &matches, request));
    if (!matches)
        return 0;
    note_agreement(inquiry, index);
    return use(inquiry, saved, found);
}

static int scan(const struct inquiry *inquiry, struct buffer *bytes, struct request *request)
{
    const struct index_search *search = inquiry->search;
    struct shard *shard = inquiry->shard;
    SCOPED(index_writer_free) struct index_writer writer = {0};
    if (index_key_is_for_labels(&inquiry->key))
        TRY(shard_scan_labels(search->members, search->label_source, &writer, request));
    else if (search->label_source)
        TRY(shard_scan_cells(search->members, &writer, request));
    else
        TRY(shard_scan(shard, &shard->file, &writer, request));
    if (shard->cuts_at_last_dot)
        writer.header.flags |= INDEX_KEYS_AT_LAST_DOT;
    index_writer_stamp(&writer, inquiry->stamp);
    index_writer_finish(&writer, &shard->identity, bytes);
    return 0;
}

/* A saved index that agrees with the new one is kept, unless all are to be made anew. */
static int index_anew(struct inquiry *inquiry, bool keeps_saved, struct found_index *found,
                      struct request *request)
{
    SCOPED(buffer_free) struct buffer bytes = {0};
    SCOPED_INDEX made = NULL;
    TRY(scan(inquiry, &bytes, request));
    TRY_PREFIXED(
        loaded_index_from_bytes(&inquiry->resources->memory, &bytes, &made, &request->error),
        &request->error, "a new index is unusable, which is a bug in shardfs: ");
    if (!fits_first(inquiry, &made->index))
        return FAIL(&request->error, EIO,
                    "%s: it is not what the index that was first used describes; mount again",
                    shard_name(inquiry->shard));
    TRY(drop_if_stale(inquiry, &made->index, request));
    /* A scan does not confirm details, and from the cache they would be published again. */
    if (inquiry->cached && inquiry->cached->index.sections[SECTION_ROW_SIZES].count)
        loaded_index_free(&inquiry->cached);
    struct loaded_index **saved[] = {&inquiry->cached, &inquiry->published};
    for (size_t i = 0; keeps_saved && i < COUNT_OF(saved); i++) {
        if (*saved[i] && indexes_agree(&(*saved[i])->index, &made->index)) {
            note_agreement(inquiry, &(*saved[i])->index);
            return use(inquiry, saved[i], found);
        }
    }
    index_cache_save(&inquiry->resources->index_files, &inquiry->key, made->bytes, made->size);
    *found = (struct found_index){STEAL(made), .is_new = true, .stamp = inquiry->stamp};
    return 0;
}

static int choose(struct inquiry *inquiry, struct found_index *found, struct request *request)
{
    if (inquiry->shard->pool->rereads_headers && !inquiry->search->first->is_set) {
        TRY(load_published(inquiry, request));
        return index_anew(inquiry, false, found, request);
    }
    TRY(find_saved(inquiry, found, request));
    TRY(try_digest(inquiry, &inquiry->cached, found, request));
    TRY(try_digest(inquiry, &inquiry->published, found, request));
    return found->loaded ? 0 : index_anew(inquiry, true, found, request);
}

int shard_find_index(const struct index_search *search, struct found_index *found,
                     struct request *request)
{
    struct shard *shard = search->shard;
    SCOPED(end_inquiry)
    struct inquiry inquiry = {
        .search = search,
        .shard = shard,
        .resources = shard->pool->resources,
        .key = {shard->location, &shard->identity, search->label_source, shard->cuts_at_last_dot},
        .stamp = shard->file.stamp};
    /* Labels go by the numbers of samples, so they are right only beside the same index. */
    if (search->label_source)
        inquiry.stamp =
            XXH3_64bits_withSeed(&inquiry.stamp, sizeof inquiry.stamp, shard->first.layout) | 1;
    TRY(choose(&inquiry, found, request));
    const struct index *index = &found->loaded->index;
    if (!search->first->is_set)
        *search->first = (struct first_index){.is_set = true,
                                              .is_borrowed = !found->stamp,
                                              .checksum = index->header->checksum,
                                              .layout = index_layout_hash(index),
                                              .digest = digest_of_index(index)};
    return 0;
}
