/*
 * What only all the lanes of a mix together can tell: where the stream ends under its stop rule,
 * and every lane's counts for a checkpoint. Both go through all draws up to the position that is
 * asked about, a few nanoseconds each, and go on from there the next time. Any thread may call.
 */
#pragma once

#include "sequence/mix/picker.h"
#include "sequence/mix/source.h"

struct census;

/* The sources must be counted to their ends. All that it is given must outlive it. */
struct census *census_create(const struct mix_plan *plan, const struct picker *picker,
                             const struct source *sources);
void census_destroy(struct census *census);

/* -ENOENT if the stream has fewer than this many positions. */
int census_holds(struct census *census, uint64_t positions, struct request *request);
int census_length(struct census *census, uint64_t *length, struct request *request);

/* How first_exhausted has ended the stream. */
struct exhaustion {
    size_t source;
    uint64_t available; /* what was left of its first pass at position 0 */
    uint64_t unread;    /* what the other lanes still have of that */
};

/* False if no source has ended it so far. */
bool census_exhaustion(const struct census *census, struct exhaustion *exhaustion);

/* Sets counts[source * lanes + lane] to the draws among the first `positions`, which must exist. */
int census_counts(struct census *census, uint64_t positions, uint64_t *counts,
                  struct request *request);
