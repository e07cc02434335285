/* What the files of this folder know of a shard. */
#pragma once

#include "shard/shard.h"

enum shard_format { SHARD_TAR, SHARD_JSONL, SHARD_PARQUET };

struct shard {
    struct shard_pool *pool;
    char *location; /* absolute, or a URL that may hold secrets */
    char *name;     /* the location, fit for messages */
    enum shard_format format;
    uint64_t promised; /* samples, by the manifest; or COUNT_UNKNOWN */
    uint64_t serial;   /* its key in caches */
    uint64_t layout;   /* a hash of its first index, if indexes are published */
    uint64_t stamp;    /* of its store when it was identified */
    bool is_costly;    /* see location_is_costly() */
    bool identified;   /* `summary.identity` is set; only loads, which take turns, look */
    atomic_bool known; /* `summary` is set, for good */
    struct shard_identity identity;
    struct shard_summary summary;
};
