/* Which columns of a Parquet file may hold files, and which one holds their labels. */
#pragma once

#include "format/parquet/footer.h"

#define NO_COLUMN UINT32_MAX

struct media_column {
    const char *name;
    uint32_t bytes;
    uint32_t path; /* NO_COLUMN if it is bare binary, which counts only if it holds images */
    bool is_image; /* as Hugging Face's metadata says */
};

struct media_columns {
    struct media_column *items;
    size_t count, capacity;
    uint32_t label; /* or NO_COLUMN */
    bool label_is_signed;
};

/* The names point into the footer. */
void media_columns_find(struct media_columns *columns, const struct parquet_footer *footer);
void media_columns_free(struct media_columns *columns);
