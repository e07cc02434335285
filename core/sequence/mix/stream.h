/* The inside of a mix, for the files of this folder and their tests. */
#pragma once

#include "sequence/mix/mix.h"
#include "sequence/mix/schedule.h"

struct mix {
    struct sequence sequence;
    struct mix_plan plan;
    struct source *sources;
    struct picker picker;
    struct schedule *schedule;
};

/*
 * Makes the stream of a complete plan over `splits`, one a source. Takes the plan, and sets `*mix`
 * whatever the result.
 */
int mix_create(struct mix_plan *plan, struct split *const *splits, struct mix **mix,
               struct request *request);

/* Where a mix stands after some positions. */
struct mix_state {
    struct source_state *sources;
    struct generator generator;
    uint64_t length; /* what is left of --length */
};

static inline void mix_state_free(struct mix_state *state)
{
    free(state->sources);
}

/* -ENOENT if the stream is shorter than `positions`. Free the state whatever the result. */
int mix_state(struct mix *mix, uint64_t positions, struct mix_state *state,
              struct request *request);

/* Starts the stream anew from its plan, after a change to the generator. */
void mix_restart(struct mix *mix);
