/* A split's samples sorted into classes. Built on first use, by indexing the split. */
#pragma once

#include "dataset/dataset.h"

struct classes;

struct class_settings {
    const char *label;   /* a field, or json:KEY; NULL: the manifest's choice, else cls */
    const char *classes; /* a number, or a file of names; may be NULL */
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

/* A sample that has an image and a label. */
struct class_file {
    uint32_t name_hash;
    uint32_t shard;
    uint32_t sample : 31;
    uint32_t numbered : 1; /* its name would collide, so it carries the sample's number */
};

/* Immutable once built. */
struct class_table {
    struct split *split;
    struct strings names; /* of the directories, sorted, which is the order loaders number them */
    size_t *starts;       /* class c holds files[starts[c]] up to files[starts[c + 1]] */
    struct class_file *files;
};

/* -EIO if the split is damaged, unless bad shards are skipped. */
int classes_table(struct classes *classes, struct split *split, const struct class_table **table,
                  struct request *request);

/* The file's name up to its last dot; `index` is its shard's. */
void class_file_stem(const struct class_table *table, const struct class_file *file,
                     const struct index *index, char stem[NAME_MAX + 1]);

/* Within a class, files are sorted by this hash of their stems without the sample number. */
uint32_t class_name_hash(const char *stem, size_t length);
