/* Chooses the indexer for a shard, and unpacks the shard for it if it is compressed. */
#include "format/format.h"
#include "shard/file.h"
#include "store/codec/compressed_store.h"

static int index_content(const struct shard *shard, struct store *store,
                         struct index_writer *writer, struct request *request)
{
    switch (shard->format) {
    case SHARD_PARQUET:
        return index_parquet(shard->pool->parquet, store, writer, request);
    case SHARD_JSONL:
        return index_jsonl(store, writer, request);
    default:
        return index_tar(store, writer, request);
    }
}

/* Damage to the compressed data is the cause of whatever the indexer met at its end. */
static void explain_damage(struct index_writer *writer, const char *packed_damage)
{
    uint32_t own = writer->header.damage;
    if (!own && !*packed_damage)
        return;
    if (!own)
        writer->header.flags |= INDEX_LAST_SAMPLE_WHOLE;
    writer->header.damage = 0;
    if (*packed_damage)
        index_writer_damage(writer, "%s", packed_damage);
    else
        index_writer_damage(writer, "once unpacked, %s",
                            writer->sections[SECTION_STRINGS].data + own);
}

static int index_packed(const struct shard *shard, struct store *file,
                        const struct compressed_survey *survey, struct index_writer *writer,
                        struct request *request)
{
    struct store *content;
    int result = compressed_store_open(shard->pool->stores, file, survey->table.data,
                                       survey->table.size, &content, &request->error);
    if (result)
        return result;
    result = index_content(shard, content, writer, request);
    store_close(content);
    if (result)
        return result;
    buffer_append(&writer->sections[SECTION_SEEK_TABLE], survey->table.data, survey->table.size);
    explain_damage(writer, survey->damage);
    return 0;
}

int index_shard(struct shard *shard, struct index_writer *writer, struct request *request)
{
    struct shard_file file = shard_file_of(shard, false);
    struct shard_file scanned = shard_file_of(shard, shard->format != SHARD_PARQUET);
    struct compressed_survey survey;
    *writer = (struct index_writer){0};
    int result = compressed_scan(shard->pool->stores, &file.store, &survey, request);
    if (result == -EFBIG) /* not damage, which would be kept when the limit is raised */
        result = FAIL(&request->error, EIO, "%s: %s", shard->name, survey.damage);
    else if (result == 0 && survey.table.size)
        result = index_packed(shard, &file.store, &survey, writer, request);
    else if (result == 0)
        result = index_content(shard, &scanned.store, writer, request);
    buffer_free(&survey.table);
    return result;
}
