#include "sequence/permutation.h"

#include <assert.h>

/* A Feistel network over fewer bits than this is far from uniform, however many rounds it has. */
enum { LEAST_BITS = 8, ROUNDS = 12 };

#define GOLDEN_STEP UINT64_C(0x9e3779b97f4a7c15)

/* The output function of SplitMix64. */
static inline uint64_t scramble(uint64_t word)
{
    word = (word ^ word >> 30) * 0xbf58476d1ce4e5b9;
    word = (word ^ word >> 27) * 0x94d049bb133111eb;
    return word ^ word >> 31;
}

uint64_t permutation_key(const uint64_t *words, size_t count)
{
    uint64_t key = 0;
    for (size_t i = 0; i < count; i++)
        key = scramble((key ^ words[i]) + GOLDEN_STEP);
    return key;
}

/* The two halves take turns to change each other, so they need not have one width. */
static uint64_t feistel(uint64_t key, unsigned bits, uint64_t value)
{
    unsigned low_bits = bits / 2;
    uint64_t low_mask = (UINT64_C(1) << low_bits) - 1;
    uint64_t high_mask = (UINT64_C(1) << (bits - low_bits)) - 1;
    uint64_t low = value & low_mask, high = value >> low_bits;
    for (uint64_t round = 1; round <= ROUNDS; round += 2) {
        high = (high + scramble((key + round * GOLDEN_STEP) ^ low)) & high_mask;
        low = (low + scramble((key + (round + 1) * GOLDEN_STEP) ^ high)) & low_mask;
    }
    return high << low_bits | low;
}

uint64_t permutation_at(uint64_t key, uint64_t count, uint64_t index)
{
    assert(index < count);
    if (count == 1)
        return 0;
    unsigned bits = (unsigned)max_u64(64 - (unsigned)__builtin_clzll(count - 1), LEAST_BITS);
    /* The cycle through `index` must come back below `count`, at the latest to `index` itself. */
    do
        index = feistel(key, bits, index);
    while (index >= count);
    return index;
}
