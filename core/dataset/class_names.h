/* The labels that occur in a split or a list, and the directories that stand for them. */
#pragma once

#include "base/name_map.h"
#include "dataset/split.h"

/* Labels as text; a number is spelled without padding. Starts zeroed. */
struct label_set {
    struct name_map positions;
    struct strings labels;
    uint32_t number_limit; /* above every label that is a number */
    bool has_names;
};

/* The label's position in `labels`, or NULL. */
const uint32_t *label_set_find(const struct label_set *set, struct label label);

/* Adds the labels of a split whose shards are summarized. */
int label_set_add_split(struct label_set *set, struct split *split, const char *label_source,
                        struct request *request);

/* Reads --classes FILE: `names` as written, and `set` in the same order. */
int label_set_load(struct label_set *set, struct strings *names, const char *path,
                   struct error *error);
void label_set_free(struct label_set *set);

/* A name that any directory can hold and no loader hides. The caller frees it. */
char *label_directory_name(const char *label);
