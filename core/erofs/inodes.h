/* Writes the inodes of an image. A member has one, in however many views it shows. */
#pragma once

#include "erofs/image.h"
#include "erofs/layout.h"
#include "erofs/output.h"

struct inodes {
    const struct image_plan *plan;
    struct output_file *out;
    uint64_t first; /* where inode 0 would lie */
    uint64_t count;
    struct shard_inodes *shards; /* as in the plan's devices */
};

/* They will lie from the output's next block on. Free them whatever the result. */
int inodes_start(struct inodes *inodes, const struct image_plan *plan, struct output_file *out,
                 struct request *request);
void inodes_free(struct inodes *inodes);

/* What of a file the kernel can read from a device. The rest is copied into the image. */
struct file_source {
    uint16_t device; /* 0 if nothing */
    bool lacks_last_block;
    uint64_t start;
    _Atomic uint32_t *number; /* of a member's inode, 0 until that is written; NULL if no member */
};

/* Any thread may call this. The others need the output's lock. */
int inodes_find_source(const struct inodes *inodes, const struct entry *entry,
                       struct file_source *source, struct request *request);

/* Gives the number of a file's inode, which it writes unless it has already. */
int inodes_add_file(struct inodes *inodes, const struct entry *entry, struct file_source source,
                    uint32_t *number, struct request *request);

/* Keeps room for a directory's inode, which is filled in when its blocks have been written. */
uint32_t inodes_add_directory(struct inodes *inodes);
void inodes_fill_directory(struct inodes *inodes, uint32_t number, struct range blocks);

/* The first inode to be added, which is the top directory. The image's attribute is its own. */
enum { TOP_INODE = 1 };
