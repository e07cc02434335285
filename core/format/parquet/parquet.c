/* Finds the row groups of a Parquet shard, from its footer alone. */
#include <inttypes.h>
#include <string.h>

#include "base/limits.h"
#include "format/parquet/engine.h"
#include "format/parquet/rows.h"
#include "store/blocks/cache.h"

enum { MAGIC_BYTES = 4, TAIL_BYTES = 8 };

/* Leaves `footer` empty if the shard is damaged. */
static int find_footer(struct store *store, struct range *footer, struct index_writer *writer,
                       struct request *request)
{
    char head[MAGIC_BYTES] = {0}, tail[TAIL_BYTES] = {0};
    TRY(store_read(store, head, min_u64(sizeof head, store->size), 0, request));
    if (store->size >= MAGIC_BYTES + TAIL_BYTES)
        TRY(store_read(store, tail, sizeof tail, store->size - sizeof tail, request));
    uint32_t length;
    memcpy(&length, tail, sizeof length);
    if (memcmp(head, "PARE", MAGIC_BYTES) == 0)
        index_writer_damage(writer, "it is encrypted Parquet, which shardfs cannot read");
    else if (store->size && memcmp(head, "PAR1", min_u64(MAGIC_BYTES, store->size)) != 0)
        index_writer_damage(writer, "byte 0: corrupt header; or it is not Parquet");
    else if (memcmp(tail + sizeof length, "PAR1", MAGIC_BYTES) != 0)
        index_writer_damage(writer, "cut at byte %" PRIu64 ": it has no Parquet footer",
                            store->size);
    else if (length > store->size - MAGIC_BYTES - TAIL_BYTES ||
             length > INDEX_MAX_FOOTER_BYTES - TAIL_BYTES)
        index_writer_damage(writer, "corrupt footer: it claims %u bytes", length);
    else
        *footer = (struct range){store->size - TAIL_BYTES - length, store->size};
    return 0;
}

static void append_group(struct index_writer *writer, struct range bytes)
{
    struct index_row_group group = {
        .start = bytes.start, .end = bytes.end, .first_row = writer->header.sample_count};
    buffer_append(&writer->sections[SECTION_ROW_GROUPS], &group, sizeof group);
}

static void add_groups(const struct duck_query *query, uint64_t data_end,
                       struct index_writer *writer)
{
    const int64_t *rows = duck_query_column(query, 0), *starts = duck_query_column(query, 1),
                  *ends = duck_query_column(query, 2);
    for (uint64_t i = 0; i < query->rows && !writer->header.damage; i++) {
        if (rows[i] == 0)
            continue;
        if (rows[i] < 0 || starts[i] < 0 || starts[i] > ends[i] || (uint64_t)ends[i] > data_end) {
            index_writer_damage(writer,
                                "corrupt footer: the row group at row %u is not in the file",
                                writer->header.sample_count);
        } else if (rows[i] > LIMIT_ROWS - writer->header.sample_count) {
            index_writer_damage(writer, "past the limit of 100,000,000 rows in a shard");
        } else {
            append_group(writer, (struct range){(uint64_t)starts[i], (uint64_t)ends[i]});
            writer->header.sample_count += (uint32_t)rows[i];
        }
    }
}

static void read_footer(struct parquet_turn *turn, uint64_t data_end, struct index_writer *writer)
{
    /* Writers give 0 for a dictionary that is not there. */
    SCOPED_FREE char *sql = xformat(
        "SELECT coalesce(min(row_group_num_rows), -1)::BIGINT, coalesce(min(first), -1)::BIGINT, "
        "coalesce(max(first + total_compressed_size), -1)::BIGINT FROM (SELECT *, CASE WHEN "
        "dictionary_page_offset >= 4 THEN least(dictionary_page_offset, data_page_offset) ELSE "
        "data_page_offset END AS first FROM parquet_metadata('%s')) GROUP BY row_group_id ORDER BY "
        "row_group_id",
        turn->path);
    struct duck_query query;
    struct error error;
    int result = duck_query_start(&query, turn->duck, sql, &error);
    while (result == 0 && (result = duck_query_next(&query, &error)) == 0 && query.rows)
        add_groups(&query, data_end, writer);
    if (result) {
        parquet_turn_tidy(turn, &error);
        index_writer_damage(writer, "corrupt footer: %s", error.text);
    }
    duck_query_end(&query);
}

static int find_groups(struct parquet_turn *turn, struct index_writer *writer,
                       struct request *request)
{
    struct range footer = {0, 0};
    TRY(find_footer(turn->store, &footer, writer, request));
    if (footer.end) {
        TRY(parquet_turn_show(turn, footer, request));
        read_footer(turn, footer.start, writer);
    }
    append_group(writer, footer);
    return 0;
}

static int scan(void *engine, struct store *store, struct index_writer *writer,
                struct request *request)
{
    struct parquet_turn turn;
    TRY(parquet_turn_begin(&turn, engine, store, block_key_random(), request));
    return parquet_turn_end(&turn, find_groups(&turn, writer, request), request);
}

/* The footer says where everything lies, so it is the only check. */
static struct range footer_of(const struct index *index, uint32_t check)
{
    (void)check;
    const struct section *groups = &index->sections[SECTION_ROW_GROUPS];
    const struct index_row_group *footer =
        (const struct index_row_group *)groups->items + groups->count - 1;
    return (struct range){footer->start, footer->end};
}

const struct format FORMAT_PARQUET = {
    .endings = {".parquet"},
    .index_kind = INDEX_KIND_ROWS,
    .index_section = SECTION_ROW_GROUPS,
    .has_rows = true,
    .has_costly_sizes = true,
    .create = parquet_engine_create,
    .destroy = parquet_engine_destroy,
    .scan = scan,
    .open = parquet_rows_open,
    .resolve = parquet_row_resolve,
    .read = parquet_row_read,
    .has_one_check = true,
    .hashed_range = footer_of,
};
