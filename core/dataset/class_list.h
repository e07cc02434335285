/* The file of --classes: a name on each line, or a table of numbers and names. */
#pragma once

#include "dataset/class_names.h"

/* Starts zeroed. */
struct class_list {
    struct strings names; /* by number; "" for one that a table skips */
    struct label_set set; /* in the same order; "" there for a name that came before */
};

void class_list_add(struct class_list *list, const char *name);
void class_list_free(struct class_list *list);

/*
 * What looks like a header or a row of cells may be a name. So if `list` is not simply the lines
 * that are not blank, those go in `lines`, for labels that fit only them.
 */
int class_list_load(const char *path, struct class_list *list, struct class_list *lines,
                    struct error *error);
