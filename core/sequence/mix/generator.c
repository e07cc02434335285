#include "sequence/mix/generator.h"

enum { POOL_WORDS = 4 };

/* NumPy's SeedSequence hash, whose key changes with each use. */
struct seed_hash {
    uint32_t key, multiplier;
};

static uint32_t hash_word(struct seed_hash *hash, uint32_t word)
{
    word ^= hash->key;
    hash->key *= hash->multiplier;
    word *= hash->key;
    return word ^ word >> 16;
}

static void fill_pool(uint32_t pool[POOL_WORDS], uint128 seed)
{
    struct seed_hash hash = {0x43b0d7e5, 0x931e8875};
    for (int i = 0; i < POOL_WORDS; i++)
        pool[i] = hash_word(&hash, (uint32_t)(seed >> 32 * i));
    for (int from = 0; from < POOL_WORDS; from++) {
        for (int to = 0; to < POOL_WORDS; to++) {
            if (to == from)
                continue;
            uint32_t mixed = 0xca01f9dd * pool[to] - 0x4973f715 * hash_word(&hash, pool[from]);
            pool[to] = mixed ^ mixed >> 16;
        }
    }
}

static uint128 wide_from_pool(struct seed_hash *hash, const uint32_t pool[POOL_WORDS])
{
    static const int shifts[POOL_WORDS] = {64, 96, 0, 32};
    uint128 wide = 0;
    for (int i = 0; i < POOL_WORDS; i++)
        wide |= (uint128)hash_word(hash, pool[i]) << shifts[i];
    return wide;
}

struct generator generator_from_seed(uint128 seed)
{
    uint32_t pool[POOL_WORDS];
    fill_pool(pool, seed);
    struct seed_hash hash = {0x8b51f9dd, 0x58f38ded};
    uint128 start = wide_from_pool(&hash, pool);
    uint128 increment = wide_from_pool(&hash, pool) << 1 | 1;
    return (struct generator){.kind = GENERATOR_PCG64,
                              .state = (increment + start) * PCG64_MULTIPLIER + increment,
                              .increment = increment};
}

/* Two steps of a linear generator are one step of another, so square the step for each bit. */
static uint128 pcg64_after(uint128 state, uint128 increment, uint128 steps)
{
    for (uint128 multiplier = PCG64_MULTIPLIER; steps; steps >>= 1) {
        if (steps & 1)
            state = state * multiplier + increment;
        increment *= multiplier + 1;
        multiplier *= multiplier;
    }
    return state;
}

struct generator generator_skip(struct generator generator, uint64_t draws)
{
    if (generator.kind == GENERATOR_PCG64)
        generator.state = pcg64_after(generator.state, generator.increment, draws);
    else
        generator.state = (uint64_t)generator.state + draws * SPLITMIX64_STEP;
    generator.batch_offset = (generator.batch_offset + draws % GENERATOR_BATCH) % GENERATOR_BATCH;
    return generator;
}

uint128 generator_batch_state(const struct generator *generator)
{
    /* The period is 2^128, so a negative count goes back. */
    return pcg64_after(generator->state, generator->increment, -(uint128)generator->batch_offset);
}

const char *generator_name(enum generator_kind kind)
{
    return kind == GENERATOR_PCG64 ? "PCG64" : "SplitMix64";
}
