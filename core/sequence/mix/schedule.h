/*
 * Which source fills each position, and where the stream ends. A frontier walks ahead as far as
 * anyone has asked and leaves marks; positions behind it are replayed from the nearest mark.
 * Nobody holds the frontier while a shard is opened. Any thread may call.
 */
#pragma once

#include "sequence/mix/picker.h"
#include "sequence/mix/source.h"

struct schedule;

/* `plan`, `picker` and `sources` must outlive it. */
struct schedule *schedule_create(const struct mix_plan *plan, const struct picker *picker,
                                 struct source *sources);
void schedule_destroy(struct schedule *schedule);

/* -ENOENT if the stream has fewer than this many positions. */
int schedule_holds(struct schedule *schedule, uint64_t positions, struct request *request);
int schedule_length(struct schedule *schedule, uint64_t *length, struct request *request);

struct draw {
    size_t source;
    uint64_t taken; /* from that source, before this */
};

/* -ENOENT past the end. */
int schedule_draw(struct schedule *schedule, uint64_t position, struct draw *draw,
                  struct request *request);

/* What each source has given after `positions`, and the generator then. -ENOENT past the end. */
int schedule_state(struct schedule *schedule, uint64_t positions, uint64_t *taken,
                   struct generator *generator, struct request *request);
