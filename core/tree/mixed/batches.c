#include "tree/mixed/batches.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/limits.h"
#include "base/text.h"
#include "tree/by_index.h"
#include "tree/mixed/info.h"
#include "tree/mixed/pack.h"

/* Batch B is at FIRST_BATCH + B, which is also where a listing resumes to give it. */
enum { TOP, INFO, FIRST_BATCH };
#define MAX_BATCHES (LIMIT_SAMPLES / SAMPLES_PER_DIRECTORY)
#define LISTING_END (FIRST_BATCH + MAX_BATCHES)

static const struct {
    const char *prefix, *suffix;
} NAMES[] = {
    [BATCH_ORIGIN] = {"", ".tsv"},
    [BATCH_TAR] = {MIXED_PREFIX, MIXED_TAR_SUFFIX},
    [BATCH_JSONL] = {MIXED_PREFIX, ".jsonl"},
};

static const struct share *share_of(struct node node)
{
    return &((struct mixed_share *)node.view->owner)->share;
}

static enum batch_kind kind_of(struct node node)
{
    return (enum batch_kind)node.view->argument;
}

static int check_whole(const struct batch_sample *sample, struct request *request)
{
    const struct open_shard *open = &sample->open;
    if (index_sample_is_whole(open->index, (uint32_t)sample->origin.sample.sample))
        return 0;
    return FAIL(&request->error, EIO, "%s: a sample may lack some of its members: %s",
                shard_name(open->shard), index_damage(open->index));
}

struct batch {
    struct mix_origin origins[SAMPLES_PER_DIRECTORY];
    size_t count;
    struct shard *unopened[SAMPLES_PER_DIRECTORY]; /* each once */
    size_t unopened_count;
};

static void note_if_unopened(struct batch *batch, struct shard *shard)
{
    if (shard_summary(shard))
        return;
    for (size_t i = 0; i < batch->unopened_count; i++) {
        if (batch->unopened[i] == shard)
            return;
    }
    batch->unopened[batch->unopened_count++] = shard;
}

static int locate_batch(const struct share *share, uint64_t first, struct batch *batch,
                        struct request *request)
{
    for (; batch->count < SAMPLES_PER_DIRECTORY; batch->count++) {
        struct mix_origin *origin = &batch->origins[batch->count];
        int result = request_cancelled(request)
                         ? -EINTR
                         : share_locate(share, first + batch->count, origin, request);
        if (result)
            return result == -ENOENT ? 0 : result;
        note_if_unopened(batch, origin->sample.shard);
    }
    return 0;
}

static int index_unopened(void *context, size_t item, struct request *request)
{
    return shard_summarize(((struct batch *)context)->unopened[item], request);
}

static int visit_sample(struct batch_sample *sample, batch_visit_fn *visit, void *context,
                        struct request *request)
{
    int result = sample_open(sample->origin.sample, &sample->open, request);
    if (result)
        return result;
    result = check_whole(sample, request);
    if (result == 0)
        result = visit(context, sample, request);
    shard_close(&sample->open);
    return result;
}

int mixed_batches_visit(const struct share *share, uint64_t number, batch_visit_fn *visit,
                        void *context, struct request *request)
{
    uint64_t first = number * SAMPLES_PER_DIRECTORY;
    struct batch *batch = xcalloc(1, sizeof *batch);
    int result = locate_batch(share, first, batch, request);
    /* The first batch after a resume enters a new shard in every source. */
    if (result == 0 && batch->unopened_count > 1 && request->may_block)
        result = threads_for_each(batch->unopened_count, MIX_OPENING_THREADS, index_unopened, batch,
                                  request);
    for (size_t i = 0; i < batch->count && result == 0; i++) {
        struct batch_sample sample = {.position = first + i, .origin = batch->origins[i]};
        result = visit_sample(&sample, visit, context, request);
    }
    free(batch);
    return result;
}

static int add_origin_line(void *context, const struct batch_sample *sample,
                           struct request *request)
{
    (void)request;
    struct buffer *out = context;
    struct key_room room;
    uint32_t example = (uint32_t)sample->origin.sample.sample;
    buffer_printf(out, "%" PRIu64 "\t%zu\t%zu\t%" PRIu32 "\t", sample->position,
                  sample->origin.source, sample->origin.shard, example);
    text_append_escaped(out, index_sample_key(sample->open.index, example, &room), true);
    buffer_append_text(out, "\n");
    return 0;
}

static int generate_origin(struct node file, struct buffer *out, struct request *request)
{
    buffer_append_text(out, "position\tsource\tshard\texample\tkey\n");
    return mixed_batches_visit(share_of(file), file.place - FIRST_BATCH, add_origin_line, out,
                               request);
}

