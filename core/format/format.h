/*
 * Each of these starts `writer`, which the caller frees whatever the result, and fills it from a
 * shard. Damage is recorded in the index; only a failure to read is an error.
 */
#pragma once

#include "format/parquet/engine.h"
#include "index/writer.h"
#include "shard/shard.h"

/* A shard of any format, compressed or not, that has been identified. */
int index_shard(struct shard *shard, struct index_writer *writer, struct request *request);

int index_tar(struct store *store, struct index_writer *writer, struct request *request);
int index_jsonl(struct store *store, struct index_writer *writer, struct request *request);
int index_parquet(struct parquet_engine *engine, struct store *store, struct index_writer *writer,
                  struct request *request);

/* The labels in a field, or under "json:KEY". */
int index_labels(const struct open_shard *open, const char *source, struct index_writer *writer,
                 struct request *request);

/* For a shard of any format of which nothing can be read. */
void index_nothing(struct index_writer *writer, const char *damage);
