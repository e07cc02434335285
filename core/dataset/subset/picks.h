/* Which of one shard's samples a selection keeps. Wherever it may be NULL, that stands for all. */
#pragma once

#include "base/util.h"

/* It never changes once it is made. */
struct picks {
    uint32_t count;
    uint32_t end;    /* no sample from here on is kept */
    bool has_gap;    /* the shard has lost samples, and nobody can tell which would be kept */
    bool is_excused; /* --exclude names its damage, so what it has lost is not missed */
    bool is_dropped; /* excused, and never to be opened */
    struct pick_block {
        uint64_t bits;
        uint32_t before;
    } blocks[];
};

/* Add samples in any order, and then finish. The caller frees it. */
struct picks *picks_create(uint32_t end);
void picks_add(struct picks *picks, uint32_t sample);
void picks_finish(struct picks *picks);

static inline bool picks_has(const struct picks *picks, uint64_t sample)
{
    return !picks || (sample < picks->end && picks->blocks[sample / 64].bits >> sample % 64 & 1);
}

static inline bool picks_are_none(const struct picks *picks)
{
    return picks && !picks->count;
}

static inline bool picks_excuse_damage(const struct picks *picks)
{
    return picks && picks->is_excused;
}

static inline bool picks_drop_shard(const struct picks *picks)
{
    return picks && picks->is_dropped;
}

/* How many kept samples come before this one. */
uint64_t picks_before(const struct picks *picks, uint64_t sample);

/* The sample that follows `before` kept ones. There must be one. */
uint64_t picks_at(const struct picks *picks, uint64_t before);

/* Checkpoints store it, so it may never change. */
uint64_t picks_hash(const struct picks *picks, uint64_t seed);
