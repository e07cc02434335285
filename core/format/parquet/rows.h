/*
 * The rows of a Parquet shard as JSON. A row group is decoded whole, on first use, into two objects
 * in the block cache: its rows' text, and where each row starts. Any thread may call.
 */
#pragma once

#include "format/format.h"

/* These are `open`, `resolve` and `read` of the format. A row's span is in its group's text. */
int parquet_rows_open(void *engine, struct format_reader *reader, struct error *error);
int parquet_row_resolve(struct format_reader *reader, uint32_t row, struct range *span,
                        struct request *request);
int parquet_row_read(struct format_reader *reader, uint32_t row, void *bytes, size_t size,
                     uint64_t position, struct request *request);
