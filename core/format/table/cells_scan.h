/* Goes through a table's media and labels, and indexes each cell that is a file. */
#pragma once

#include "base/request.h"
#include "format/table/media_columns.h"
#include "index/writer.h"

/* A format keeps this within its own position in a table. A leaf is in no list. */
struct cell_source {
    /*
     * For a null, the value's `bytes` are NULL. It lasts until that leaf is read again, mostly at
     * the next row. -EBADMSG, with only the cause, means that this value is bad.
     */
    int (*read)(struct cell_source *source, const struct field *leaf, uint32_t row,
                struct cell *value);

    /* Sets the cell's `column`, and the way to read the leaf's latest value again. */
    void (*place)(struct cell_source *source, const struct field *leaf, struct cell value,
                  struct index_cell *cell);

    struct request *request;
};

/* Adds the sections of cells and labels. It drops from `columns` those that hold no media. */
int table_add_cells(struct cell_source *source, struct media_columns *columns,
                    struct index_writer *writer);

/* The content of the file cls. Returns its length. */
enum { LABEL_TEXT_BYTES = 24 };
size_t table_label_text(const struct index_cell *cell, char text[LABEL_TEXT_BYTES]);
