#include "erofs/image.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "erofs/cache.h"
#include "erofs/directory.h"
#include "erofs/inodes.h"

/* A directory that has its number, and has not been listed. */
struct pending {
    struct node node;
    uint32_t number, parent;
    char *path; /* for messages */
};

struct walk {
    struct listing listing;
    struct inodes inodes;
    struct image_directory directory;
    struct pending current, *pending;
    size_t count, capacity;
    int result; /* of the listing's latest entry */
    struct request *request;
};

static void end_walk(struct walk *walk)
{
    inodes_free(&walk->inodes);
    image_directory_free(&walk->directory);
    free(walk->current.path);
    while (walk->count)
        free(walk->pending[--walk->count].path);
    free(walk->pending);
}

static uint32_t add_pending(struct walk *walk, struct node node, char *path)
{
    uint32_t number = inodes_add_directory(&walk->inodes);
    walk->pending = grow_array(walk->pending, walk->count, &walk->capacity, sizeof *walk->pending);
    walk->pending[walk->count++] = (struct pending){node, number, walk->current.number, path};
    return number;
}

static int add_entry(struct walk *walk, const char *name, struct entry entry)
{
    struct request *request = walk->request;
    if (!entry.node.view && request->transient)
        return -EIO;
    if (!entry.node.view)
        return FAIL(&request->error, EIO, "it lacks something; give --skip-bad-shards");
    if (walk->current.number == TOP_INODE && strcmp(name, walk->inodes.plan->left_out) == 0)
        return 0;
    if (entry.is_bare)
        TRY(tree_stat(entry.node, &entry, request));
    uint32_t number;
    if (entry.is_directory)
        number = add_pending(walk, entry.node, xformat("%s%s/", walk->current.path, name));
    else
        TRY(inodes_add_file(&walk->inodes, &entry, &number, request));
    return image_directory_add(&walk->directory, name, number,
                               entry.is_directory ? TYPE_DIRECTORY : TYPE_FILE, &request->error);
}

static bool take_entry(struct listing *listing, const char *name, const struct entry *entry,
                       uint64_t next)
{
    (void)next;
    struct walk *walk = CONTAINER_OF(listing, struct walk, listing);
    if (walk->result == 0)
        walk->result = add_entry(walk, name, *entry);
    return walk->result == 0;
}

static int write_directory(struct walk *walk)
{
    const struct pending *current = &walk->current;
    struct error *error = &walk->request->error;
    TRY(image_directory_add(&walk->directory, ".", current->number, TYPE_DIRECTORY, error));
    TRY(image_directory_add(&walk->directory, "..", current->parent, TYPE_DIRECTORY, error));
    int result = tree_list(current->node, 0, &walk->listing, walk->request);
    TRY_PREFIXED(walk->result ? walk->result : result, error,
                 "%s: ", *current->path ? current->path : "/");
    struct range blocks;
    TRY(image_directory_write(&walk->directory, &blocks, error));
    inodes_fill_directory(&walk->inodes, current->number, blocks);
    return output_check(walk->inodes.out, error);
}

/* In the order of listings, so that a loader which walks a view reads the image forwards. */
static int write_tree(struct walk *walk)
{
    walk->current.number = TOP_INODE;
    add_pending(walk, tree_root(walk->inodes.plan->tree), xstrdup(""));
    while (walk->count) {
        free(walk->current.path);
        walk->current = walk->pending[--walk->count];
        size_t first = walk->count;
        TRY(write_directory(walk));
        for (size_t last = walk->count; first + 1 < last; first++) {
            struct pending swapped = walk->pending[first];
            walk->pending[first] = walk->pending[--last];
            walk->pending[last] = swapped;
        }
    }
    return 0;
}

static void write_start(struct output_file *out, const struct devices *devices)
{
    static const char unknown_yet[SUPERBLOCK_AT + sizeof(struct superblock)];
    output_append(out, unknown_yet, sizeof unknown_yet);
    for (size_t i = 0; i < devices->count; i++) {
        struct device_slot slot = {
            .block_count = (uint32_t)divide_up(devices->files[i].range.end, IMAGE_BLOCK_BYTES)};
        output_append(out, &slot, sizeof slot);
    }
}

/* Returns its block. */
static uint32_t write_report(const struct inodes *inodes)
{
    SCOPED(buffer_free) struct buffer report = {0};
    inodes->plan->report(inodes->plan, inodes->count, &report);
    assert(report.size <= IMAGE_REPORT_BYTES);
    uint64_t at = output_align(inodes->out, IMAGE_BLOCK_BYTES);
    struct attribute attribute = {sizeof IMAGE_ATTRIBUTE - 1, ATTRIBUTE_OF_USER,
                                  (uint16_t)report.size};
    output_append(inodes->out, &attribute, sizeof attribute);
    output_append(inodes->out, IMAGE_ATTRIBUTE, attribute.name_length);
    output_append(inodes->out, report.data, report.size);
    return (uint32_t)(at / IMAGE_BLOCK_BYTES);
}

static void write_end(const struct inodes *inodes)
{
    const struct image_plan *plan = inodes->plan;
    struct superblock superblock = {
        .magic = EROFS_MAGIC,
        .block_bits = IMAGE_BLOCK_BITS,
        .root = TOP_INODE,
        .inode_count = inodes->count,
        .seconds = (uint64_t)tree_mount_time(plan->tree).tv_sec,
        .inodes_block = (uint32_t)(inodes->first / IMAGE_BLOCK_BYTES),
        .attributes_block = write_report(inodes),
        .uuid = {plan->key.high, plan->key.low},
        .volume = "shardfs",
        .required_features = CHUNKED_FILES | DEVICE_TABLE,
        .device_count = (uint16_t)plan->devices->count,
        .first_device_slot = (SUPERBLOCK_AT + sizeof superblock) / sizeof(struct device_slot),
    };
    superblock.block_count =
        (uint32_t)(output_align(inodes->out, IMAGE_BLOCK_BYTES) / IMAGE_BLOCK_BYTES);
    output_patch(inodes->out, SUPERBLOCK_AT, &superblock, sizeof superblock);
    output_flush(inodes->out);
}

static int write_all(const struct image_plan *plan, struct output_file *out,
                     struct request *request)
{
    SCOPED(end_walk)
    struct walk walk = {.listing = {take_entry},
                        .directory = {.out = out, .memory_bytes = DIRECTORY_MEMORY_BYTES},
                        .request = request};
    write_start(out, plan->devices);
    TRY(inodes_start(&walk.inodes, plan, out, request));
    TRY(write_tree(&walk));
    write_end(&walk.inodes);
    TRY(output_check(out, &request->error));
    struct image_header header;
    if (!image_make_header(out->descriptor, plan->key, &header))
        return FAIL_ERRNO(&request->error, "%s: cannot read", out->path);
    output_patch(out, 0, &header, sizeof header);
    return output_check(out, &request->error);
}

int image_write(const struct image_plan *plan, const char *path, struct request *request)
{
    SCOPED_FREE char *temporary = NULL;
    struct output_file out = {.path = path};
    TRY(file_create_temporary(path, 0600, &temporary, &out.descriptor, &request->error));
    int result = write_all(plan, &out, request);
    buffer_free(&out.waiting);
    bool is_closed = close(out.descriptor) == 0;
    if (result == 0 && (!is_closed || rename(temporary, path) != 0))
        result = FAIL_ERRNO(&request->error, "%s: cannot write", path);
    if (result)
        unlink(temporary);
    return result;
}