static struct pack pack_of(struct node file)
{
    return (struct pack){.share = file.view->owner,
                         .batch = file.place - FIRST_BATCH,
                         .is_tar = kind_of(file) == BATCH_TAR};
}

static int stat_node(struct node node, struct entry *entry, struct request *request)
{
    entry->is_directory = node.place == TOP;
    if (node.place == TOP)
        return 0;
    if (node.place == INFO) {
        uint64_t length = 0;
        int result = share_length(share_of(node), &length, request);
        entry->size = mixed_info_size(length);
        return result;
    }
    if (kind_of(node) == BATCH_ORIGIN)
        return tree_generated_stat(node, generate_origin, entry, request);
    return mixed_pack_size(pack_of(node), &entry->size, request);
}

static int read_file(struct node file, void *bytes, size_t size, uint64_t offset,
                     struct request *request)
{
    if (file.place == INFO) {
        uint64_t length;
        int result = share_length(share_of(file), &length, request);
        if (result == 0)
            mixed_info_read(length, bytes, size, offset);
        return result;
    }
    if (kind_of(file) == BATCH_ORIGIN)
        return tree_generated_read(file, generate_origin, bytes, size, offset, request);
    return mixed_pack_read(pack_of(file), bytes, size, offset, request);
}

static int has_batch(struct node directory, uint64_t batch, struct request *request)
{
    if (batch >= MAX_BATCHES)
        return -ENOENT;
    return share_has_position(share_of(directory), batch * SAMPLES_PER_DIRECTORY, request);
}

static int find_place(struct node directory, const char *name, uint64_t *place,
                      struct request *request)
{
    enum batch_kind kind = kind_of(directory);
    uint64_t number;
    *place = INFO;
    if (kind == BATCH_TAR && strcmp(name, "_info.json") == 0)
        return 0;
    if (strcmp(name, DAMAGED_NAME) == 0 && !tree_skips_damage(directory.view->tree)) {
        int result = share_length(share_of(directory), &number, request);
        return result ? result : -ENOENT;
    }
    if (!text_starts_with(name, NAMES[kind].prefix))
        return -ENOENT;
    const char *rest =
        text_read_padded(name + strlen(NAMES[kind].prefix), DIRECTORY_DIGITS, &number);
    if (!rest || strcmp(rest, NAMES[kind].suffix) != 0)
        return -ENOENT;
    *place = FIRST_BATCH + number;
    return has_batch(directory, number, request);
}

static int lookup(struct node directory, const char *name, struct entry *entry,
                  struct request *request)
{
    entry->node.view = directory.view;
    int result = find_place(directory, name, &entry->node.place, request);
    return result ? result : stat_node(entry->node, entry, request);
}

/* The stream cannot be followed further, so the listing must not look complete. */
static int end_in_damage(struct node directory, struct listing *listing, int fault,
                         struct request *request)
{
    if (tree_skips_damage(directory.view->tree))
        return fault;
    listing_add_fault(listing, LISTING_END, request);
    return 0;
}

/* Sizes are costly, so every entry is bare. */
static int list(struct node directory, uint64_t from, struct listing *listing,
                struct request *request)
{
    enum batch_kind kind = kind_of(directory);
    struct entry entry = {.node = {directory.view, INFO}, .is_bare = true};
    if (from == 0 && kind == BATCH_TAR && !listing->add(listing, "_info.json", &entry, FIRST_BATCH))
        return 0;
    for (entry.node.place = max_u64(from, FIRST_BATCH);; entry.node.place++) {
        uint64_t batch = entry.node.place - FIRST_BATCH;
        int result = has_batch(directory, batch, request);
        if (result == -ENOENT)
            return 0;
        if (result)
            return is_fault(result) ? end_in_damage(directory, listing, result, request) : result;
        char name[NAME_MAX + 1];
        snprintf(name, sizeof name, "%s%0*" PRIu64 "%s", NAMES[kind].prefix, DIRECTORY_DIGITS,
                 batch, NAMES[kind].suffix);
        if (!listing->add(listing, name, &entry, entry.node.place + 1))
            return 0;
    }
}

int mixed_batches_top(struct tree *tree, struct mixed_share *share, enum batch_kind kind,
                      struct node *top, struct request *request)
{
    static const struct view_ops ops = {
        .stat = stat_node, .lookup = lookup, .list = list, .read = read_file};
    top->place = TOP;
    return tree_view(tree, &ops, share, kind, &top->view, request);
}
