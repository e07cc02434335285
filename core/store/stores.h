/* The inside of `struct stores`, for the kinds of store. */
#pragma once

#include "store/store.h"

struct stores {
    struct runtime *runtime;
    struct block_cache *blocks;
    struct http_client *http;
    struct remotes *remotes;
    struct decoder_pool *decoders;
    atomic_uint_fast64_t bytes_decompressed;
};
