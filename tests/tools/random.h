/* Seeded numbers for the test tools. */
#pragma once

#include <stdint.h>

static inline uint64_t random_below(uint64_t *state, uint64_t limit)
{
    *state = *state * 6364136223846793005 + 1442695040888963407;
    return (*state >> 24) % limit;
}
