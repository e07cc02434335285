/*
 * The rows of a Parquet shard as JSON. A row group is decoded whole, on first use, into two objects
 * in the block cache: its rows' text, and where each row starts. Any thread may call.
 */
#pragma once

#include "format/parquet/engine.h"
#include "index/index.h"
#include "store/blocks/cache.h"

struct parquet_rows;

/* All that it is given must outlive it. */
int parquet_rows_open(struct parquet_engine *engine, struct block_cache *blocks,
                      struct store *store, const struct index *index, struct parquet_rows **rows,
                      struct error *error);
void parquet_rows_close(struct parquet_rows *rows);

int parquet_row_size(struct parquet_rows *rows, uint32_t row, uint64_t *size,
                     struct request *request);

/* The range must lie within the row. */
int parquet_row_read(struct parquet_rows *rows, uint32_t row, void *bytes, size_t size,
                     uint64_t offset, struct request *request);
