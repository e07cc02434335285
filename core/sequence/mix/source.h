/*
 * One source of a mix: its samples from the cursor to the end, and then from its start again and
 * again. Shards are counted as they are needed, with no lock. Any thread may call.
 */
#pragma once

#include "dataset/split.h"
#include "sequence/mix/plan.h"

struct source {
    size_t number;
    struct split *split;
    char *name; /* an absolute DATASET with no secrets in it */
    struct mix_cursor cursor;
    struct numbering first; /* of the first pass: from the cursor's shard on */
    struct numbering again; /* of each later pass */
};

/* Opens no shard. Fails for what the manifest shows to be wrong; call source_free() even then. */
int source_init(struct source *source, size_t number, struct split *split, struct mix_cursor cursor,
                struct error *error);
void source_free(struct source *source);

/* `dataset` without the user, password and query of any URL in it. The caller frees it. */
char *source_public_name(const char *dataset, const char *split_name);

/* Counts until more than `taken` samples are known to follow the cursor, or no more can be. */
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
