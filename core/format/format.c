#include "format/format.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

#include "base/text.h"
#include "store/codec/compressed_store.h"
#include "store/location.h"

#define ADDRESS_OF(name) &(name),
static const struct format *const FORMATS[] = {FOR_EACH_FORMAT(ADDRESS_OF)};

static bool cut_compression_ending(char *name)
{
    static const char *const endings[] = {".gz", ".gzip", ".zst", ".zstd", ".xz", ".bz2"};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        if (text_ends_with_nocase(name, endings[i])) {
            name[strlen(name) - strlen(endings[i])] = '\0';
            return true;
        }
    }
    return false;
}

/* As in a.parquet.snappy. The file itself is not compressed. */
static void cut_codec_of_pages(char *name)
{
    static const char *const endings[] = {".parquet.snappy", ".parquet.lz4", ".parquet.br",
                                          ".parquet.brotli"};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (text_ends_with_nocase(name, endings[i]))
            *strrchr(name, '.') = '\0';
}

const struct format *format_of_name(const char *name, bool *is_sure)
{
    SCOPED_FREE char *bare = location_name(name);
    bool is_compressed = cut_compression_ending(bare);
    cut_codec_of_pages(bare);
    *is_sure = true;
    for (size_t i = 0; i < FORMAT_COUNT; i++)
        for (const char *const *ending = FORMATS[i]->endings; *ending; ending++)
            if (text_ends_with_nocase(bare, *ending))
                return FORMATS[i];

    /* A plain .json is a manifest unless a manifest lists it; C4 names its rows .json.gz. */
    bool is_json = text_ends_with_nocase(bare, ".json");
    *is_sure = is_json && is_compressed;
    return is_json ? &FORMAT_JSONL : &FORMAT_TAR;
}

bool format_names_archive(const char *name)
{
    bool is_sure;
    return !format_of_name(name, &is_sure)->has_rows && is_sure;
}

bool format_names_compression(const char *name)
{
    SCOPED_FREE char *bare = location_name(name);
    return cut_compression_ending(bare);
}

size_t format_number(const struct format *format)
{
    size_t number = 0;
    while (format_at(number) != format)
        number++;
    return number;
}

const struct format *format_at(size_t number)
{
    assert(number < FORMAT_COUNT);
    return FORMATS[number];
}

static bool owns_index(const struct format *format, const struct index *index)
{
    return index->header->kind == format->index_kind &&
           index->sections[format->index_section].count;
}

static bool has_details_for(const struct format *format, const struct index *index,
                            const struct chosen_columns *columns)
{
    const struct section *stated = &index->sections[SECTION_COLUMNS];
    return format->has_details(index) && stated->count == (columns ? strlen(columns->text) : 0) &&
           (!columns || memcmp(stated->items, columns->text, stated->count) == 0);
}

const struct format *format_of_index(const struct index *index)
{
    for (size_t i = 0; i < FORMAT_COUNT; i++)
        if (owns_index(FORMATS[i], index))
            return FORMATS[i];
    return NULL;
}

bool format_lacks_details(const struct format *format, const struct index *index,
                          const struct chosen_columns *columns)
{
    return format->has_details && owns_index(format, index) && !index_damage(index) &&
           !has_details_for(format, index, columns);
}

const uint32_t *format_row_sizes(const struct format_reader *reader)
{
    if (!has_details_for(reader->format, reader->index, reader->columns))
        return NULL;
    return (const uint32_t *)reader->index->sections[SECTION_ROW_SIZES].items + 1;
}

static uint32_t check_count(const struct format *format, const struct index *index)
{
    return format->has_one_check ? 1 : index->member_count;
}

int format_open(struct format_reader *reader, void *shared, struct stores *stores,
                struct error *error)
{
    const struct format *format = reader->format;
    const struct index *index = reader->index;
    if (!owns_index(format, index))
        return FAIL(error, EIO, "%s: its saved index is for another format; remove that index",
                    reader->file->name);

    const struct section *table = &index->sections[SECTION_SEEK_TABLE];
    if (table->count) { /* it has checksums of its own */
        TRY(compressed_store_open(stores, reader->file, table->items, table->count, &reader->store,
                                  error));
        if (reader->is_borrowed)
            compressed_store_set_apart(reader->store, reader->file->stamp);
    } else {
        reader->store = reader->file;
        if (reader->is_borrowed)
            reader->verified = xcalloc(divide_up(check_count(format, index), 8), 1);
    }
    return format->open ? format->open(shared, reader, error) : 0;
}

void format_close(struct format_reader *reader)
{
    if (reader->store && reader->store != reader->file)
        store_close(reader->store);
    free(reader->verified);
    free(reader->state);
}

static int hash_range(struct store *store, struct range range, struct range near, uint32_t *hash,
                      struct request *request)
{
    size_t size = range.end - range.start;
    SCOPED_FREE char *bytes = xmalloc(size);
    TRY(store_read_near(store, bytes, size, range.start, near, request));
    *hash = (uint32_t)XXH3_64bits(bytes, size);
    return 0;
}

int format_add_checks(const struct format *format, const struct index *index, struct store *file,
                      struct index_writer *writer, struct request *request)
{
    if (!format->hashed_range || !owns_index(format, index) ||
        index->sections[SECTION_SEEK_TABLE].count)
        return 0;
    buffer_free(&writer->sections[SECTION_CHECKS]);
    for (uint32_t check = 0; check < check_count(format, index); check++) {
        struct range range = format->hashed_range(index, check);
        struct range near = store_scan_range(range.start, range.end - range.start);
        uint32_t hash;
        TRY(hash_range(file, range, near, &hash, request));
        buffer_append(&writer->sections[SECTION_CHECKS], &hash, sizeof hash);
    }
    return 0;
}

int format_fail_check(const struct format_reader *reader, uint64_t offset, struct error *error)
{
    reader->file->contradicts_index = true;
    return FAIL(error, EIO,
                "%s: at byte %" PRIu64 " it is not what its published index describes; restore "
                "the shard, or publish its index again",
                reader->store->name, offset);
}

static int verify_hash(struct format_reader *reader, uint32_t check, struct range near,
                       struct request *request)
{
    const struct section *hashes = &reader->index->sections[SECTION_CHECKS];
    struct range range = reader->format->hashed_range(reader->index, check);
    uint32_t hash;
    TRY(hash_range(reader->store, range, range.start < near.end ? near : range, &hash, request));
    if (check >= hashes->count || ((const uint32_t *)hashes->items)[check] != hash)
        return format_fail_check(reader, range.start, &request->error);
    return 0;
}

int format_verify(struct format_reader *reader, uint32_t check, struct range near,
                  struct request *request)
{
    unsigned char bit = 1 << check % 8;
    if (!reader->verified || reader->verified[check / 8] & bit)
        return 0;
    if (reader->format->verify)
        TRY(reader->format->verify(reader, check, near, request));
    else
        TRY(verify_hash(reader, check, near, request));
    reader->verified[check / 8] |= bit;
    return 0;
}
