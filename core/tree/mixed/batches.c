#include "tree/mixed/batches.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/limits.h"
#include "base/text.h"
#include "tree/by_index.h"
#include "tree/generated.h"
#include "tree/mixed/info.h"
#include "tree/mixed/pack.h"

/* Batch B is at FIRST_BATCH + B, which is also where a listing resumes to give it. */
enum { TOP, INFO, FIRST_BATCH };
#define LISTING_END (FIRST_BATCH + LIMIT_SAMPLES)

static const struct {
    const char *prefix, *suffix;
} NAMES[] = {
    [BATCH_ORIGIN] = {"", ".tsv"},
    [BATCH_TAR] = {MIXED_PREFIX, MIXED_TAR_SUFFIX},
    [BATCH_JSONL] = {MIXED_PREFIX, ".jsonl"},
};

static const struct batches *batches_of(struct node node)
{
    return node.view->owner;
}

static int length_of(struct node node, uint64_t *length, struct request *request)
{
    struct sequence *sequence = batches_of(node)->sequence;
    return sequence->ops->length(sequence, length, request);
}

static enum batch_kind kind_of(struct node node)
{
    return (enum batch_kind)node.view->argument;
}

static int add_origin_line(void *context, const struct batch_sample *sample,
                           struct request *request)
{
    (void)request;
    struct buffer *out = context;
    struct key_room room;
    uint32_t example = (uint32_t)sample->found.sample;
    buffer_printf(out, "%" PRIu64 "\t%u\t%u\t%" PRIu32 "\t", sample->position, sample->found.source,
                  sample->found.shard_number, example);
    text_append_cell(out, index_sample_key(sample->open.index, example, &room));
    buffer_append_text(out, "\n");
    return 0;
}

static int generate_origin(struct node file, struct buffer *out, struct request *request)
{
    buffer_append_text(out, "position\tsource\tshard\texample\tkey\n");
    return batch_visit(batches_of(file), file.place - FIRST_BATCH, false, add_origin_line, out,
                       request);
}

static struct pack pack_of(struct node file)
{
    return (struct pack){.batches = batches_of(file),
                         .ahead = tree_runtime(file.view->tree)->ahead,
                         .fields = tree_fields(file.view->tree),
                         .batch = file.place - FIRST_BATCH,
                         .is_tar = kind_of(file) == BATCH_TAR};
}

static int stat_node(struct node node, struct entry *entry, struct request *request)
{
    entry->is_directory = node.place == TOP;
    if (node.place == TOP)
        return 0;
    if (node.place != INFO)
        return pack_size(pack_of(node), &entry->size, request);
    uint64_t length;
    TRY(length_of(node, &length, request));
    entry->size = mixed_info_size(batches_of(node)->batching, length);
    return 0;
}

static int read_file(struct node file, struct reading *reading, struct request *request)
{
    if (file.place != INFO)
        return pack_read(pack_of(file), reading, request);
    uint64_t length;
    TRY(length_of(file, &length, request));
    reading_limit(reading, mixed_info_put(reading, batches_of(file)->batching, length));
    return 0;
}

/* -ENOENT if the sequence ends before that batch. */
static int find_batch(struct node directory, uint64_t batch, struct node *file,
                      struct request *request)
{
    static const struct generated origin = GENERATED(generate_origin);
    TRY(batch_exists(batches_of(directory), batch, request));
    *file = (struct node){directory.view, FIRST_BATCH + batch};
    if (kind_of(directory) != BATCH_ORIGIN)
        return 0;
    return tree_view(directory.view->tree, &origin.ops, directory.view->owner, 0, &file->view,
                     request);
}

static int lookup(struct node directory, const char *name, struct entry *entry,
                  struct request *request)
{
    enum batch_kind kind = kind_of(directory);
    uint64_t number;
    if (kind == BATCH_TAR && strcmp(name, "_info.json") == 0)
        return tree_stat((struct node){directory.view, INFO}, entry, request);
    if (strcmp(name, DAMAGED_NAME) == 0 && !tree_skips_damage(directory.view->tree))
        TRY(length_of(directory, &number, request));
    if (!text_starts_with(name, NAMES[kind].prefix))
        return -ENOENT;
    const char *rest =
        text_read_padded(name + strlen(NAMES[kind].prefix), DIRECTORY_DIGITS, &number);
    if (!rest || strcmp(rest, NAMES[kind].suffix) != 0)
        return -ENOENT;
    struct node file;
    TRY(find_batch(directory, number, &file, request));
    return tree_stat(file, entry, request);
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
    for (uint64_t batch = max_u64(from, FIRST_BATCH) - FIRST_BATCH;; batch++) {
        int result = find_batch(directory, batch, &entry.node, request);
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

int batches_top(struct tree *tree, struct batches *batches, enum batch_kind kind, struct node *top,
                struct request *request)
{
    static const struct view_ops ops = {
        .stat = stat_node, .lookup = lookup, .list = list, .read = read_file};
    top->place = TOP;
    return tree_view(tree, &ops, batches, kind, &top->view, request);
}
