/* Which columns of a table may hold files, and which one holds its labels. */
#pragma once

#include "format/table/field.h"

struct media_column {
    const char *name;
    const struct field *bytes;
    const struct field *path; /* NULL if it is bare binary, which counts only if it holds images */
    bool is_image;            /* as Hugging Face's metadata says */
};

struct media_columns {
    struct media_column *items;
    size_t count, capacity;
    const struct field *label; /* or NULL */
};

/* They point into the schema. `top` and its "huggingface" metadata may each be NULL. */
void media_columns_find(struct media_columns *columns, const struct field *top,
                        const char *hugging_face);
void media_columns_free(struct media_columns *columns);

/* For the header of the table's first index: INDEX_NO_CELLS and INDEX_NO_MEDIA, as they apply. */
uint32_t media_columns_index_flags(const struct media_columns *columns);
