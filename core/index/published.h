/*
 * Indexes in --index-dir, which is a directory or a URL. They go by a shard's name, size and ends,
 * and not by its time or place, so they serve every copy of it. Any thread may call.
 */
#pragma once

#include "index/cache.h"
#include "index/writer.h"
#include "store/store.h"

struct published;

struct published *published_create(const char *directory, struct stores *stores,
                                   struct index_memory *memory);
void published_destroy(struct published *published);

/* Leaves `loaded` alone, and warns, if none can be used. Fails for causes that may pass. */
int published_load(struct published *published, const struct index_key *key,
                   struct loaded_index **loaded, struct request *request);

/* Likewise with no warning. If none can be used, the request's message says why. */
int published_find(struct published *published, const struct index_key *key,
                   struct loaded_index **loaded, struct request *request);

int published_save(struct published *published, const struct index_key *key,
                   struct index_writer *writer, struct request *request);
