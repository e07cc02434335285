/* labels/<split>/. samples.tsv is made piece by piece, and only where each starts is kept. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "tree/dataset_tree.h"
#include "tree/folder.h"

enum { SAMPLES_PER_PIECE = 4096 };

static const char HEADER[] = "index\tshard\tkey\tlabel\n";

struct piece {
    uint32_t shard, first_sample;
    uint64_t offset;
};

/* Piece 0 is the header; one more piece marks the end. */
struct layout {
    size_t count;
    struct piece pieces[];
};

struct labels {
    struct classes *classes;
    struct split *split;
    struct cache *layout;
};

static void write_line(struct buffer *out, const struct split *split, uint32_t position,
                       const struct index *index, uint32_t sample, struct label label)
{
    struct key_room room;
    buffer_printf(out, "%" PRIu64 "\t%u\t", split->starts[position] + sample, position);
    text_append_escaped(out, index_sample_key(index, sample, &room), true);
    buffer_append_text(out, "\t");
    if (label.kind == LABEL_NUMBER)
        buffer_printf(out, "%u", label.number);
    else if (label.kind != LABEL_NONE)
        text_append_escaped(out, label.text, true);
    buffer_append_text(out, "\n");
}

static int write_piece(const struct labels *labels, const struct layout *layout, size_t number,
                       struct buffer *out, struct request *request)
{
    if (number == 0) {
        buffer_append_text(out, HEADER);
        return 0;
    }
    const struct piece *piece = &layout->pieces[number];
    struct shard *shard = labels->split->shards[piece->shard];
    struct open_shard open, labelled;
    int result = shard_open(shard, &open, request);
    if (result)
        return result;
    result = shard_open_labels(shard, classes_label_source(labels->classes, labels->split),
                               &labelled, request);
    if (result == 0) {
        uint64_t end =
            min_u64(split_samples_served(shard), piece->first_sample + SAMPLES_PER_PIECE);
        for (uint32_t sample = piece->first_sample; sample < end; sample++)
            write_line(out, labels->split, piece->shard, open.index, sample,
                       index_sample_label(labelled.index, sample));
        shard_close(&labelled);
    }
    shard_close(&open);
    return result;
}

struct measuring {
    const struct labels *labels;
    struct layout *layout;
};

static int measure_piece(void *context, size_t number, struct request *request)
{
    const struct measuring *measuring = context;
    struct buffer text = {0};
    int result = write_piece(measuring->labels, measuring->layout, number, &text, request);
    measuring->layout->pieces[number + 1].offset = text.size;
    buffer_free(&text);
    return result;
}

static int load_layout(void *context, struct cache_item *item, struct request *request)
{
    const struct labels *labels = context;
    const struct split *split = labels->split;
    int result = split_require_whole(labels->split, request);
    if (result)
        return result;
    size_t count = 1;
    for (size_t i = 0; i < split->shard_count; i++)
        count += divide_up(split_samples_served(split->shards[i]), SAMPLES_PER_PIECE);
    struct layout *layout = xcalloc(1, sizeof *layout + (count + 1) * sizeof(struct piece));
    layout->count = 1;
    for (uint32_t i = 0; i < split->shard_count; i++)
        for (uint32_t at = 0; at < split_samples_served(split->shards[i]); at += SAMPLES_PER_PIECE)
            layout->pieces[layout->count++] = (struct piece){i, at, 0};

    struct measuring measuring = {labels, layout};
    result = threads_for_each(count, core_count(), measure_piece, &measuring, request);
    for (size_t i = 0; i < count; i++)
        layout->pieces[i + 1].offset += layout->pieces[i].offset;
    if (result)
        free(layout);
    else
        item->value = layout;
    return result;
}

/* It is never evicted, so it outlives the release. */
static int get_layout(struct labels *labels, const struct layout **layout, struct request *request)
{
    struct cache_item *item;
    int result =
        cache_get(labels->layout, (struct cache_key){0}, load_layout, labels, &item, request);
    if (result)
        return result;
    *layout = item->value;
    cache_release(item);
    return 0;
}

static int generate_piece(struct node piece, struct buffer *out, struct request *request)
{
    const struct layout *layout;
    int result = get_layout(piece.view->owner, &layout, request);
    return result ? result : write_piece(piece.view->owner, layout, piece.place, out, request);
}

static int stat_samples(struct node file, struct entry *entry, struct request *request)
{
    const struct layout *layout;
    int result = get_layout(file.view->owner, &layout, request);
    if (result == 0)
        entry->size = layout->pieces[layout->count].offset;
    return result;
}

static int read_samples(struct node file, void *bytes, size_t size, uint64_t offset,
                        struct request *request)
{
    const struct layout *layout;
    int result = get_layout(file.view->owner, &layout, request);
    if (result)
        return result;
    size_t low = 0, high = layout->count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(layout->pieces[middle].offset <= offset ? &low : &high) = middle;
    }
    for (size_t done = 0; done < size && result == 0; low++) {
        size_t part = min_u64(size - done, layout->pieces[low + 1].offset - (offset + done));
        result =
            tree_generated_read((struct node){file.view, low}, generate_piece, (char *)bytes + done,
                                part, offset + done - layout->pieces[low].offset, request);
        done += part;
    }
    return result;
}

static int generate_class_map(struct node file, struct buffer *out, struct request *request)
{
    const struct labels *labels = file.view->owner;
    const struct class_table *table;
    int result = classes_table(labels->classes, labels->split, &table, request);
    for (size_t i = 0; result == 0 && i < table->names.count; i++)
        buffer_printf(out, "%s\n", table->names.items[i]);
    return result;
}

static int stat_class_map(struct node file, struct entry *entry, struct request *request)
{
    return tree_generated_stat(file, generate_class_map, entry, request);
}

static int read_class_map(struct node file, void *bytes, size_t size, uint64_t offset,
                          struct request *request)
{
    return tree_generated_read(file, generate_class_map, bytes, size, offset, request);
}

static void free_labels(void *labels)
{
    cache_destroy(((struct labels *)labels)->layout);
    free(labels);
}

struct node labels_top(struct tree *tree, struct classes *classes, struct split *split)
{
    static const struct view_ops samples_ops = {.stat = stat_samples, .read = read_samples};
    static const struct view_ops class_map_ops = {.stat = stat_class_map, .read = read_class_map};
    struct labels *labels = tree_own(tree, xmalloc(sizeof *labels), free_labels);
    *labels = (struct labels){classes, split, cache_create("label layout", 1, SIZE_MAX, free)};
    struct node top = folder_create(tree);
    folder_add(top, "class_map.txt", tree_top_of(tree, &class_map_ops, labels, 0));
    folder_add(top, "samples.tsv", tree_top_of(tree, &samples_ops, labels, 0));
    return top;
}
