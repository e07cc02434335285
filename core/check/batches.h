/* The deep check shares its work out in batches, so that one large shard keeps all cores busy. */
#pragma once

#include "check/state.h"

struct batch {
    struct check *check;
    size_t number; /* in the whole check */
    uint32_t shard;
    uint32_t first, end; /* these count kept samples */
};

/* Numbers the batches, and returns how many there are. A shard that is a repeat has none. */
size_t batches_number(struct check *check);
struct batch batch_at(struct check *check, size_t number);

enum { LONGEST_TEXT = 64 << 20, ROWS_READ_AT_ONCE = 512 };

/* Reads a batch's rows in order, many at once where that is cheaper. Set the first two fields. */
struct row_reader {
    const struct batch *batch;
    const struct open_shard *open;
    struct buffer bytes;
    struct member_part rows[ROWS_READ_AT_ONCE];
    uint32_t first, count;
};

/* The row lasts until the next call. Its `bytes` are NULL if it is longer than LONGEST_TEXT. */
int row_reader_get(struct row_reader *reader, uint32_t kept, const struct member_part **row,
                   struct request *request);
void row_reader_free(struct row_reader *reader);
