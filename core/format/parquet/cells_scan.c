/* Goes through the media columns of a shard, and indexes each cell that is a file. */
#include <string.h>
#include <xxhash.h>

#include "base/limits.h"
#include "format/parquet/cells.h"
#include "format/parquet/cursor.h"
#include "format/parquet/media_columns.h"
#include "format/table/media.h"

/* How many values of a column may be no images before it is taken to hold none. */
enum { PROBED_VALUES = 64 };

struct scan {
    struct parquet_shard *shard;
    struct parquet_map *map;
    struct index_writer *writer;
    struct request *request;
    struct cursor *cursors; /* for each of the file's columns */

    struct media_columns *columns;
    struct strings prefixes; /* of each media column's field: "." or ".COLUMN." */
};

static void free_scan(struct scan *scan)
{
    for (uint32_t column = 0; column < scan->map->footer.schema.column_count; column++)
        cursor_close(&scan->cursors[column]);
    free(scan->cursors);
    strings_free(&scan->prefixes);
}

/* A value that cannot be read is left out as a null is, and the index says that there was one. */
static int read_value(struct scan *scan, uint32_t column, uint32_t row, struct cell *value)
{
    struct cursor *cursor = &scan->cursors[column];
    struct chunk chunk = {scan->shard, scan->map, parquet_group_of(scan->shard, row), column};
    if (request_cancelled(scan->request))
        return -EINTR;
    if (!cursor->chunk.shard || cursor->chunk.group != chunk.group) {
        cursor_close(cursor);
        *cursor = (struct cursor){.chunk = chunk};
    }
    int result = cursor_read(cursor, row, value, scan->request);
    if (result != -EBADMSG)
        return result;

    struct index_writer *writer = scan->writer;
    if (!(writer->header.flags & INDEX_LACKS_BAD_CELLS)) {
        SCOPED_FREE char *cause =
            xformat("cannot decode row %u: %s", row, scan->request->error.text);
        writer->header.warning = index_writer_string(writer, cause, strlen(cause));
        writer->header.flags |= INDEX_LACKS_BAD_CELLS;
    }
    *value = (struct cell){0};
    return 0;
}

static int probe(struct scan *scan, struct media_column *column)
{
    uint32_t rows = scan->writer->header.sample_count;
    for (uint32_t row = 0, seen = 0; row < rows && seen < PROBED_VALUES && !column->is_image;
         row++) {
        struct cell value;
        TRY(read_value(scan, column->bytes, row, &value));
        column->is_image = media_type_of(value, (struct cell){0}).is_image;
        seen += value.size != 0;
    }
    return 0;
}

static void add_prefix(struct scan *scan, size_t position, size_t main)
{
    const struct media_column *columns = scan->columns->items;
    struct buffer prefix = {0};
    buffer_append_text(&prefix, ".");
    if (position != main) {
        bool is_unique = media_append_column_name(&prefix, columns[position].name);
        for (size_t i = 0; i < position && is_unique; i++)
            is_unique = strcmp(columns[i].name, columns[position].name) != 0;
        if (!is_unique)
            buffer_printf(&prefix, "~%zu", position);
        buffer_append_text(&prefix, ".");
    }
    strings_add(&scan->prefixes, buffer_take(&prefix));
}

/* Keeps the columns that do hold media, and names their files. */
static int choose_columns(struct scan *scan)
{
    struct media_columns *columns = scan->columns;
    size_t kept = 0, main = SIZE_MAX;
    for (size_t i = 0; i < columns->count; i++) {
        struct media_column column = columns->items[i];
        TRY(probe(scan, &column));
        if (column.is_image && main == SIZE_MAX)
            main = kept;
        if (column.is_image || column.path != NO_COLUMN)
            columns->items[kept++] = column;
    }
    columns->count = kept;
    for (size_t i = 0; i < kept; i++)
        add_prefix(scan, i, main == SIZE_MAX ? 0 : main);
    return 0;
}

static void add_cell(struct index_writer *writer, struct index_cell cell, const char *suffix)
{
    cell.suffix = index_writer_string(writer, suffix, strlen(suffix));
    buffer_append(&writer->sections[SECTION_CELLS], &cell, sizeof cell);
}

