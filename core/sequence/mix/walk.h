/* The draws of a mix, one after another: its hot loops. */
#pragma once

#include "sequence/mix/picker.h"

#define NO_SOURCE SIZE_MAX
#define NO_WATCH UINT64_MAX

struct tally {
    uint64_t taken;
    uint64_t watch; /* the walk pauses when `taken` comes to this */
    uint64_t gives; /* samples a draw: 1, or 0 once its draws are spent for nothing */
};

struct walk {
    struct generator generator;
    uint64_t position, draws;
    struct tally *tallies; /* one a source */
    size_t last;           /* the source of the last draw */
};

/* Goes on to position `until`, for at most `max_draws`. True if it paused at `last`'s watch. */
bool walk_run(struct walk *walk, const struct picker *picker, uint64_t until, uint64_t max_draws);

/* How many of the generator's next `draws` pick `source`. */
uint64_t walk_count(struct generator generator, const struct picker *picker, size_t source,
                    uint64_t draws);
