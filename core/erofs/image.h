/*
 * Writes a tree as an EROFS image, which holds names and says where in the shards each member
 * lies. Only what is not one run of a shard is copied into it.
 */
#pragma once

#include <sys/types.h>

#include "erofs/devices.h"
#include "tree/tree.h"

/* The extended attribute of the top directory, which holds the plan's report. */
#define IMAGE_ATTRIBUTE "shardfs"
enum { IMAGE_REPORT_BYTES = UINT16_MAX };

struct image_access {
    uid_t owner;
    gid_t group;
    mode_t mode_mask;
    bool is_private; /* only the owner may enter the top directory */
};

struct image_plan {
    struct tree *tree;
    const char *left_out; /* a name at the top */
    const struct devices *devices;
    struct image_access access;
    struct cache_key key;

    /* Appends at most IMAGE_REPORT_BYTES, once the whole tree has been seen. */
    void (*report)(const struct image_plan *plan, uint64_t inodes, struct buffer *out);
};

/* It appears whole or not at all, and a mount of an earlier file at `path` keeps that file. */
int image_write(const struct image_plan *plan, const char *path, struct request *request);

/* An image with no files, for trying the kernel. Sets errno. */
bool image_write_empty(int file, bool has_device);
