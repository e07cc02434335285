#include "dataset/subset/picks.h"

#include <assert.h>
#include <xxhash.h>

static size_t block_count(uint32_t end)
{
    return divide_up(end, 64);
}

struct picks *picks_create(uint32_t end)
{
    struct picks *picks = xcalloc(1, sizeof *picks + block_count(end) * sizeof *picks->blocks);
    picks->end = end;
    return picks;
}

void picks_add(struct picks *picks, uint32_t sample)
{
    picks->blocks[sample / 64].bits |= UINT64_C(1) << sample % 64;
}

void picks_finish(struct picks *picks)
{
    for (size_t i = 0; i < block_count(picks->end); i++) {
        picks->blocks[i].before = picks->count;
        picks->count += (uint32_t)__builtin_popcountll(picks->blocks[i].bits);
    }
}

uint64_t picks_before(const struct picks *picks, uint64_t sample)
{
    if (!picks)
        return sample;
    if (sample >= picks->end)
        return picks->count;
    const struct pick_block *block = &picks->blocks[sample / 64];
    uint64_t lower = block->bits & ((UINT64_C(1) << sample % 64) - 1);
    return block->before + (uint64_t)__builtin_popcountll(lower);
}

uint64_t picks_at(const struct picks *picks, uint64_t before)
{
    if (!picks)
        return before;
    assert(before < picks->count);
    size_t block = SEARCH(i, block_count(picks->end), picks->blocks[i].before <= before) - 1;
    uint64_t bits = picks->blocks[block].bits;
    for (uint64_t passed = picks->blocks[block].before; passed < before; passed++)
        bits &= bits - 1;
    return block * 64 + (uint64_t)__builtin_ctzll(bits);
}

uint64_t picks_hash(const struct picks *picks, uint64_t seed)
{
    for (size_t i = 0; i < block_count(picks->end); i++)
        seed = XXH3_64bits_withSeed(&picks->blocks[i].bits, sizeof(uint64_t), seed);
    return seed;
}