static int add_media(struct scan *scan, size_t position, uint32_t row)
{
    const struct media_column *column = &scan->columns->items[position];
    struct cell content, path = {0};
    TRY(read_value(scan, column->bytes, row, &content));
    if (!content.bytes)
        return 0;
    if (column->path != NO_COLUMN)
        TRY(read_value(scan, column->path, row, &path));
    struct index_cell cell = {.row = row,
                              .column = column->bytes,
                              .size = (uint32_t)content.size,
                              .hash = XXH3_64bits(content.bytes, content.size)};
    page_place_cell(cursor_page_of_values(&scan->cursors[column->bytes]), content, &cell);
    SCOPED_FREE char *suffix =
        xformat("%s%s", scan->prefixes.items[position], media_type_of(content, path).ending);
    add_cell(scan->writer, cell, suffix);
    return 0;
}

static int add_label(struct scan *scan, uint32_t row)
{
    struct cell value;
    uint32_t code = 0;
    TRY(read_value(scan, scan->columns->label, row, &value));
    if (value.bytes) {
        bool is_negative = scan->columns->label_is_signed && cell_signed(value) < 0;
        struct index_cell cell = {.row = row,
                                  .column = scan->columns->label,
                                  .way = is_negative ? CELL_NEGATIVE_NUMBER : CELL_NUMBER,
                                  .offset = cell_unsigned(value)};
        if (is_negative)
            cell.offset = -(uint64_t)cell_signed(value);
        char text[LABEL_TEXT_BYTES];
        cell.size = (uint32_t)parquet_label_text(&cell, text);
        code = index_writer_label(scan->writer, text, cell.size);
        add_cell(scan->writer, cell, ".cls");
    }
    buffer_append(&scan->writer->sections[SECTION_LABELS], &code, sizeof code);
    return 0;
}

static int add_rows(struct scan *scan)
{
    static const char too_many[] = "its media are not shown as files: they are past the limit of "
                                   "4,000,000 in a shard";
    struct index_writer *writer = scan->writer;
    const struct media_columns *columns = scan->columns;
    bool has_label = columns->label != NO_COLUMN;
    if ((uint64_t)writer->header.sample_count * (columns->count + has_label) >= LIMIT_MEMBERS) {
        writer->header.warning = index_writer_string(writer, too_many, strlen(too_many));
        return 0;
    }
    for (uint32_t row = 0; row < writer->header.sample_count; row++) {
        for (size_t position = 0; position < columns->count; position++)
            TRY(add_media(scan, position, row));
        if (has_label)
            TRY(add_label(scan, row));
    }
    return 0;
}

int parquet_may_have_cells(struct format_reader *reader, bool *may_have, struct request *request)
{
    const struct parquet_shard *shard = reader->state;
    *may_have = false;
    if (reader->index->header->flags & INDEX_NO_CELLS || !shard->group_count)
        return 0;
    SCOPED(parquet_footer_free) struct parquet_footer footer;
    TRY(parquet_footer_read(&footer, reader->store, request));
    SCOPED(media_columns_free) struct media_columns columns;
    media_columns_find(&columns, &footer);
    /* A footer that no longer gives the rows of a saved index is left for the rows to report. */
    *may_have = columns.count && footer.group_count >= shard->group_count;
    return 0;
}

int parquet_add_cells(struct format_reader *reader, struct index_writer *writer,
                      struct request *request)
{
    SCOPED_ITEM item = NULL;
    TRY(parquet_map_get(reader->state, &item, request));
    struct parquet_map *map = item->value;
    SCOPED(media_columns_free) struct media_columns columns;
    media_columns_find(&columns, &map->footer);
    SCOPED(free_scan)
    struct scan scan = {.shard = reader->state,
                        .map = map,
                        .writer = writer,
                        .request = request,
                        .cursors = xcalloc(map->footer.schema.column_count, sizeof *scan.cursors),
                        .columns = &columns};
    int result = choose_columns(&scan);
    if (result == 0 && columns.count)
        result = add_rows(&scan);
    if (result == -ENOMEM)
        error_prefix(&request->error, "%s: ", reader->store->name);
    return result;
}
