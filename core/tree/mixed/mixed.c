#include "tree/mixed/mixed.h"

#include <string.h>

#include "base/text.h"
#include "sequence/mix/checkpoint.h"
#include "tree/by_index.h"
#include "tree/mixed/batches.h"
#include "tree/mixed/pack.h"

enum { LAYOUTS_KEPT = 1024, LAYOUT_BYTES_KEPT = 64 << 20, RANK_BUCKETS = 4093 };

struct rank {
    struct mixed_share share;
    struct rank *next_in_bucket;
};

struct mixed {
    struct mix *mix;
    struct mixed_share whole;
    pthread_mutex_t lock;
    struct rank *ranks[RANK_BUCKETS]; /* those that were asked for */
};

/* state/: place 0 is the directory, and the others are 1 + 2N, and 2 + 2N for Hugging Face. */

static int generate_state(struct node file, struct buffer *out, struct request *request)
{
    struct mixed *mixed = file.view->owner;
    uint64_t positions = (file.place - 1) / 2;
    return file.place % 2 ? checkpoint_write(mixed->mix, positions, out, request)
                          : checkpoint_write_hf(mixed->mix, positions, out, request);
}

static int stat_state(struct node node, struct entry *entry, struct request *request)
{
    entry->is_directory = node.place == 0;
    return node.place ? tree_generated_stat(node, generate_state, entry, request) : 0;
}

static int lookup_state(struct node directory, const char *name, struct entry *entry,
                        struct request *request)
{
    struct mixed *mixed = directory.view->owner;
    uint64_t positions;
    const char *suffix = text_read_padded(name, 1, &positions);
    bool has_hf = mix_plan(mixed->mix)->generator.kind == GENERATOR_PCG64;
    bool is_hf = suffix && has_hf && strcmp(suffix, ".hf.json") == 0;
    if (!is_hf && (!suffix || strcmp(suffix, ".json") != 0))
        return -ENOENT;
    int result = positions ? mix_has_position(mixed->mix, positions - 1, request) : 0;
    entry->node = (struct node){directory.view, 1 + 2 * positions + is_hf};
    return result ? result : stat_state(entry->node, entry, request);
}

static int read_state(struct node file, void *bytes, size_t size, uint64_t offset,
                      struct request *request)
{
    return tree_generated_read(file, generate_state, bytes, size, offset, request);
}

static int list_nothing(struct node directory, uint64_t from, struct listing *listing,
                        struct request *request)
{
    (void)directory, (void)from, (void)listing, (void)request;
    return 0;
}

static const struct view_ops STATE_OPS = {
    .stat = stat_state, .lookup = lookup_state, .list = list_nothing, .read = read_state};

/* The directory of a share: mixed/ itself, or rank/R-of-W/. Place 1 is mix.json. */

static const struct view_ops RANKS_OPS;

enum child { BY_INDEX, JSONL, MIX_JSON, ORIGIN, RANK, STATE, TARS, CHILDREN };
static const char *const CHILD_NAMES[CHILDREN] = {"by-index", "jsonl", "mix.json", "origin",
                                                  "rank",     "state", "tars"};

static int generate_description(struct node file, struct buffer *out, struct request *request)
{
    (void)request;
    struct mixed_share *share = file.view->owner;
    checkpoint_describe(share->share.mix, out);
    return 0;
}

static int stat_share(struct node node, struct entry *entry, struct request *request)
{
    entry->is_directory = node.place == 0;
    return node.place ? tree_generated_stat(node, generate_description, entry, request) : 0;
}

static int read_description(struct node file, void *bytes, size_t size, uint64_t offset,
                            struct request *request)
{
    return tree_generated_read(file, generate_description, bytes, size, offset, request);
}

static int find_child(struct node directory, enum child child, struct entry *entry,
                      struct request *request)
{
    struct mixed_share *share = directory.view->owner;
    struct tree *tree = directory.view->tree;
    bool is_whole = directory.view->argument;
    *entry = (struct entry){.is_directory = true};
    switch (child) {
    case BY_INDEX:
        return by_index_top(tree, &share->share.sequence, &entry->node, request);
    case ORIGIN:
        return mixed_batches_top(tree, share, BATCH_ORIGIN, &entry->node, request);
    case TARS:
        return mixed_batches_top(tree, share, BATCH_TAR, &entry->node, request);
    case JSONL:
        return mix_has_only_rows(share->share.mix)
                   ? mixed_batches_top(tree, share, BATCH_JSONL, &entry->node, request)
                   : -ENOENT;
    case MIX_JSON:
        entry->node = (struct node){directory.view, 1};
        return is_whole ? stat_share(entry->node, entry, request) : -ENOENT;
    default:
        if (!is_whole)
            return -ENOENT;
        return tree_view(tree, child == RANK ? &RANKS_OPS : &STATE_OPS,
                         CONTAINER_OF(share, struct mixed, whole), 0, &entry->node.view, request);
    }
}

