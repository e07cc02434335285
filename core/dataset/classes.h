/* A split's samples sorted into classes. Built on first use, by indexing the split. */
#pragma once

#include "dataset/class_table.h"
#include "dataset/dataset.h"

struct classes;

struct class_settings {
    const char *label;   /* as for shard_open_labels(); NULL: the manifest's choice, else cls */
    const char *classes; /* a number, or a file of names; may be NULL */
    bool shows_names;    /* in the directories of numbered classes */
};

/* Opens no shard. Destroy it after runtime_stop(). */
int classes_create(struct dataset *dataset, const struct class_settings *settings,
                   struct classes **classes, struct error *error);
void classes_destroy(struct classes *classes);

/* What to give shard_open_labels() for this split. */
const char *classes_label_source(const struct classes *classes, const struct split *split);

/* From --classes; 0 if it was not given. */
size_t classes_declared_count(const struct classes *classes);

/* The names from --classes FILE, in its order; NULL if there are none. */
const struct strings *classes_declared_names(const struct classes *classes);

/*
 * The table lives as long as `classes`. -EIO if the split is damaged, unless bad shards are
 * skipped.
 */
int classes_table(struct classes *classes, struct split *split, const struct class_table **table,
                  struct request *request);
