/*
 * by-shard/<split>/. The split's view has the split at place 0 and shard N's top at 1 + N, so that
 * a shard gets a view only when entered. In that view a place is an entry of the shard's index.
 */
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "tree/dataset_tree.h"
#include "tree/member.h"

static const struct view_ops SHARD_OPS;

/* The `next` of a marker, which ends a listing. */
#define AFTER_MARKER (UINT64_C(1) << 32)

struct directory {
    struct open_shard open;
    struct view *view;
    uint32_t number, size;
};

static int open_directory(struct node node, struct directory *directory, struct request *request)
{
    bool is_top = node.view->ops != &SHARD_OPS;
    struct shard *shard =
        is_top ? ((struct split *)node.view->owner)->shards[node.place - 1] : node.view->owner;
    int result = tree_view(node.view->tree, &SHARD_OPS, shard, 0, &directory->view, request);
    if (result == 0)
        result = shard_open(shard, &directory->open, request);
    if (result)
        return result;
    directory->number = is_top ? 0 : (uint32_t)node.place & ~ENTRY_IS_DIRECTORY;
    directory->size = index_directory_size(directory->open.index, directory->number);
    return 0;
}

static uint32_t entry_at(const struct directory *directory, uint32_t position,
                         char name[NAME_MAX + 1])
{
    uint32_t entry = index_directory_entry(directory->open.index, directory->number, position);
    index_entry_name(directory->open.index, entry, name);
    return entry;
}

/* The position of `name`, or the directory's size. */
static uint32_t find(const struct directory *directory, const char *name)
{
    char found[NAME_MAX + 1];
    uint32_t position = index_directory_seek(directory->open.index, directory->number, name);
    if (position == directory->size)
        return position;
    entry_at(directory, position, found);
    return strcmp(found, name) == 0 ? position : directory->size;
}

static bool is_image(const struct index *index, uint32_t entry)
{
    if (entry & ENTRY_IS_DIRECTORY || !index_member_has_image_field(index, entry))
        return false;
    return index_sample_image(index, index_member_sample(index, entry)) == entry;
}

/* An image that shares its stem with another image, or with a directory, keeps its whole name. */
static size_t image_stem(const struct directory *directory, uint32_t position, const char *name)
{
    size_t length = strcspn(name, ".");
    char other[NAME_MAX + 1];
    for (int step = -1; step <= 1 && name[length]; step += 2) {
        for (uint32_t at = position + step; at < directory->size; at += step) {
            uint32_t entry = entry_at(directory, at, other);
            if (strncmp(other, name, length + 1) != 0)
                break;
            if (entry & ENTRY_IS_DIRECTORY || is_image(directory->open.index, entry))
                return strlen(name);
        }
    }
    return length;
}

static int describe(const struct directory *directory, uint32_t position, bool in_listing,
                    char name[NAME_MAX + 1], struct entry *entry, struct request *request)
{
    uint32_t found = entry_at(directory, position, name);
    *entry = (struct entry){.node = {directory->view, found},
                            .is_directory = found & ENTRY_IS_DIRECTORY};
    if (entry->is_directory)
        return 0;
    if (is_image(directory->open.index, found))
        entry->image_stem = image_stem(directory, position, name);
    return member_describe(&directory->open, found, in_listing, entry, request);
}

/* In a damaged shard nobody can say that a name is absent. */
static int not_found(const struct directory *directory, struct request *request)
{
    const char *damage = index_damage(directory->open.index);
    if (!damage || tree_skips_damage(directory->view->tree))
        return -ENOENT;
    return FAIL(&request->error, EIO, "%s: %s; restore the shard and mount again",
                shard_name(directory->open.shard), damage);
}

static int lookup_member(struct node node, const char *name, struct entry *entry,
                         struct request *request)
{
    struct directory directory;
    char found[NAME_MAX + 1];
    int result = open_directory(node, &directory, request);
    if (result)
        return result;
    uint32_t position = find(&directory, name);
    result = position < directory.size
                 ? describe(&directory, position, false, found, entry, request)
                 : not_found(&directory, request);
    shard_close(&directory.open);
    return result;
}

