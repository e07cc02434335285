/* The rows of a DuckDB query as compact JSON objects. */
#pragma once

#include "base/json_write.h"
#include "format/parquet/duckdb.h"

struct parquet_column {
    enum duck_type_id type;
    enum duck_type_id storage; /* of a decimal: which integer holds it */
    unsigned scale;
    struct buffer key; /* the name as JSON */
    struct parquet_column *children;
    size_t child_count;

    /* In the current chunk. */
    const void *values;
    const uint64_t *validity;
};

/*
 * Makes `row` a struct of the query's first `count` columns. `names` are all those in the file's
 * schema. Free it whatever the result.
 */
int parquet_json_describe(struct parquet_column *row, struct duck_query *query, size_t count,
                          const struct strings *names, struct error *error);
void parquet_json_free(struct parquet_column *row);

/* After each duck_query_next(). */
void parquet_json_bind(struct parquet_column *row, const struct duck_query *query);
void parquet_json_append(struct json_writer *json, const struct parquet_column *column,
                         uint64_t row);
