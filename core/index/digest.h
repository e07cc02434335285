/* A hash of a shard's stored bytes, which an index has if making it took reading them all. */
#pragma once

#include "index/index.h"
#include "store/codec/seek_table.h"
#include "store/store.h"

/* Of the first `bytes` of a file. Zeroed, it is of nothing. */
struct digest {
    uint64_t hash, bytes;
};

/* `size` must be a multiple of SEEK_PIECE_BYTES, except at the end of the file. */
void digest_add(struct digest *digest, const void *bytes, size_t size);

/* Zeroed if the index has none. */
struct digest digest_of_index(const struct index *index);

/* Reads `file` to tell. */
int digest_matches(struct digest expected, struct store *file, bool *matches,
                   struct request *request);

/* Reads the first `bytes` of `file`. */
int digest_of_file(struct store *file, uint64_t bytes, struct digest *digest,
                   struct request *request);