static int lookup_image(struct node node, const char *stem, struct entry *entry,
                        struct request *request)
{
    struct directory directory;
    if (node.view->ops != &SHARD_OPS && node.place == 0)
        return -ENOENT;
    int result = open_directory(node, &directory, request);
    if (result)
        return result;
    char prefix[NAME_MAX + 2], name[NAME_MAX + 1];
    size_t length = strlen(stem);
    snprintf(prefix, sizeof prefix, "%s.", stem);
    uint32_t position = find(&directory, stem);
    if (position < directory.size)
        result = describe(&directory, position, false, name, entry, request);
    position = index_directory_seek(directory.open.index, directory.number, prefix);
    for (; result == 0 && entry->image_stem != length && position < directory.size; position++) {
        entry_at(&directory, position, name);
        if (!text_starts_with(name, prefix))
            break;
        result = describe(&directory, position, false, name, entry, request);
    }
    if (result == 0 && (length == 0 || entry->image_stem != length))
        result = not_found(&directory, request);
    shard_close(&directory.open);
    return result;
}

static int list_members(struct node node, uint64_t from, struct listing *listing,
                        struct request *request)
{
    struct directory directory;
    if (from >= AFTER_MARKER)
        return 0;
    int result = open_directory(node, &directory, request);
    if (is_fault(result)) {
        listing_add_fault(listing, AFTER_MARKER, request);
        return 0;
    }
    if (result)
        return result;
    uint64_t position = from;
    for (; position < directory.size; position++) {
        char name[NAME_MAX + 1];
        struct entry entry;
        result = describe(&directory, (uint32_t)position, true, name, &entry, request);
        if (result || !listing->add(listing, name, &entry, position + 1))
            break;
    }
    if (position >= directory.size && index_damage(directory.open.index))
        listing_add_damaged(node.view->tree, listing, AFTER_MARKER);
    shard_close(&directory.open);
    return result;
}

static int find_member(struct node file, struct member_ref *member, struct request *request)
{
    (void)request;
    *member = (struct member_ref){file.view->owner, (uint32_t)file.place};
    return 0;
}

/* Loaders and shells go by name, so this does too. */
static int next_image(struct node file, struct node *next, struct request *request)
{
    struct directory directory = {.view = file.view};
    char name[NAME_MAX + 1];
    int result = shard_open(file.view->owner, &directory.open, request);
    if (result)
        return result;
    const struct index *index = directory.open.index;
    directory.number = index_member_directory(index, (uint32_t)file.place);
    directory.size = index_directory_size(index, directory.number);
    index_entry_name(index, (uint32_t)file.place, name);
    uint64_t position = find(&directory, name) + UINT64_C(1);
    uint64_t end = min_u64(directory.size, position + NEXT_IMAGE_REACH);
    for (result = -ENOENT; position < end && result; position++) {
        *next = (struct node){file.view, index_directory_entry(index, directory.number, position)};
        result = is_image(index, (uint32_t)next->place) ? 0 : -ENOENT;
    }
    shard_close(&directory.open);
    return result;
}

static int stat_member(struct node node, struct entry *entry, struct request *request)
{
    entry->is_directory = node.place & ENTRY_IS_DIRECTORY;
    return entry->is_directory ? 0 : member_stat(node, entry, request);
}

static const struct view_ops SHARD_OPS = {.stat = stat_member,
                                          .lookup = lookup_member,
                                          .list = list_members,
                                          .read = member_read,
                                          .lookup_image = lookup_image,
                                          .member = find_member,
                                          .next_image = next_image};

static int lookup_in_split(struct node directory, const char *name, struct entry *entry,
                           struct request *request)
{
    if (directory.place)
        return lookup_member(directory, name, entry, request);
    const struct split *split = directory.view->owner;
    uint64_t position;
    const char *rest = text_read_padded(name, split_shard_width(split), &position);
    if (!rest || *rest || position >= split->shard_count)
        return -ENOENT;
    *entry = directory_entry(directory.view, 1 + position);
    return 0;
}

static int list_in_split(struct node directory, uint64_t from, struct listing *listing,
                         struct request *request)
{
    if (directory.place)
        return list_members(directory, from, listing, request);
    const struct split *split = directory.view->owner;
    listing_add_numbered(listing, directory.view, from, split->shard_count,
                         split_shard_width(split));
    return 0;
}

struct node by_shard_top(struct tree *tree, struct split *split)
{
    static const struct view_ops ops = {.stat = tree_stat_directory,
                                        .lookup = lookup_in_split,
                                        .list = list_in_split,
                                        .lookup_image = lookup_image};
    return tree_top_of(tree, &ops, split, 0);
}
