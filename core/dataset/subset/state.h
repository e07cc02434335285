/* What the files of this folder share. */
#pragma once

#include "base/name_map.h"
#include "dataset/subset/sample_list.h"
#include "dataset/subset/selection.h"

#define HOLDOUT_HOME "train"

struct lists {
    struct sample_list *items;
    size_t count;
};

/* It takes the lots from the end of the one before it up to its own. */
struct holdout {
    char *name;
    double end;
};

struct kept_classes {
    char *file; /* NULL if all are kept */
    struct strings names;
    struct name_map numbers; /* new ones, by label */
    atomic_bool *is_met;
    uint64_t digest; /* of the numbers that --classes gives their names */
    bool has_names;  /* that --classes does not give numbers */
};

struct selection {
    struct strings options;
    uint64_t digest;
    struct lists include, exclude;
    struct kept_classes classes;
    char *label; /* or NULL */
    double fraction;
    struct holdout *holdouts;
    size_t holdout_count;
    bool splits_by_path;

    struct subset **subsets;
    size_t subset_count, subset_capacity;
    struct claims *claims;
    atomic_size_t unpicked; /* shards of all subsets */
};

struct subset_shard {
    struct shard *shard;
    const struct split *home; /* that lists it, as the dataset has it */
    _Atomic(struct picks *) picks;
};

struct subset {
    struct selection *selection;
    char *name;
    struct subset_shard *shards;
    size_t shard_count, shard_capacity;
    atomic_size_t picked;
    struct strings table_names; /* of its labels, by number, if --keep-classes needs them */
};

/* What to give shard_open_labels() for the shards of `home`. */
const char *selection_label_source(const struct selection *selection, const struct split *home);

void subset_free(struct subset *subset);

/* `classes` is the value of --classes, or NULL. */
int kept_classes_load(struct kept_classes *kept, const char *file, const char *classes,
                      struct error *error);
void kept_classes_free(struct kept_classes *kept);

/* The new number of a label of this subset, or NULL if it is not kept. */
const uint32_t *kept_classes_find(const struct subset *subset, struct label label);
void kept_classes_warn(const struct kept_classes *kept);

/* The holdout of that name, or NULL. */
const struct holdout *selection_find_holdout(const struct selection *selection, const char *name);
