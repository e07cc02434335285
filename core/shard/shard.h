/*
 * One shard: its index, built or loaded on first use, and its members' bytes. A shard keeps the
 * identity that it had when first opened, so it gives those bytes or EIO. Any thread may call.
 */
#pragma once

#include "index/index.h"
#include "store/store.h"

#define COUNT_UNKNOWN UINT64_MAX

enum shard_format { SHARD_TAR, SHARD_JSONL, SHARD_PARQUET };

struct shard_pool_settings {
    const char *index_dir; /* published indexes; may be NULL */
    bool publish;          /* write indexes there */
    bool skip_bad_shards;
};

/* The bounded descriptors and open indexes of all shards. Destroy it after runtime_stop(). */
struct shard_pool {
    struct runtime *runtime;
    struct stores *stores;
    struct index_cache *index_files;
    struct published *published; /* NULL without --index-dir */
    struct parquet_engine *parquet;
    struct cache *open_stores;
    struct cache *open_indexes;
    bool publishes;
    bool rereads_headers; /* a shard's first index is made anew; set it before any is opened */
    bool skip_bad_shards;

    atomic_uint_fast64_t serials;
    atomic_uint_fast64_t indexes_built, indexes_loaded; /* each shard counts once */
};

struct shard_pool *shard_pool_create(struct runtime *runtime,
                                     const struct shard_pool_settings *settings);
void shard_pool_destroy(struct shard_pool *pool);

/* What stays known of a shard when its index is closed. */
struct shard_summary {
    struct shard_identity identity;
    struct timespec mtime;
    uint32_t sample_count;
    bool damaged;
    bool missing;
};

struct shard {
    struct shard_pool *pool;
    char *location; /* absolute, or a URL that may hold secrets */
    char *name;     /* the location, fit for messages */
    enum shard_format format;
    uint64_t promised; /* samples, by the manifest; or COUNT_UNKNOWN */
    uint64_t serial;   /* its key in caches */
    uint64_t layout;   /* a hash of its first index, if indexes are published */
    uint64_t stamp;    /* of its store when it was identified */
    bool is_remote;
    bool identified;   /* `summary.identity` is set; only loads, which take turns, look */
    atomic_bool known; /* `summary` is set, for good */
    struct shard_summary summary;
};

/* Whether `name` is a shard's, and of which format. */
bool shard_format_of_name(const char *name, enum shard_format *format);

/* Opens nothing. */
void shard_init(struct shard *shard, struct shard_pool *pool, const char *location,
                uint64_t promised);
void shard_free(struct shard *shard);

struct open_shard {
    struct shard *shard;
    const struct index *index;
    struct cache_item *item;
};

/*
 * A damaged or missing shard opens too: index_damage() says so, and its index holds what is whole.
 * This fails, with -EIO, only for causes that may pass, or because the shard has changed.
 */
int shard_open(struct shard *shard, struct open_shard *open, struct request *request);

/*
 * Likewise, for index_sample_label() alone. `source` is a field, or "json:KEY". Labels are read
 * from the shard once and then kept with its index.
 */
int shard_open_labels(struct shard *shard, const char *source, struct open_shard *open,
                      struct request *request);
void shard_close(struct open_shard *open);

/* Sets `shard->summary`, by opening the shard if it never was. */
int shard_summarize(struct shard *shard, struct request *request);

/* The samples that it stands for: as promised, with nothing opened, or else as counted. */
int shard_length(struct shard *shard, uint64_t *length, struct request *request);

/* May block for formats whose index has no sizes. */
int shard_member_size(const struct open_shard *open, uint32_t member, uint64_t *size,
                      struct request *request);

/* Exactly `size` bytes, which must lie within the member. */
int shard_read(const struct open_shard *open, uint32_t member, void *bytes, size_t size,
               uint64_t offset, struct request *request);

/* Likewise for several members, in their order. Small neighbours cost one read between them. */
struct member_part {
    uint32_t member;
    void *bytes;
    size_t size;
    uint64_t offset;
};
int shard_read_parts(const struct open_shard *open, const struct member_part *parts, size_t count,
                     struct request *request);
/* Appends a whole member; -EFBIG if it has over `limit` bytes. */
int shard_read_all(const struct open_shard *open, uint32_t member, uint64_t limit,
                   struct buffer *out, struct request *request);
