/*
 * The files of conv/, in a bounded cache: from the activation store if it has them, else computed.
 * An image has one result for a layer, by whichever path it is reached. Any thread may call.
 */
#pragma once

#include "conv/layer.h"
#include "shard/shard.h"

struct results {
    struct cache *cache;
    struct layer_list layers;
    char *store;                               /* absolute; may be NULL */
    atomic_uint_fast64_t from_store, computed; /* files so far */
};

struct result_key {
    struct shard *shard;
    uint32_t member;
    const struct layer *layer; /* one of `layers` */
    enum tensor_kind kind;
};

/* Takes the layers. Free it after runtime_stop(). */
struct results *results_create(struct runtime *runtime, struct layer_list *layers,
                               const char *store);
void results_free(void *results);

/* The item's value is the whole .npy file; cache_release() it. */
int results_get(struct results *results, const struct result_key *key, struct cache_item **item,
                struct request *request);

/* Whether it is in memory or on its way. */
bool results_has(struct results *results, const struct result_key *key);
