/* All that fixes a stream but the data: what a resume file and the options say between them. */
#pragma once

#include "sequence/mix/generator.h"

enum { MIX_MAX_SOURCES = 10000 };

/* How many shards one request indexes side by side. They mostly wait for a disk or a server. */
enum { MIX_OPENING_THREADS = 8 };

#define MIX_NO_LENGTH UINT64_MAX

enum mix_stop {
    STOP_FIRST_EXHAUSTED,
    STOP_ALL_EXHAUSTED,
    STOP_WITHOUT_REPLACEMENT,
    STOP_NEVER,
};

/* The next sample to read. (k, the length of k) and (k + 1, 0) are one place. */
struct mix_cursor {
    uint64_t shard, example;
    uint64_t ahead; /* samples past that place, maybe in later shards: Hugging Face saves these */
};

struct plan_source {
    struct mix_cursor cursor;
    char *cursor_type; /* as given, to be written back; may be NULL */
    double weight;
    bool exhausted; /* it has run out before */

    /* From a checkpoint of ours; else NULL and 0. */
    char *dataset, *shard_dir;
    uint64_t shard_count;

    struct dataset *opened; /* for this source alone, and freed with the plan; or NULL */
};

/* Starts zeroed but for `length`: see plan_init(). */
struct mix_plan {
    struct plan_source *sources;
    size_t source_count;
    struct generator generator;
    enum mix_stop stop;
    uint64_t length; /* at most this many positions, or MIX_NO_LENGTH */
    uint64_t replay; /* positions that were read after this state was taken */
    bool has_weights, has_generator;
};

void plan_init(struct mix_plan *plan);

/* Gives a plan with no sources that many, each at its start. */
void plan_add_sources(struct mix_plan *plan, size_t count);
void plan_free(struct mix_plan *plan);

/* Summed from left to right, as the order depends on it. */
double plan_total_weight(const struct mix_plan *plan);

const char *plan_stop_name(enum mix_stop stop);
bool plan_stop_from_name(const char *name, enum mix_stop *stop);
#define PLAN_STOP_NAMES "first_exhausted, all_exhausted, all_exhausted_without_replacement or never"
