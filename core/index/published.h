/*
 * Indexes in --index-dir, which is a directory or a URL. They go by a shard's name, size and ends,
 * and not by its time or place, so they serve every copy of it. Any thread may call.
 */
#pragma once

#include "index/cache.h"
#include "store/store.h"

struct published;

struct published *published_create(const char *directory, struct stores *stores,
                                   struct index_cache *cache);
void published_destroy(struct published *published);

/* Gives NULL, with a warning, if there is none that can be used. Fails for causes that may pass. */
int published_load(struct published *published, const struct index_key *key,
                   struct loaded_index **loaded, struct request *request);

/* `store` is the shard that `index` was made from. */
int published_save(struct published *published, const struct index_key *key,
                   const struct index *index, struct store *store, struct request *request);
