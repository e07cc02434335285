/* Gives a format the bytes of a shard to index, decompressed if the shard is compressed. */
#include "format/format.h"
#include "store/codec/compressed_store.h"

/* A store that asks a server for large pieces, because its reader goes through all of it. */
struct scanned_store {
    struct store store;
    struct store *file;
};

static int read_in_scan(struct store *store, void *bytes, size_t size, uint64_t offset,
                        struct request *request)
{
    struct store *file = CONTAINER_OF(store, struct scanned_store, store)->file;
    return store_read_near(file, bytes, size, offset, store_scan_range(offset, size), request);
}

/* Damage to the compressed data is the cause of whatever the format met at its end. */
static void explain_damage(struct index_writer *writer, const struct compressed_survey *survey)
{
    struct index_header *header = &writer->header;
    uint32_t own = header->damage;
    if (!own && !*survey->damage)
        return;
    if (!own)
        header->flags |= INDEX_LAST_SAMPLE_WHOLE;
    header->damage = 0;
    if (*survey->damage)
        index_writer_damage_of(writer, survey->is_cut ? DAMAGE_CUT : DAMAGE_CORRUPT, "%s",
                               survey->damage);
    else
        index_writer_damage_of(writer, (header->flags & INDEX_DAMAGE_MASK) >> INDEX_DAMAGE_SHIFT,
                               "once unpacked, %s", writer->sections[SECTION_STRINGS].data + own);
}

static void free_survey(struct compressed_survey *survey)
{
    buffer_free(&survey->table);
}

int format_scan(const struct format *format, void *shared, struct stores *stores,
                struct store *file, bool cuts_at_last_dot, struct index_writer *writer,
                struct request *request)
{
    index_writer_init(writer, format->index_kind);
    if (cuts_at_last_dot)
        writer->header.flags |= INDEX_KEYS_AT_LAST_DOT;
    SCOPED(free_survey) struct compressed_survey survey = {0};
    int result = compressed_scan(stores, file, &survey, request);
    if (result == -EFBIG) /* not damage, which would be kept when the limit is raised */
        return FAIL(&request->error, EIO, "%s: %s", file->name, survey.damage);
    TRY(result);

    const struct buffer *table = &survey.table;
    if (!table->size) {
        static const struct store_ops ops = {.read = read_in_scan};
        struct scanned_store scanned = {*file, file};
        scanned.store.ops = &ops;
        return format->scan(shared, format->scans_through ? &scanned.store : file, writer, request);
    }
    struct store *content;
    TRY(compressed_store_open(stores, file, table->data, table->size, &content, &request->error));
    result = format->scan(shared, content, writer, request);
    store_close(content);
    TRY(result);
    buffer_free(&writer->sections[SECTION_DIGEST]); /* it is not of the stored bytes */
    buffer_append(&writer->sections[SECTION_SEEK_TABLE], table->data, table->size);
    explain_damage(writer, &survey);
    return 0;
}
