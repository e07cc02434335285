/*
 * A split's shards as if they were extracted into one directory. It keeps no file's name, only
 * what finds the file in its shard's index. It never changes once built, so any thread may call.
 */
#pragma once

#include "base/name_map.h"
#include "dataset/split.h"

#define NO_DIRECTORY UINT32_MAX

/* One shard's directory, by the shard's position and its index's number. */
struct merged_part {
    uint32_t shard, directory;
};

struct merged_directory {
    char *name;
    uint32_t *children;
    struct merged_part *parts; /* in the order of their shards */
    size_t child_count, child_capacity, part_count, part_capacity;
};

struct merged_file {
    uint32_t shard, member;
};

struct merged {
    struct split *split;
    struct merged_directory *directories; /* the top is the first */
    size_t directory_count, directory_capacity;
    struct name_map children; /* in the scope of their parent */
    uint64_t *firsts;         /* numbers all members straight through, shard by shard */
    size_t first_short;       /* the first shard that lacks samples; or SIZE_MAX */

    /* The rest is for merged.c alone. */
    struct merged_shard *shards;
    struct merged_slot *slots;
    uint64_t slot_count;
    uint8_t *marks;
};

/* Indexes the whole split. Call merged_free() whatever the result. */
int merged_build(struct split *split, struct merged **merged, struct request *request);
void merged_free(void *merged);

/* Or NO_DIRECTORY. */
uint32_t merged_child(const struct merged *merged, uint32_t directory, const char *name);

/* -ENOENT if the directory has no such file. Otherwise this opens its shard, for the caller. */
int merged_find(const struct merged *merged, uint32_t directory, const char *name,
                struct merged_file *file, struct open_shard *open, struct request *request);

/* Names a member of that directory; `index` is its shard's. False if it is not shown. */
bool merged_name(const struct merged *merged, uint32_t directory, struct merged_file file,
                 const struct index *index, char name[NAME_MAX + 1]);
