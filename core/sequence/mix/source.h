/*
 * One source of a mix: its samples from the cursor to the end, and then from its start again and
 * again. Shards are counted as they are needed, with no lock. Any thread may call.
 */
#pragma once

#include "dataset/split.h"
#include "sequence/mix/plan.h"

/* The samples from one shard on, numbered as far as they have been counted. */
struct lap {
    size_t first_shard, shard_count;
    _Atomic uint64_t *starts; /* set up to and including `counted` */
    atomic_size_t counted;
    atomic_size_t broken_at; /* damage hides the numbers of all shards from this one on */
};

struct source {
    size_t number;
    struct split *split;
    char *name; /* an absolute DATASET with no secrets in it */
    struct mix_cursor cursor;
    struct lap first, again;
};

/* Opens no shard. Fails for what the manifest shows to be wrong; call source_free() even then. */
int source_init(struct source *source, size_t number, struct split *split, struct mix_cursor cursor,
                struct error *error);
void source_free(struct source *source);

/* `dataset` without the user, password and query of any URL in it. The caller frees it. */
char *source_public_name(const char *dataset, const char *split_name);

bool source_has_rows(const struct source *source);

/* Whether the samples from the cursor on are counted to the end. */
bool source_is_counted(const struct source *source);

/* What is known to lie between the cursor and the end. */
struct supply {
    uint64_t samples;
    enum { SUPPLY_GOES_ON, SUPPLY_ENDS, SUPPLY_BROKEN } then;
};

/* Counts until more than `taken` samples are known, or no more can be. */
int source_supply(struct source *source, uint64_t taken, struct supply *supply,
                  struct request *request);

/* Likewise, and -EIO if damage hides whether there is another. */
int source_supply_or_fail(struct source *source, uint64_t taken, struct supply *supply,
                          struct request *request);

/* The sample that follows `taken` others. */
int source_locate(struct source *source, uint64_t taken, struct mix_cursor *place,
                  struct request *request);

/* Where the source stands after `taken` samples. */
struct source_state {
    struct mix_cursor cursor;
    bool has_run_out; /* now or earlier */
    bool is_at_end;
};
int source_state(struct source *source, uint64_t taken, struct source_state *state,
                 struct request *request);

/* All its samples, from its first shard. */
int source_length(struct source *source, uint64_t *length, struct request *request);
