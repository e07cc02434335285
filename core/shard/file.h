/* A shard's file as a store that holds no descriptor: each read borrows one. Any thread. */
#pragma once

#include "shard/state.h"

/* Sets the shard's identity and time, on first use. -ENOENT if it was never there. */
int shard_file_identify(struct shard *shard, struct request *request);

/* It needs no closing. */
struct shard_file {
    struct store store;
    struct shard *shard;
};

/* The shard must be identified. A server is asked for large pieces if the caller `scans`. */
struct shard_file shard_file_of(struct shard *shard, bool scans);
