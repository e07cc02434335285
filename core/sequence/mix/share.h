/* One rank's part of a mix, as a sequence. All ranks of a world have the same length. */
#pragma once

#include "sequence/mix/mix.h"

enum { SHARE_MAX_WORLD = 1000000 };

/* Its position N is the mix's position `rank` + N * `world`. The whole mix is rank 0 of 1. */
struct share {
    struct sequence sequence;
    struct mix *mix;
    uint64_t rank, world;
};

void share_init(struct share *share, struct mix *mix, uint64_t rank, uint64_t world);

/* Both give -ENOENT past the end. */
int share_has_position(const struct share *share, uint64_t position, struct request *request);
int share_locate(const struct share *share, uint64_t position, struct mix_origin *origin,
                 struct request *request);

int share_length(const struct share *share, uint64_t *length, struct request *request);
