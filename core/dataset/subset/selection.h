/*
 * Which samples a dataset keeps, and in which splits: all that --include, --exclude,
 * --keep-classes, --fraction, --holdout and --split-by say. docs/subsets.md defines them.
 */
#pragma once

#include "dataset/dataset.h"

/*
 * Each of `options` is NAME=VALUE. Besides those above, "label" and "classes" are understood.
 * `*selection` is NULL if they select nothing. Opens no shard. It must outlive the datasets.
 */
int selection_create(const struct strings *options, struct selection **selection,
                     struct error *error);
void selection_free(struct selection *selection);

/* Options that make the same selection from any directory. */
const struct strings *selection_options(const struct selection *selection);

/* The --label by which it keeps classes, or NULL. */
const char *selection_label(const struct selection *selection);

/* Call it once, when the pool has prepared that label. `selection` may be NULL. */
void selection_note_labels(struct selection *selection, const struct shard_pool *pool);

/* Such options as a command line. The caller frees it. */
char *selection_describe(const struct strings *options);

/* Equal for selections that say the same, wherever their files are. Checkpoints store it. */
uint64_t selection_digest(const struct selection *selection);

/* Which split to read so that `wanted` can be made from it; NULL for all. */
const char *selection_home_of(const struct selection *selection, const char *wanted);

/*
 * Gives the dataset the splits that the selection makes of its own. Only --split-by opens shards,
 * and --keep-classes a table that may name its classes. Apply it to every dataset before any sample
 * is asked for.
 */
int selection_apply(struct selection *selection, struct dataset *dataset, const char *wanted,
                    struct request *request);
