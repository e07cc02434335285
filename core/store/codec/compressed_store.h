/* The content of a compressed store, as a store: gzip, zstd, xz or bzip2, known by its first bytes.
 */
#pragma once

#include "store/store.h"

struct packed_survey {
    struct buffer table; /* for packed_store_open(); empty if the store is not compressed */
    char damage[256];    /* why the content ends where it does; "" if it is whole */
};

/*
 * Goes through `packed` once, and leaves its content in the block cache. Damage is no failure: the
 * content then ends with the last byte that can be trusted. -EFBIG is for a decompression bomb,
 * which `damage` describes. Free `table` whatever the result.
 */
int packed_scan(struct stores *stores, struct store *packed, struct packed_survey *survey,
                struct request *request);

/* `packed` and `table`, which is 8-aligned, must outlive the new store. */
int packed_store_open(struct stores *stores, struct store *packed, const void *table, size_t size,
                      struct store **store, struct error *error);
