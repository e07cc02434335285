/* From a DATASET argument to splits and shards. Opening one indexes no shard. */
#pragma once

#include "dataset/split.h"

struct dataset {
    char *name;
    char *manifest;  /* absolute, or a URL; NULL if the shards were found without one */
    char *directory; /* absolute, or a URL: where the names of shards start from */
    char *config;    /* the one of its README.md that was read; or NULL */
    struct split *splits;
    size_t split_count;
    struct split *whole_splits; /* under a selection, those that `splits` were made from */
    size_t whole_split_count;
};

/*
 * `text` is a manifest, a directory, a shard or a pattern, with an optional #SPLIT. A directory
 * also takes #CONFIG/ or #CONFIG/SPLIT, where an empty CONFIG means to go by files' names alone. If
 * it is relative, it is taken from `base` (NULL: the working directory). `shard_dir` may be NULL.
 * Free the dataset after runtime_stop().
 */
int dataset_open(struct shard_pool *pool, const char *text, const char *base, const char *shard_dir,
                 struct dataset **dataset, struct request *request);

struct selection;

/* Likewise, with the splits that `selection` (may be NULL) makes. #SPLIT picks among those. */
int dataset_open_selected(struct shard_pool *pool, const char *text, const char *base,
                          const char *shard_dir, struct selection *selection,
                          struct dataset **dataset, struct request *request);
void dataset_free(struct dataset *dataset);

/* Or NULL. */
struct split *dataset_find_split(const struct dataset *dataset, const char *name);
