/* Index files under <cache>/indexes, which any number of programs may share. Any thread. */
#pragma once

#include "base/runtime.h"
#include "base/safe_map.h"
#include "index/index.h"

#define INDEX_CACHE_DIR "indexes"

struct index_cache;

/* Says which index: a shard's own, or that of its labels from one source. */
struct index_key {
    const char *shard_location;
    const struct shard_identity *identity;
    const char *label_source; /* NULL for the shard's own */
};

struct loaded_index {
    struct index index;
    struct index_cache *cache;
    void *bytes;
    size_t size;
    struct safe_map *map; /* NULL if the bytes are on the heap */
};

struct index_cache *index_cache_create(const struct runtime *runtime);
void index_cache_destroy(struct index_cache *cache);

bool index_cache_owns_name(const char *name);

/* NULL if there is none, or it is damaged. */
struct loaded_index *index_cache_load(struct index_cache *cache, const struct index_key *key);

/* Takes the bytes of a new index, and stores them if it can and `key` is not NULL. */
int index_cache_adopt(struct index_cache *cache, const struct index_key *key, struct buffer *bytes,
                      struct loaded_index **loaded, struct error *error);

/* Likewise for bytes from elsewhere, which stay in memory. Fails if they are no sound index. */
int index_cache_hold(struct index_cache *cache, struct buffer *bytes, struct loaded_index **loaded,
                     struct error *error);
void loaded_index_free(void *loaded);

/* Unless `same_copy`, the shard's time or ETag may differ. */
bool index_fits_key(const struct index *index, const struct index_key *key, bool same_copy);
