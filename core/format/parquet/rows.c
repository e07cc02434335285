#include "format/parquet/rows.h"

#include <inttypes.h>
#include <string.h>

#include "format/parquet/engine.h"
#include "format/parquet/json.h"
#include "store/blocks/cache.h"

enum {
    SLACK_BYTES = 1024, /* some writers leave a page header out of a column's size */
    FLUSH_BYTES = 64 << 10,
};

#define LIMIT_GROUP_TEXT_BYTES (UINT64_C(16) << 30)

enum part { PART_STARTS, PART_TEXT, PARTS };

struct parquet_rows {
    struct parquet_engine *engine;
    struct store *store;
    const struct index_row_group *groups; /* and one more, for the footer */
    size_t group_count;
    struct cache_key key;
};

struct decoding {
    struct parquet_turn turn;
    const struct index_row_group *group;
    struct block_writer writers[PARTS];
    uint32_t next_row;
    struct request *request;
};

int parquet_rows_open(void *engine, struct format_reader *reader, struct error *error)
{
    struct parquet_engine *self = engine;
    struct store *store = reader->store;
    TRY(parquet_engine_load(self, store, error));
    /* Blocks of two decodings get mixed, so all that could make them differ is in the key. */
    const struct shard_identity *identity = &reader->index->header->identity;
    SCOPED_FREE char *facts =
        xformat("%s %s %" PRIx64 " %" PRIx64 " %" PRIx64 " %s", SHARDFS_VERSION,
                self->duck.library_version(), identity->content[0], identity->content[1],
                store->version, store->name);
    const struct section *groups = &reader->index->sections[SECTION_ROW_GROUPS];
    struct parquet_rows *rows = reader->state = xmalloc(sizeof *rows);
    *rows = (struct parquet_rows){.engine = self,
                                  .store = store,
                                  .groups = groups->items,
                                  .group_count = groups->count - 1,
                                  .key = block_key_of(facts, strlen(facts))};
    return 0;
}

static const struct index_row_group *group_of(const struct parquet_rows *rows, uint32_t row)
{
    return &rows->groups[SEARCH(i, rows->group_count, rows->groups[i].first_row <= row) - 1];
}

static struct cache_key key_of(const struct parquet_rows *rows, const struct index_row_group *group,
                               enum part part)
{
    uint64_t facts[] = {rows->key.high, rows->key.low, group->first_row, part};
    return block_key_of(facts, sizeof facts);
}

static int read_names(const struct parquet_turn *turn, struct strings *names, struct error *error)
{
    SCOPED_FREE char *sql =
        xformat("SELECT coalesce(name, '') FROM parquet_schema('%s')", turn->path);
    struct duck_query query;
    int result = duck_query_start(&query, turn->duck, sql, error);
    while (result == 0 && (result = duck_query_next(&query, error)) == 0 && query.rows) {
        const union duck_string *texts = duck_query_column(&query, 0);
        for (uint64_t i = 0; i < query.rows; i++)
            strings_add(names, xstrndup(duck_string_bytes(&texts[i]), texts[i].in_place.length));
    }
    duck_query_end(&query);
    return result;
}

/* The query's last column numbers the rows. */
static int write_chunk(struct decoding *decoding, const struct duck_query *query,
                       const struct parquet_column *row, struct buffer *text)
{
    struct block_writer *text_writer = &decoding->writers[PART_TEXT];
    const int64_t *numbers = duck_query_column(query, row->child_count);
    for (uint64_t i = 0; i < query->rows; i++) {
        if (numbers[i] != decoding->next_row++)
            return FAIL(&decoding->request->error, EBADMSG, "its rows come out of order");
        parquet_json_append(JSON_WRITER(text, JSON_COMPACT), row, i);
        uint64_t end = text_writer->position + text->size;
        if (end > LIMIT_GROUP_TEXT_BYTES)
            return FAIL(&decoding->request->error, EBADMSG,
                        "past the limit of 16 GiB of JSON in a row group");
        block_writer_add(&decoding->writers[PART_STARTS], &end, sizeof end);
        if (text->size >= FLUSH_BYTES || i + 1 == query->rows) {
            block_writer_add(text_writer, text->data, text->size);
            buffer_truncate(text, 0);
        }
    }
    return request_cancelled(decoding->request) ? -EINTR : 0;
}

