#include "format/table/cells_scan.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

#include "base/limits.h"
#include "format/table/media.h"

/* How many values of a column may be no images before it is taken to hold none. */
enum { PROBED_VALUES = 64 };

struct scan {
    struct cell_source *source;
    struct index_writer *writer;
    struct media_columns *columns;
    struct strings prefixes; /* of each media column's field: "." or ".COLUMN." */
};

static void free_scan(struct scan *scan)
{
    strings_free(&scan->prefixes);
}

/* A value that cannot be read is left out as a null is, and the index says that there was one. */
static int read_value(struct scan *scan, const struct field *leaf, uint32_t row, struct cell *value)
{
    if (request_cancelled(scan->source->request))
        return -EINTR;
    int result = scan->source->read(scan->source, leaf, row, value);
    if (result != -EBADMSG)
        return result;

    struct index_writer *writer = scan->writer;
    if (!(writer->header.flags & INDEX_LACKS_BAD_CELLS)) {
        SCOPED_FREE char *cause =
            xformat("cannot decode row %u: %s", row, scan->source->request->error.text);
        writer->header.warning = index_writer_string(writer, cause, strlen(cause));
        writer->header.flags |= INDEX_LACKS_BAD_CELLS;
    }
    *value = (struct cell){0};
    return 0;
}

static int probe(struct scan *scan, struct media_column *column, bool *is_empty)
{
    uint32_t rows = scan->writer->header.sample_count, seen = 0;
    for (uint32_t row = 0; row < rows && seen < PROBED_VALUES && !column->is_image; row++) {
        struct cell value;
        TRY(read_value(scan, column->bytes, row, &value));
        column->is_image = media_type_of(value, (struct cell){0}).is_image;
        seen += value.size != 0;
    }
    *is_empty = !seen;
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
    size_t kept = 0, main = 0;
    bool has_images = false, follows_empty = false;
    for (size_t i = 0; i < columns->count; i++) {
        struct media_column column = columns->items[i];
        bool is_declared = column.is_image, is_empty;
        TRY(probe(scan, &column, &is_empty));
        /* An empty column may hold the images in other shards, so its masks must not stand in. */
        if (column.is_image && !has_images)
            main = follows_empty && !is_declared ? SIZE_MAX : kept;
        has_images |= column.is_image;
        follows_empty |= is_empty;
        if (column.is_image || column.path)
            columns->items[kept++] = column;
    }
    columns->count = kept;
    for (size_t i = 0; i < kept; i++)
        add_prefix(scan, i, main);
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
    if (column->path)
        TRY(read_value(scan, column->path, row, &path));
    struct index_cell cell = {.row = row,
                              .size = (uint32_t)content.size,
                              .hash = XXH3_64bits(content.bytes, content.size)};
    scan->source->place(scan->source, column->bytes, content, &cell);
    SCOPED_FREE char *suffix =
        xformat("%s%s", scan->prefixes.items[position], media_type_of(content, path).ending);
    add_cell(scan->writer, cell, suffix);
    return 0;
}

size_t table_label_text(const struct index_cell *cell, char text[LABEL_TEXT_BYTES])
{
    return (size_t)snprintf(text, LABEL_TEXT_BYTES, "%s%" PRIu64,
                            cell->way == CELL_NEGATIVE_NUMBER ? "-" : "", cell->offset);
}

static int add_label(struct scan *scan, uint32_t row)
{
    struct cell value;
    uint32_t code = 0;
    TRY(read_value(scan, scan->columns->label, row, &value));
    if (value.bytes) {
        bool is_negative = scan->columns->label->kind == FIELD_SIGNED && cell_signed(value) < 0;
        struct index_cell placed = {0};
        scan->source->place(scan->source, scan->columns->label, value, &placed);
        struct index_cell cell = {.row = row,
                                  .column = placed.column,
                                  .way = is_negative ? CELL_NEGATIVE_NUMBER : CELL_NUMBER,
                                  .offset = cell_unsigned(value)};
        if (is_negative)
            cell.offset = -(uint64_t)cell_signed(value);
        char text[LABEL_TEXT_BYTES];
        cell.size = (uint32_t)table_label_text(&cell, text);
        code = index_writer_label(scan->writer, text, cell.size);
        add_cell(scan->writer, cell, ".cls");
    }
    buffer_append(&scan->writer->sections[SECTION_LABELS], &code, sizeof code);
    return 0;
}

static int add_rows(struct scan *scan)
{
    static const char too_many[] =
        "its media and labels are not shown as files: they are past the limit of "
        "4,000,000 in a shard";
    struct index_writer *writer = scan->writer;
    const struct media_columns *columns = scan->columns;
    bool has_label = columns->label != NULL;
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

int table_add_cells(struct cell_source *source, struct media_columns *columns,
                    struct index_writer *writer)
{
    SCOPED(free_scan) struct scan scan = {.source = source, .writer = writer, .columns = columns};
    TRY(choose_columns(&scan));
    if (!columns->count)
        writer->header.flags |= INDEX_NO_MEDIA;
    return columns->count || columns->label ? add_rows(&scan) : 0;
}