static int lookup_in_share(struct node directory, const char *name, struct entry *entry,
                           struct request *request)
{
    for (enum child child = 0; child < CHILDREN; child++) {
        if (strcmp(name, CHILD_NAMES[child]) == 0)
            return find_child(directory, child, entry, request);
    }
    return -ENOENT;
}

static int list_share(struct node directory, uint64_t from, struct listing *listing,
                      struct request *request)
{
    for (uint64_t child = from; child < CHILDREN; child++) {
        struct entry entry;
        int result = find_child(directory, (enum child)child, &entry, request);
        if (result && result != -ENOENT)
            return result;
        if (result == 0 && !listing->add(listing, CHILD_NAMES[child], &entry, child + 1))
            break;
    }
    return 0;
}

/* A view's argument says whether it is mixed/ itself. */
static const struct view_ops SHARE_OPS = {.stat = stat_share,
                                          .lookup = lookup_in_share,
                                          .list = list_share,
                                          .read = read_description,
                                          .leads_to_images = true};

/* rank/ */

/* A rank is kept only if it got a view, so the table of views bounds them. */
static int view_of_rank(struct node ranks, uint64_t number, uint64_t world, struct view **view,
                        struct request *request)
{
    struct mixed *mixed = ranks.view->owner;
    pthread_mutex_lock(&mixed->lock);
    struct rank **link = &mixed->ranks[(world * SHARE_MAX_WORLD + number) % RANK_BUCKETS];
    while (*link && ((*link)->share.share.rank != number || (*link)->share.share.world != world))
        link = &(*link)->next_in_bucket;
    struct rank *rank = *link;
    if (!rank) {
        rank = xcalloc(1, sizeof *rank);
        share_init(&rank->share.share, mixed->mix, number, world);
        rank->share.layouts = mixed->whole.layouts;
        rank->share.runtime = mixed->whole.runtime;
    }
    int result = tree_view(ranks.view->tree, &SHARE_OPS, &rank->share, false, view, request);
    if (result == 0)
        *link = rank;
    else if (!*link)
        free(rank);
    pthread_mutex_unlock(&mixed->lock);
    return result;
}

static int lookup_rank(struct node directory, const char *name, struct entry *entry,
                       struct request *request)
{
    uint64_t rank, world;
    const char *rest = text_read_padded(name, 1, &rank);
    if (!rest || !text_starts_with(rest, "-of-"))
        return -ENOENT;
    rest = text_read_padded(rest + strlen("-of-"), 1, &world);
    if (!rest || *rest || rank >= world || world > SHARE_MAX_WORLD)
        return -ENOENT;
    entry->is_directory = true;
    return view_of_rank(directory, rank, world, &entry->node.view, request);
}

static const struct view_ops RANKS_OPS = {.stat = tree_stat_directory,
                                          .lookup = lookup_rank,
                                          .list = list_nothing,
                                          .leads_to_images = true};

static void free_mixed(void *owned)
{
    struct mixed *mixed = owned;
    for (size_t i = 0; i < RANK_BUCKETS; i++) {
        for (struct rank *rank = mixed->ranks[i], *next; rank; rank = next) {
            next = rank->next_in_bucket;
            free(rank);
        }
    }
    pthread_mutex_destroy(&mixed->lock);
    free(mixed);
}

struct node mixed_top(struct tree *tree, struct runtime *runtime, struct mix *mix)
{
    struct mixed *mixed = tree_own(tree, xcalloc(1, sizeof *mixed), free_mixed);
    mixed->mix = mix;
    pthread_mutex_init(&mixed->lock, NULL);
    share_init(&mixed->whole.share, mix, 0, 1);
    mixed->whole.runtime = runtime;
    mixed->whole.layouts = runtime_add_cache(runtime, "mixed layouts", LAYOUTS_KEPT,
                                             LAYOUT_BYTES_KEPT, mixed_pack_free_layout);
    return tree_top_of(tree, &SHARE_OPS, &mixed->whole, true);
}
