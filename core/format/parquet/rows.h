/*
 * The rows of a Parquet shard as JSON. They are made a run of neighbours at a time. A run's text
 * goes to the block cache, and where each row starts in it stays in a cache of its own. Text is
 * written to disk only once work has had to be done twice, so that a reader that goes in order
 * writes nothing, and one that shuffles need not decode a page for each row. Any thread may call.
 */
#pragma once

#include "format/parquet/shard.h"

int parquet_row_size(struct parquet_shard *shard, uint32_t row, uint64_t *size,
                     struct request *request);
int parquet_row_read(struct parquet_shard *shard, uint32_t row, void *bytes, size_t size,
                     uint64_t offset, struct request *request);

/* As store_prefetch(): downloads the pages of these rows, and makes their text. */
int parquet_rows_prefetch(struct parquet_shard *shard, struct range rows, struct request *request);
