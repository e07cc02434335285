#include "tree/mixed/stream.h"

#include <string.h>

#include "sequence/rank.h"
#include "tree/by_index.h"
#include "tree/folder.h"
#include "tree/member.h"
#include "tree/mixed/batches.h"
#include "tree/mixed/pack.h"

enum child { BY_INDEX, JSONL, ORIGIN, TARS, CHILDREN };
static const char *const CHILD_NAMES[CHILDREN] = {"by-index", "jsonl", "origin", "tars"};

static int find_child(struct tree *tree, struct batches *batches, enum child child,
                      struct entry *entry, struct request *request)
{
    static const enum batch_kind kinds[] = {
        [JSONL] = BATCH_JSONL, [ORIGIN] = BATCH_ORIGIN, [TARS] = BATCH_TAR};
    *entry = (struct entry){.is_directory = true};
    if (child == BY_INDEX)
        return by_index_top(tree, batches->sequence, &entry->node, request);
    if (child == JSONL && !batches->sequence->has_only_rows)
        return -ENOENT;
    return batches_top(tree, batches, kinds[child], &entry->node, request);
}

/* rank/R-of-W/. Its owner is the batches of the whole sequence, and its argument holds R and W. */

struct rank_files {
    struct batches batches;
    struct rank rank;
};

static void *make_rank(const struct view *view)
{
    const struct batches *whole = view->owner;
    struct rank_files *files = xmalloc(sizeof *files);
    files->rank = rank_of(whole->sequence, (uint32_t)view->argument, view->argument >> 32);
    files->batches = (struct batches){&files->rank.sequence, whole->layouts};
    return files;
}

static int lookup_in_rank(struct node directory, const char *name, struct entry *entry,
                          struct request *request)
{
    struct rank_files *files = directory.view->state;
    for (enum child child = 0; child < CHILDREN; child++)
        if (strcmp(name, CHILD_NAMES[child]) == 0)
            return find_child(directory.view->tree, &files->batches, child, entry, request);
    return -ENOENT;
}

static int list_rank(struct node directory, uint64_t from, struct listing *listing,
                     struct request *request)
{
    for (uint64_t child = from; child < CHILDREN; child++) {
        struct entry entry;
        int result = lookup_in_rank(directory, CHILD_NAMES[child], &entry, request);
        if (result == -ENOENT)
            continue;
        if (result || !listing->add(listing, CHILD_NAMES[child], &entry, child + 1))
            return result;
    }
    return 0;
}

static int lookup_rank(struct node directory, const char *name, struct entry *entry,
                       struct request *request)
{
    static const struct view_ops ops = {.lookup = lookup_in_rank,
                                        .list = list_rank,
                                        .make_state = make_rank,
                                        .samples = &samples_below};
    uint64_t number, world;
    if (!rank_parse(name, &number, &world))
        return -ENOENT;
    entry->is_directory = true;
    return tree_view(directory.view->tree, &ops, directory.view->owner, world << 32 | number,
                     &entry->node.view, request);
}

struct node stream_top(struct tree *tree, struct sequence *sequence)
{
    static const struct view_ops ranks_ops = {.lookup = lookup_rank, .samples = &samples_below};
    struct batches *batches = tree_own(tree, xmalloc(sizeof *batches), free);
    *batches = (struct batches){sequence, pack_add_layout_cache(tree_runtime(tree))};
    struct node top = folder_create(tree);
    struct request request;
    request_init(&request, false);
    for (enum child child = 0; child < CHILDREN; child++) {
        struct entry entry;
        if (find_child(tree, batches, child, &entry, &request) == 0)
            folder_add(top, CHILD_NAMES[child], entry.node);
    }
    folder_add(top, "rank", tree_top_of(tree, &ranks_ops, batches, 0));
    return top;
}
