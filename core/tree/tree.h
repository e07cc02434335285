/*
 * The tree that FUSE, `shardfs ls` and `shardfs cat` all show. It is made of views, each a table of
 * functions over places. An inode number is a view's number and a place in it, so nothing is kept
 * per file. Any thread may call, once the tree is set up.
 *
 * Only -ENOENT means "no such name". Any other fault reaches a reader as EIO, and the caller logs
 * the request's message.
 */
#pragma once

#include "shard/shard.h"

enum { PLACE_BITS = 42, NEXT_IMAGE_REACH = 64 };

#define DAMAGED_NAME "DAMAGED"

struct tree;
struct view;

struct node {
    struct view *view;
    uint64_t place; /* below 2^PLACE_BITS */
};

struct entry {
    struct node node;
    bool is_directory;
    bool is_bare; /* in a listing only: the size is costly, or the name is DAMAGED */
    uint64_t size;
    struct timespec mtime; /* zero: the time of the mount */
    size_t image_stem;     /* for a sample's image: how much of its name precedes the field */
};

/* Takes the entries of a directory. */
struct listing {
    /* `next` resumes the listing after this entry. Returns false when there is no more room. */
    bool (*add)(struct listing *listing, const char *name, const struct entry *entry,
                uint64_t next);
    bool wants_sizes; /* else any entry may be bare */
};

struct member_ref {
    struct shard *shard;
    uint32_t member;
};

/* `entry` arrives zeroed. A view is only asked about places that it handed out. */
struct view_ops {
    /* Never indexes for a directory. `entry->node` is set already. */
    int (*stat)(struct node node, struct entry *entry, struct request *request);
    int (*lookup)(struct node directory, const char *name, struct entry *entry,
                  struct request *request);

    /* `from` is 0 or an earlier `next`, which is below 2^62. Without "." and "..". */
    int (*list)(struct node directory, uint64_t from, struct listing *listing,
                struct request *request);

    /* Exactly `size` bytes, which lie within the file. */
    int (*read)(struct node file, void *bytes, size_t size, uint64_t offset,
                struct request *request);

    /* For views that wrap others: there may be views of samples below its directories. */
    bool leads_to_images;

    /* Views of samples only, for views that wrap them: the image whose name has this stem. */
    int (*lookup_image)(struct node directory, const char *stem, struct entry *entry,
                        struct request *request);

    /* Likewise: the member behind a file. */
    int (*member)(struct node file, struct member_ref *member, struct request *request);

    /* Likewise: the image that a reader in order takes after this one; -ENOENT if none is near. */
    int (*next_image)(struct node file, struct node *next, struct request *request);

    /*
     * Optional, to spare a copy: the whole file in memory, until cache_release(`*item`). `offset`
     * is where the reader stands.
     */
    int (*lend)(struct node file, const void **content, size_t *size, struct cache_item **item,
                uint64_t offset, struct request *request);
};

struct view {
    const struct view_ops *ops;
    struct tree *tree;
    void *owner;
    uint64_t argument;
    uint32_t number;
};

/* Setting up */

/* Its root is an empty folder. Destroy it after runtime_stop(). */
struct tree *tree_create(struct runtime *runtime, bool skip_bad_shards);
void tree_destroy(struct tree *tree);

/* Has `release(owned)` called when the tree is destroyed, and returns `owned`. Any thread. */
void *tree_own(struct tree *tree, void *owned, void (*release)(void *));

/* For views */

/* The one view with these three values, made if it is new. Fails only when the table is full. */
int tree_view(struct tree *tree, const struct view_ops *ops, void *owner, uint64_t argument,
              struct view **view, struct request *request);

/* Place 0 of such a view, while setting up, when the table cannot be full. */
struct node tree_top_of(struct tree *tree, const struct view_ops *ops, void *owner,
                        uint64_t argument);

/* Whether to hide damage: no DAMAGED entries. */
bool tree_skips_damage(const struct tree *tree);

static inline struct entry directory_entry(struct view *view, uint64_t place)
{
    return (struct entry){.node = {view, place}, .is_directory = true};
}

/* Ends a listing that lacks something, unless damage is hidden. Looking it up must give -EIO. */
void listing_add_damaged(struct tree *tree, struct listing *listing, uint64_t next);

/* Likewise, but never hidden. */
void listing_add_marker(struct listing *listing, uint64_t next);

/* Ends a listing that the request's fault cut short. The fault may pass, so nobody caches this. */
void listing_add_fault(struct listing *listing, uint64_t next, struct request *request);

/* Directories named by the numbers below `count`, at place 1 + N. Returns whether all fitted. */
bool listing_add_numbered(struct listing *listing, struct view *view, uint64_t from, uint64_t count,
                          int width);

/* The `stat` of a view that has only directories. */
int tree_stat_directory(struct node node, struct entry *entry, struct request *request);

/*
 * The content of a small generated file, from a bounded cache or else from `generate`, which must
 * give the same bytes each time. The item's value is a `struct buffer`; cache_release() it.
 */
typedef int generate_fn(struct node file, struct buffer *out, struct request *request);
int tree_generated(struct node file, generate_fn *generate, struct cache_item **item,
                   struct request *request);

/* A `stat` and a `read` for such a file. */
int tree_generated_stat(struct node file, generate_fn *generate, struct entry *entry,
                        struct request *request);
int tree_generated_read(struct node file, generate_fn *generate, void *bytes, size_t size,
                        uint64_t offset, struct request *request);

/* For callers */

struct node tree_root(const struct tree *tree);
struct timespec tree_mount_time(const struct tree *tree);

/* The root is inode 1. A marker, which has no view, gets a number that nothing else has. */
uint64_t node_inode(struct node node);
struct node tree_node(const struct tree *tree, uint64_t inode);

int tree_stat(struct node node, struct entry *entry, struct request *request);
int tree_lookup(struct node directory, const char *name, struct entry *entry,
                struct request *request);
int tree_list(struct node directory, uint64_t from, struct listing *listing,
              struct request *request);

/* Reads up to `*size` bytes and sets it to how many; fewer only at the end of the file. */
int tree_read(struct node file, void *bytes, size_t *size, uint64_t offset,
              struct request *request);

/* Follows a path from the root. */
int tree_resolve(const struct tree *tree, const char *path, struct entry *entry,
                 struct request *request);
