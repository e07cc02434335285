#include "format/parquet/rows.h"

#include <inttypes.h>
#include <string.h>

#include "format/parquet/json.h"

enum {
    SLACK_BYTES = 1024, /* some writers leave a page header out of a column's size */
    FLUSH_BYTES = 64 << 10,
};

#define LIMIT_GROUP_TEXT_BYTES (UINT64_C(16) << 30)

/* Listing a corrupt group asks for each row's size, and each must not decode it again. */
static const double FAILURE_SECONDS = 1.0;

enum part { PART_STARTS, PART_TEXT, PARTS };

struct parquet_rows {
    struct parquet_engine *engine;
    struct block_cache *blocks;
    struct store *store;
    const struct index_row_group *groups; /* and one more, for the footer */
    size_t group_count;
    struct cache_key key;

    pthread_mutex_t lock;
    const struct index_row_group *failed;
    double failed_at;
    char *failure;
};

struct decoding {
    struct parquet_turn turn;
    const struct index_row_group *group;
    struct block_writer writers[PARTS];
    uint32_t next_row;
    struct request *request;
};

int parquet_rows_open(struct parquet_engine *engine, struct block_cache *blocks,
                      struct store *store, const struct index *index, struct parquet_rows **rows,
                      struct error *error)
{
    const struct duckdb *duck;
    int result = parquet_engine_load(engine, &duck, error);
    if (result) {
        error_prefix(error, "%s: ", store->name);
        return result;
    }
    /* Blocks of two decodings get mixed, so all that could make them differ is in the key. */
    const struct shard_identity *identity = &index->header->identity;
    char *facts = xformat("%s %s %" PRIx64 " %" PRIx64 " %" PRIx64 " %s", SHARDFS_VERSION,
                          duck->library_version(), identity->content[0], identity->content[1],
                          store->version, store->name);
    *rows = xmalloc(sizeof **rows);
    **rows = (struct parquet_rows){.engine = engine,
                                   .blocks = blocks,
                                   .store = store,
                                   .groups = index->sections[SECTION_ROW_GROUPS].items,
                                   .group_count = index->sections[SECTION_ROW_GROUPS].count - 1,
                                   .key = block_key_of(facts, strlen(facts))};
    pthread_mutex_init(&(*rows)->lock, NULL);
    free(facts);
    return 0;
}

void parquet_rows_close(struct parquet_rows *rows)
{
    if (!rows)
        return;
    pthread_mutex_destroy(&rows->lock);
    free(rows->failure);
    free(rows);
}

static const struct index_row_group *group_of(const struct parquet_rows *rows, uint32_t row)
{
    size_t low = 0, high = rows->group_count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(rows->groups[middle].first_row <= row ? &low : &high) = middle;
    }
    return &rows->groups[low];
}

static struct cache_key key_of(const struct parquet_rows *rows, const struct index_row_group *group,
                               enum part part)
{
    uint64_t facts[] = {rows->key.high, rows->key.low, group->first_row, part};
    return block_key_of(facts, sizeof facts);
}

static int read_names(const struct parquet_turn *turn, struct strings *names, struct error *error)
{
    char *sql = xformat("SELECT coalesce(name, '') FROM parquet_schema('%s')", turn->path);
    struct duck_query query;
    int result = duck_query_start(&query, turn->duck, sql, error);
    while (result == 0 && (result = duck_query_next(&query, error)) == 0 && query.rows) {
        const union duck_string *texts = duck_query_column(&query, 0);
        for (uint64_t i = 0; i < query.rows; i++)
            strings_add(names, xstrndup(duck_string_bytes(&texts[i]), texts[i].in_place.length));
    }
    duck_query_end(&query);
    free(sql);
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
    char *sql = xformat("SELECT * FROM read_parquet('%s', file_row_number = true, "
                        "hive_partitioning = false) WHERE file_row_number BETWEEN %u AND %u",
                        decoding->turn.path, group->first_row, group[1].first_row - 1);
    struct duck_query query;
    struct parquet_column row = {0};
    struct buffer text = {0};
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
    buffer_free(&text);
    parquet_json_free(&row);
    duck_query_end(&query);
    free(sql);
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

static int recall_failure(struct parquet_rows *rows, const struct index_row_group *group,
                          struct error *error)
{
    pthread_mutex_lock(&rows->lock);
    bool is_recent = rows->failed == group && clock_seconds() - rows->failed_at < FAILURE_SECONDS;
    int result = is_recent ? FAIL(error, EIO, "%s", rows->failure) : 0;
    pthread_mutex_unlock(&rows->lock);
    return result;
}

static void note_failure(struct parquet_rows *rows, const struct index_row_group *group,
                         const struct error *error)
{
    pthread_mutex_lock(&rows->lock);
    free(rows->failure);
    rows->failure = xstrdup(error->text);
    rows->failed = group;
    rows->failed_at = clock_seconds();
    pthread_mutex_unlock(&rows->lock);
}

static int read_part(struct parquet_rows *rows, const struct index_row_group *group, enum part part,
                     struct wanted wanted, struct request *request)
{
    struct cache_key key = key_of(rows, group, part);
    if (block_cache_read(rows->blocks, key, &wanted, request->may_block))
        return 0;
    if (!request->may_block)
        return -EWOULDBLOCK;
    struct decoding decoding = {.group = group, .next_row = group->first_row, .request = request};
    int result = parquet_turn_begin(&decoding.turn, rows->engine, rows->store,
                                    key_of(rows, group, PARTS), request);
    if (result)
        return result;
    /* The turn that we waited for may have done the work. */
    if (!block_cache_read(rows->blocks, key, &wanted, true) &&
        (result = recall_failure(rows, group, &request->error)) == 0) {
        for (enum part each = 0; each < PARTS; each++)
            decoding.writers[each] = (struct block_writer){.cache = rows->blocks,
                                                           .key = key_of(rows, group, each),
                                                           .to_disk = true,
                                                           .wanted = each == part ? &wanted : NULL};
        result = decode(rows, &decoding);
        if (result == 0 && wanted.size)
            result = FAIL(&request->error, EIO, "%s: a read past the end of its rows",
                          rows->store->name);
        if (is_fault(result))
            note_failure(rows, group, &request->error);
    }
    parquet_turn_end(&decoding.turn);
    return result;
}

static int find_text(struct parquet_rows *rows, const struct index_row_group *group, uint32_t row,
                     struct range *text, struct request *request)
{
    struct wanted starts = {(char *)text, sizeof *text,
                            (row - group->first_row) * sizeof(uint64_t)};
    return read_part(rows, group, PART_STARTS, starts, request);
}

int parquet_row_size(struct parquet_rows *rows, uint32_t row, uint64_t *size,
                     struct request *request)
{
    struct range text = {0, 0};
    int result = find_text(rows, group_of(rows, row), row, &text, request);
    *size = text.end - text.start;
    return result;
}

int parquet_row_read(struct parquet_rows *rows, uint32_t row, void *bytes, size_t size,
                     uint64_t offset, struct request *request)
{
    const struct index_row_group *group = group_of(rows, row);
    struct range text = {0, 0};
    int result = find_text(rows, group, row, &text, request);
    if (result)
        return result;
    return read_part(rows, group, PART_TEXT, (struct wanted){bytes, size, text.start + offset},
                     request);
}
