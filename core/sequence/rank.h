/* One rank's share of a sequence. All ranks of a world have the same length. */
#pragma once

#include "sequence/sequence.h"

enum { RANK_MAX_WORLD = 1000000 };

/* Its position N is position `number` + N * `world` of `whole`. */
struct rank {
    struct sequence sequence;
    struct sequence *whole;
    uint64_t number, world;
};

/* It needs no freeing, and `whole` must outlive it. */
struct rank rank_of(struct sequence *whole, uint64_t number, uint64_t world);

/* The end of a message about text that rank_parse() refuses. */
#define RANK_FORM                                                                           \
    "expected R-of-W, such as 3-of-8, with R from 0 to W - 1, W at most 1,000,000, and no " \
    "leading zeros"

/* Reads "3-of-8". */
bool rank_parse(const char *text, uint64_t *number, uint64_t *world);

/* Warns, once for each size, of a world that does not divide the lanes of `whole`. */
void rank_warn_if_wasteful(const struct sequence *whole, uint64_t world);
