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
    bool has_floats; /* such as 3.0 or nan, which count as names if any label is one */
};

/* Returns whether the label is new. */
bool label_set_add(struct label_set *set, struct label label);
bool label_set_has_all(const struct label_set *set, const struct label_set *others);

/* The label's position in `labels`, or NULL. */
const uint32_t *label_set_find(const struct label_set *set, struct label label);

/* Adds the labels of a split whose shards are summarized. */
int label_set_add_split(struct label_set *set, struct split *split, const char *label_source,
                        struct request *request);

void label_set_free(struct label_set *set);

/* A name that any directory can hold and no loader hides. The caller frees it. */
char *label_directory_name(const char *label);

/* Likewise, such as "0466-bullet_train". These sort by their numbers. */
char *label_numbered_directory_name(size_t number, int width, const char *name);
