/* Which files each class directory of a split holds, and their names. Immutable once built. */
#pragma once

#include "dataset/split.h"

/* A sample that has an image and a label. */
struct class_file {
    uint64_t name_hash;
    uint32_t shard;
    uint32_t sample : 31;
    uint32_t numbered : 1; /* its name would collide, so it carries the sample's number */
};

struct class_table {
    struct split *split;
    struct strings names; /* of the directories, sorted, which is the order loaders number them */
    struct strings meanings; /* of each: the name that its label has or is, or else the number */
    size_t *starts;          /* class c holds files[starts[c]] up to files[starts[c + 1]] */
    struct class_file *files;
};

#define NO_CLASS UINT32_MAX

/* Says which directory a label belongs in; NO_CLASS if it is no label. Any thread. */
typedef int class_of_fn(void *context, struct label label, uint32_t *class_id, struct error *error);

/*
 * Fills in `starts` and `files`, given the rest and a split whose samples are all numbered.
 */
int class_table_fill(struct class_table *table, const char *label_source, class_of_fn *class_of,
                     void *context, struct request *request);
void class_table_free(void *table);

/* The file's name up to its last dot; `index` is its shard's. */
void class_file_stem(const struct class_table *table, const struct class_file *file,
                     const struct index *index, char stem[NAME_MAX + 1]);

/* The only file of the class that can have this stem, or NULL. Check it with class_file_stem(). */
const struct class_file *class_table_find(const struct class_table *table, size_t class_id,
                                          const char *stem);
