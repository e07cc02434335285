/*
 * The disk half of the block cache. A file holds a table of checksums and then up to 256 blocks of
 * one object, with holes for those it lacks. A block counts only if its checksum, which covers its
 * key and number, is right. So there are no locks and no order of writes, and neither a crash nor
 * another daemon can make a block wrong: only absent. Any thread may call.
 */
#pragma once

#include "base/cache.h"

enum { BLOCK_BYTES = 16384, BLOCKS_PER_FILE = 256 };

struct block_files;

/* Writes nothing yet. With a NULL `cache_dir` or a `limit` of 0, it holds nothing. */
struct block_files *block_files_create(const char *cache_dir, uint64_t limit);
void block_files_destroy(struct block_files *files);

/* How many bytes it can hold now: 0 while it cannot be written. */
uint64_t block_files_capacity(const struct block_files *files);

struct block_usage {
    uint64_t bytes; /* on the disk at the last look, and written by this program since */
    uint64_t limit;
    uint64_t evicted_files, evicted_bytes; /* by this program, to make room */
};

/* The first call may have to list the directory. */
struct block_usage block_files_usage(struct block_files *files);

bool block_files_owns_name(const char *name);

/* In these three, the `count` blocks from number `first` must lie in one file. */

/* Returns how many leading blocks were there. */
size_t block_files_read(struct block_files *files, struct cache_key key, uint64_t first,
                        size_t count, void *blocks);

/* Sets `present[i]` for each block that seems to be there, without reading it. */
void block_files_probe(struct block_files *files, struct cache_key key, uint64_t first,
                       size_t count, bool *present);

/* Counts the file that holds this block as just used. */
void block_files_touch(struct block_files *files, struct cache_key key, uint64_t block);

/* Makes room first. A failure is a warning. What `is_spare` goes before anything that is in use. */
void block_files_write(struct block_files *files, struct cache_key key, uint64_t first,
                       size_t count, const void *blocks, bool is_spare);
