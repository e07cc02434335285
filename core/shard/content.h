/*
 * What an open index needs to read its members, whatever the shard's format and compression.
 * shard_read() and its kin are built on this. Any thread may call.
 */
#pragma once

#include "index/cache.h"
#include "shard/file.h"

struct shard_content {
    struct loaded_index *loaded;
    struct shard_file file;
    struct store *bytes;       /* what the index's offsets count in: the file, or it unpacked */
    struct parquet_rows *rows; /* for Parquet */
    atomic_uchar *verified;    /* a bit for each check, if the index was made from another copy */
};

/* Takes `loaded`, whatever the result. */
int shard_content_open(struct shard *shard, struct loaded_index *loaded,
                       struct shard_content **content, struct error *error);
void shard_content_close(void *content);
