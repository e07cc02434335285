/* A view here has the places of the view that it mirrors. Its argument is that one's inode 0. */
#include "tree/derived.h"

#include <limits.h>
#include <string.h>

#include "base/log.h"
#include "tree/folder.h"
#include "tree/member.h"

enum { MOST_AHEAD = 8 };

static const struct view_ops MIRROR_OPS;

static struct node original_of(struct node node)
{
    return (struct node){tree_node(node.view->tree, node.view->argument).view, node.place};
}

static bool is_mirrored(const struct entry *entry)
{
    return entry->is_directory ? entry->node.view->ops->samples != NULL : entry->image_stem != 0;
}

/* Turns the entry of an original into that of its mirror. */
static int mirror(struct derivation *derivation, struct entry *entry, struct request *request)
{
    struct view *original = entry->node.view;
    *entry = (struct entry){.node.place = entry->node.place, .is_directory = entry->is_directory};
    if (!entry->is_directory)
        entry->size = derivation->size;
    return tree_view(original->tree, &MIRROR_OPS, derivation,
                     node_inode((struct node){original, 0}), &entry->node.view, request);
}

static int stat_node(struct node node, struct entry *entry, struct request *request)
{
    TRY(tree_stat(original_of(node), entry, request));
    return mirror(node.view->owner, entry, request);
}

static int lookup_image(struct node original, const char *name, const char *suffix,
                        struct entry *entry, struct request *request)
{
    const struct sample_ops *samples = original.view->ops->samples;
    size_t length = strlen(name), suffix_length = strlen(suffix);
    if (!samples->lookup_image || length <= suffix_length ||
        strcmp(name + length - suffix_length, suffix) != 0)
        return -ENOENT;
    char stem[NAME_MAX + 1];
    *(char *)mempcpy(stem, name, length - suffix_length) = '\0';
    return samples->lookup_image(original, stem, entry, request);
}

static int lookup(struct node directory, const char *name, struct entry *entry,
                  struct request *request)
{
    struct derivation *derivation = directory.view->owner;
    struct node original = original_of(directory);
    int as_image = lookup_image(original, name, derivation->suffix, entry, request);
    if (is_fault(as_image)) { /* it may still be a directory, or the marker of damage */
        int as_is = tree_lookup(original, name, entry, request);
        if (as_is == -ENOENT || (as_is == 0 && !(entry->is_directory && is_mirrored(entry))))
            return as_image;
        TRY(as_is);
    } else {
        TRY(as_image);
    }
    return mirror(derivation, entry, request);
}

struct filter {
    struct listing listing;
    struct listing *outer;
    struct derivation *derivation;
    struct request *request;
    int result;
};

static bool add_mirrored(struct listing *listing, const char *name, const struct entry *original,
                         uint64_t next)
{
    struct filter *filter = CONTAINER_OF(listing, struct filter, listing);
    const char *suffix = filter->derivation->suffix;
    if (!original->node.view) /* a marker of damage */
        return filter->outer->add(filter->outer, name, original, next);
    if (!is_mirrored(original))
        return true;
    if (original->image_stem + strlen(suffix) > NAME_MAX) {
        log_warning("%s has no room for %s in its name; by-index has the sample", name, suffix);
        return true;
    }
    char renamed[NAME_MAX + 1];
    if (!original->is_directory) {
        memcpy(mempcpy(renamed, name, original->image_stem), suffix, strlen(suffix) + 1);
        name = renamed;
    }
    struct entry entry = *original;
    filter->result = mirror(filter->derivation, &entry, filter->request);
    return filter->result == 0 && filter->outer->add(filter->outer, name, &entry, next);
}

static int list(struct node directory, uint64_t from, struct listing *listing,
                struct request *request)
{
    struct filter filter = {{add_mirrored}, listing, directory.view->owner, request, 0};
    TRY(tree_list(original_of(directory), from, &filter.listing, request));
    return filter.result;
}

/* One file to make. */
struct job {
    const struct derivation *derivation;
    struct shard *shard;
    uint32_t image;
    enum foresight foresight;
};

static int job_for(const struct derivation *derivation, struct node image, struct job *job,
                   struct request *request)
{
    SCOPED_SHARD open = {0};
    TRY(image.view->ops->samples->open(image, &open, &job->image, request));
    job->derivation = derivation;
    job->shard = open.shard;
    return 0;
}

static bool is_made(const struct job *job)
{
    return job->derivation->ops->has(job->derivation, job->shard, job->image);
}

static void make_ahead(const void *argument, struct request *request)
{
    const struct job *job = argument;
    SCOPED_ITEM item = NULL;
    request->foresight = job->foresight;
    if (!is_made(job))
        job->derivation->ops->get(job->derivation, job->shard, job->image, &item, request);
}

/* A reader has begun the file of `image`. This never waits. */
static void work_ahead(const struct derivation *derivation, struct node image,
                       enum foresight foresight)
{
    struct ahead *ahead = tree_runtime(image.view->tree)->computing;
    struct request glance;
    struct node next;
    request_init(&glance, false);
    if (image.view->ops->samples->next_image(image, &next, &glance) ||
        !ahead_note_read(ahead, derivation, node_inode(image), node_inode(next)))
        return;
    for (uint64_t left = min_u64(core_count(), MOST_AHEAD); left; left--) {
        struct job job = {.foresight = foresight};
        if (job_for(derivation, next, &job, &glance) == 0 && !is_made(&job))
            ahead_submit(ahead, make_ahead, &job, sizeof job);
        if (next.view->ops->samples->next_image(next, &next, &glance))
            return;
    }
}

static int read_file(struct node file, struct reading *reading, struct request *request)
{
    const struct derivation *derivation = file.view->owner;
    struct node image = original_of(file);
    const struct sample_ops *samples = image.view->ops->samples;
    SCOPED_SHARD open = {0};
    uint32_t member;
    struct cache_item *item;
    TRY(samples->open(image, &open, &member, request));
    if (samples->read_ahead)
        samples->read_ahead(image, &open, request);
    TRY(derivation->ops->get(derivation, open.shard, member, &item, request));
    reading_lend(reading, item->value, derivation->size, item);
    if (reading->offset)
        return 0;
    if (samples->note_read)
        samples->note_read(image);
    work_ahead(derivation, image, request->foresight);
    return 0;
}

static const struct view_ops MIRROR_OPS = {
    .stat = stat_node, .lookup = lookup, .list = list, .read = read_file};

void derived_add_mirrors(struct node folder, struct derivation *derivation)
{
    static const char *const names[] = {"by-class", "by-index", "by-shard", "mixed"};
    struct request request;
    request_init(&request, false);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct entry entry;
        if (tree_lookup(tree_root(folder.view->tree), names[i], &entry, &request) == 0 &&
            mirror(derivation, &entry, &request) == 0)
            folder_add(folder, names[i], entry.node);
    }
}
