#include "erofs/walk.h"

#include <limits.h>
#include <string.h>

#include "erofs/directory.h"

/* A thread takes the output's lock once for a batch of entries. */
enum { BATCH_ENTRIES = 256, MOST_THREADS = 8 };

/* A directory that has its number, and has not been listed. */
struct pending {
    struct node node;
    uint32_t number, parent;
    char *path; /* for messages */
};

/* The directories at one depth. */
struct level {
    struct pending *items;
    size_t count, capacity;
};

struct walk {
    struct inodes *inodes;
    struct level current, next; /* the next grows under the output's lock */
};

struct listed {
    struct entry entry;
    struct file_source source;
    uint32_t number;
    char name[NAME_MAX + 1];
};

/* One thread's work on one directory. */
struct visit {
    struct listing listing;
    struct walk *walk;
    const struct pending *self;
    struct image_directory directory;
    struct listed *batch;
    size_t count;
    int result; /* of the listing's latest entry */
    struct request *request;
};

static void level_free(struct level *level)
{
    while (level->count)
        free(level->items[--level->count].path);
    free(level->items);
}

static uint32_t add_pending(struct walk *walk, struct node node, uint32_t parent, char *path)
{
    struct level *next = &walk->next;
    uint32_t number = inodes_add_directory(walk->inodes);
    next->items = grow_array(next->items, next->count, &next->capacity, sizeof *next->items);
    next->items[next->count++] = (struct pending){node, number, parent, path};
    return number;
}

static int number_batch(struct visit *visit)
{
    struct inodes *inodes = visit->walk->inodes;
    LOCK_SCOPE(&inodes->out->lock);
    for (struct listed *item = visit->batch; item < visit->batch + visit->count; item++) {
        if (item->entry.is_directory)
            item->number = add_pending(visit->walk, item->entry.node, visit->self->number,
                                       xformat("%s%s/", visit->self->path, item->name));
        else
            TRY(inodes_add_file(inodes, &item->entry, item->source, &item->number, visit->request));
    }
    return output_check(inodes->out, &visit->request->error);
}

static int end_batch(struct visit *visit)
{
    TRY(number_batch(visit));
    for (const struct listed *item = visit->batch; item < visit->batch + visit->count; item++)
        TRY(image_directory_add(&visit->directory, item->name, item->number,
                                item->entry.is_directory ? TYPE_DIRECTORY : TYPE_FILE,
                                &visit->request->error));
    visit->count = 0;
    return 0;
}

static int add_entry(struct visit *visit, const char *name, const struct entry *entry)
{
    struct request *request = visit->request;
    const struct inodes *inodes = visit->walk->inodes;
    if (!entry->node.view && request->transient)
        return -EIO;
    if (!entry->node.view)
        return FAIL(&request->error, EIO, "it lacks something; give --skip-bad-shards");
    if (visit->self->number == TOP_INODE && strcmp(name, inodes->plan->left_out) == 0)
        return 0;
    struct listed *item = &visit->batch[visit->count++];
    item->entry = *entry;
    memcpy(item->name, name, strlen(name) + 1);
    if (entry->is_bare)
        TRY(tree_stat(entry->node, &item->entry, request));
    if (!item->entry.is_directory)
        TRY(inodes_find_source(inodes, &item->entry, &item->source, request));
    return visit->count == BATCH_ENTRIES ? end_batch(visit) : 0;
}

static bool take_entry(struct listing *listing, const char *name, const struct entry *entry,
                       uint64_t next)
{
    (void)next;
    struct visit *visit = CONTAINER_OF(listing, struct visit, listing);
    if (visit->result == 0)
        visit->result = add_entry(visit, name, entry);
    return visit->result == 0;
}

static int list_entries(struct visit *visit)
{
    const struct pending *self = visit->self;
    struct error *error = &visit->request->error;
    TRY(image_directory_add(&visit->directory, ".", self->number, TYPE_DIRECTORY, error));
    TRY(image_directory_add(&visit->directory, "..", self->parent, TYPE_DIRECTORY, error));
    int result = tree_list(self->node, 0, &visit->listing, visit->request);
    TRY(visit->result ? visit->result : result);
    return end_batch(visit);
}

static void end_visit(struct visit *visit)
{
    image_directory_free(&visit->directory);
    free(visit->batch);
}

static int write_directory(void *context, size_t position, struct request *request)
{
    struct walk *walk = context;
    const struct pending *self = &walk->current.items[position];
    struct output_file *out = walk->inodes->out;
    SCOPED(end_visit)
    struct visit visit = {.listing = {take_entry},
                          .walk = walk,
                          .self = self,
                          .directory = {.out = out, .memory_bytes = DIRECTORY_MEMORY_BYTES},
                          .batch = xmalloc(BATCH_ENTRIES * sizeof *visit.batch),
                          .request = request};
    TRY_PREFIXED(list_entries(&visit), &request->error, "%s: ", *self->path ? self->path : "/");
    struct range blocks;
    TRY(image_directory_write(&visit.directory, &blocks, &request->error));
    LOCK_SCOPE(&out->lock);
    inodes_fill_directory(walk->inodes, self->number, blocks);
    return 0;
}

int image_walk(struct inodes *inodes, struct request *request)
{
    struct walk walk = {.inodes = inodes};
    unsigned threads = (unsigned)min_u64(core_count(), MOST_THREADS);
    add_pending(&walk, tree_root(inodes->plan->tree), TOP_INODE, xstrdup(""));
    int result = 0;
    while (result == 0 && walk.next.count) {
        walk.current = walk.next;
        walk.next = (struct level){0};
        result = threads_for_each(walk.current.count, threads, write_directory, &walk, request);
        level_free(&walk.current);
    }
    level_free(&walk.next);
    return result;
}
