/* What the files of this folder share. */
#pragma once

#include "format/format.h"
#include "index/published.h"
#include "shard/shard.h"

/* The opaque part of a pool. */
struct shard_resources {
    struct index_memory memory;
    struct index_cache index_files;
    struct published *published; /* NULL without --index-dir */
    bool publishes, keeps_published;
    struct cache *open_stores;
    struct cache *open_indexes; /* of `struct shard_content` */
    atomic_uint_fast64_t serials;

    pthread_mutex_t lock;
    void *shared[FORMAT_COUNT]; /* by the shards of each format; made under the lock */
};

struct shard {
    struct shard_pool *pool;
    const struct format *format;
    void *shared; /* with the other shards of its format */
    char *location;
    uint64_t promised, serial;
    uint64_t host; /* see struct request */
    bool requests_are_costly;

    /* Holds no descriptor: each read borrows one. Only its name is set until it is identified. */
    struct store file;

    /* The first load of the file sets these. Loads hold a claim, so no two run at once. */
    bool identified;
    struct shard_identity identity;
    uint64_t stamp;

    /* The first load of the index sets these, and `known` last. */
    uint64_t layout; /* index_layout_hash(), if indexes are published */
    struct shard_summary summary;
    atomic_bool known;
};

/* An open index. The reader is zeroed if that holds only labels, or the shard is missing. */
struct shard_content {
    struct loaded_index *loaded;
    struct format_reader reader;
};

void shard_content_free(void *content);

/* Sets the shard's identity and makes its file readable. -ENOENT if it was never there. */
int shard_identify(struct shard *shard, struct request *request);

/* Starts `writer`, which the caller frees whatever the result, and adds each sample's label. */
int shard_scan_labels(const struct open_shard *open, const char *source,
                      struct index_writer *writer, struct request *request);

/* Whatever went wrong below, a reader is told EIO. */
static inline int fault_as_eio(int result)
{
    return is_fault(result) ? -EIO : result;
}
