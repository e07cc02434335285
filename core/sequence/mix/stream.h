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

    struct dataset **datasets; /* opened for it; by source, NULL where the split is borrowed */
};

/*
 * Makes the stream of a complete plan over `splits`, one a source. Takes the plan, and sets `*mix`
 * whatever the result.
 */
int mix_create(struct mix_plan *plan, struct split *const *splits, struct mix **mix,
               struct request *request);

/* Where a mix stands after some positions. */
struct mix_state {
    struct source_state *sources; /* the caller frees it, whatever the result */
    struct generator generator;
    uint64_t length; /* what is left of --length */
};

/* -ENOENT if the stream is shorter than `positions`. */
int mix_state(struct mix *mix, uint64_t positions, struct mix_state *state,
              struct request *request);

/* Starts the stream anew from its plan, after a change to the generator. */
void mix_restart(struct mix *mix);