static int write_rows(struct decoding *decoding, const struct strings *names)
{
    const struct index_row_group *group = decoding->group;
    const struct duckdb *duck = decoding->turn.duck;
    struct error *error = &decoding->request->error;
    SCOPED_FREE char *sql =
        xformat("SELECT * FROM read_parquet('%s', file_row_number = true, "
                "hive_partitioning = false) WHERE file_row_number BETWEEN %u AND %u",
                decoding->turn.path, group->first_row, group[1].first_row - 1);
    struct duck_query query;
    struct parquet_column row = {0};
    SCOPED(buffer_free) struct buffer text = {0};
    int result = duck_query_start(&query, duck, sql, error);
    if (result == 0)
        result = parquet_json_describe(&row, &query, duck->column_count(&query.result) - 1, names,
                                       error);
    block_writer_add(&decoding->writers[PART_STARTS], &(uint64_t){0}, sizeof(uint64_t));
    while (result == 0 && (result = duck_query_next(&query, error)) == 0 && query.rows) {
        parquet_json_bind(&row, &query);
        result = write_chunk(decoding, &query, &row, &text);
    }
    if (result == 0 && decoding->next_row != group[1].first_row)
        result = FAIL(error, EBADMSG, "it has fewer rows than the footer says");
    parquet_json_free(&row);
    duck_query_end(&query);
    return result;
}

static int decode(const struct parquet_rows *rows, struct decoding *decoding)
{
    const struct index_row_group *group = decoding->group,
                                 *footer = &rows->groups[rows->group_count];
    struct request *request = decoding->request;
    struct range data = {group->start, min_u64(group->end + SLACK_BYTES, footer->start)};
    struct strings names = {0};
    int result = parquet_turn_show(&decoding->turn, data, request);
    if (result == 0)
        result =
            parquet_turn_show(&decoding->turn, (struct range){footer->start, footer->end}, request);
    if (result == 0)
        result = read_names(&decoding->turn, &names, &request->error);
    if (result == 0)
        result = write_rows(decoding, &names);
    for (size_t part = 0; part < PARTS; part++)
        block_writer_finish(&decoding->writers[part], result == 0);
    strings_free(&names);
    if (result == -EBADMSG) {
        parquet_turn_tidy(&decoding->turn, &request->error);
        error_prefix(&request->error, "%s: cannot decode rows %u to %u: ", rows->store->name,
                     group->first_row, group[1].first_row - 1);
    }
    return result;
}

static int read_part(struct parquet_rows *rows, const struct index_row_group *group, enum part part,
                     struct wanted wanted, struct request *request)
{
    struct block_cache *blocks = rows->engine->blocks;
    struct cache_key key = key_of(rows, group, part);
    if (block_cache_read(blocks, key, &wanted, request->may_block))
        return 0;
    if (!request->may_block)
        return -EWOULDBLOCK;
    struct decoding decoding = {.group = group, .next_row = group->first_row, .request = request};
    TRY(parquet_turn_begin(&decoding.turn, rows->engine, rows->store, key_of(rows, group, PARTS),
                           request));
    /* The turn that we waited for may have done the work. */
    if (block_cache_read(blocks, key, &wanted, true))
        return parquet_turn_end(&decoding.turn, 0, request);
    for (enum part each = 0; each < PARTS; each++)
        decoding.writers[each] = (struct block_writer){.cache = blocks,
                                                       .key = key_of(rows, group, each),
                                                       .to_disk = true,
                                                       .wanted = each == part ? &wanted : NULL};
    int result = decode(rows, &decoding);
    if (result == 0 && wanted.size)
        result =
            FAIL(&request->error, EIO, "%s: a read past the end of its rows", rows->store->name);
    return parquet_turn_end(&decoding.turn, result, request);
}

int parquet_row_resolve(struct format_reader *reader, uint32_t row, struct range *span,
                        struct request *request)
{
    TRY(format_verify(reader, 0, (struct range){0, 0}, request));
    const struct index_row_group *group = group_of(reader->state, row);
    struct wanted starts = {(char *)span, sizeof *span,
                            (row - group->first_row) * sizeof(uint64_t)};
    return read_part(reader->state, group, PART_STARTS, starts, request);
}

int parquet_row_read(struct format_reader *reader, uint32_t row, void *bytes, size_t size,
                     uint64_t position, struct request *request)
{
    struct wanted text = {bytes, size, position};
    return read_part(reader->state, group_of(reader->state, row), PART_TEXT, text, request);
}
