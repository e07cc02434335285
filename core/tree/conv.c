/* A view here has the places of another. Its argument is the inode of that one's place 0. */
#include "tree/conv.h"

#include <limits.h>
#include <string.h>

#include "base/log.h"
#include "base/text.h"
#include "tree/conv_ahead.h"
#include "tree/folder.h"

static const char ENDING[] = ".npy";
enum { ENDING_BYTES = sizeof ENDING - 1 };

static const struct view_ops CONV_OPS;

static struct node inner_of(struct node node)
{
    return (struct node){tree_node(node.view->tree, node.view->argument).view, node.place};
}

static uint64_t file_size(const struct conv_lens *lens)
{
    return layer_file_size(lens->layer, lens->kind);
}

static bool is_mirrored(const struct entry *entry)
{
    const struct view_ops *ops = entry->node.view->ops;
    return entry->is_directory ? ops->lookup_image || ops->leads_to_images : entry->image_stem != 0;
}

static int mirror(struct conv_lens *lens, struct entry *entry, struct request *request)
{
    struct node inner = entry->node;
    *entry = (struct entry){.node.place = inner.place,
                            .is_directory = entry->is_directory,
                            .size = entry->is_directory ? 0 : file_size(lens)};
    return tree_view(inner.view->tree, &CONV_OPS, lens, node_inode((struct node){inner.view, 0}),
                     &entry->node.view, request);
}

static int stat_node(struct node node, struct entry *entry, struct request *request)
{
    struct entry inner;
    int result = tree_stat(inner_of(node), &inner, request);
    if (result)
        return result;
    entry->is_directory = inner.is_directory;
    entry->size = inner.is_directory ? 0 : file_size(node.view->owner);
    return 0;
}

static int lookup_tensor(struct node inner, const char *name, struct entry *entry,
                         struct request *request)
{
    size_t length = strlen(name);
    if (!inner.view->ops->lookup_image || length <= ENDING_BYTES ||
        strcmp(name + length - ENDING_BYTES, ENDING) != 0)
        return -ENOENT;
    char stem[NAME_MAX + 1];
    memcpy(stem, name, length - ENDING_BYTES);
    stem[length - ENDING_BYTES] = '\0';
    return inner.view->ops->lookup_image(inner, stem, entry, request);
}

static int lookup(struct node directory, const char *name, struct entry *entry,
                  struct request *request)
{
    struct node inner = inner_of(directory);
    int result = lookup_tensor(inner, name, entry, request);
    if (is_fault(result)) {
        int other = tree_lookup(inner, name, entry, request);
        if (other == 0 ? entry->is_directory && is_mirrored(entry) : other != -ENOENT)
            result = other;
    }
    return result ? result : mirror(directory.view->owner, entry, request);
}

struct filter {
    struct listing listing;
    struct listing *outer;
    struct conv_lens *lens;
    struct request *request;
    int result;
};

static bool add_mirrored(struct listing *listing, const char *name, const struct entry *inner,
                         uint64_t next)
{
    struct filter *filter = CONTAINER_OF(listing, struct filter, listing);
    if (!inner->node.view) /* a marker of damage */
        return filter->outer->add(filter->outer, name, inner, next);
    if (!is_mirrored(inner))
        return true;
    char renamed[NAME_MAX + 1];
    if (inner->image_stem + ENDING_BYTES > NAME_MAX) {
        log_warning("conv/: %s has no room for .npy in its name; by-index has the sample", name);
        return true;
    }
    if (!inner->is_directory) {
        memcpy(renamed, name, inner->image_stem);
        memcpy(renamed + inner->image_stem, ENDING, sizeof ENDING);
    }
    struct entry entry = *inner;
    filter->result = mirror(filter->lens, &entry, filter->request);
    return !filter->result &&
           filter->outer->add(filter->outer, entry.is_directory ? name : renamed, &entry, next);
}

static int list(struct node directory, uint64_t from, struct listing *listing,
                struct request *request)
{
    struct filter filter = {{add_mirrored, false}, listing, directory.view->owner, request, 0};
    int result = tree_list(inner_of(directory), from, &filter.listing, request);
    return result ? result : filter.result;
}

static int lend(struct node file, const void **content, size_t *size, struct cache_item **item,
                uint64_t offset, struct request *request)
{
    const struct conv_lens *lens = file.view->owner;
    struct result_key key;
    int result = conv_key_of(lens, inner_of(file), &key, request);
    if (result || (result = results_get(lens->results, &key, item, request)))
        return result;
    *content = (*item)->value;
    *size = file_size(lens);
    if (offset == 0)
        conv_ahead_note_read(lens, inner_of(file));
    return 0;
}

static int read_file(struct node file, void *bytes, size_t size, uint64_t offset,
                     struct request *request)
{
    const void *content;
    size_t whole;
    struct cache_item *item;
    int result = lend(file, &content, &whole, &item, offset, request);
    if (result)
        return result;
    memcpy(bytes, (const char *)content + offset, size);
    cache_release(item);
    return 0;
}

static const struct view_ops CONV_OPS = {
    .stat = stat_node, .lookup = lookup, .list = list, .read = read_file, .lend = lend};

static void add_mirrors(struct node folder, struct conv_lens settings)
{
    static const char *const names[] = {"by-class", "by-index", "by-shard", "mixed"};
    struct tree *tree = folder.view->tree;
    struct conv_lens *lens = tree_own(tree, xmalloc(sizeof *lens), free);
    *lens = settings;
    struct request request;
    request_init(&request, false);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct entry entry;
        if (tree_lookup(tree_root(tree), names[i], &entry, &request) == 0 &&
            mirror(lens, &entry, &request) == 0)
            folder_add(folder, names[i], entry.node);
    }
}

struct node conv_top(struct tree *tree, struct runtime *runtime, struct layer_list *layers,
                     const char *store)
{
    struct results *results = tree_own(tree, results_create(runtime, layers, store), results_free);
    struct conv_ahead *ahead = tree_own(tree, conv_ahead_create(runtime), free);
    struct node top = folder_create(tree);
    for (size_t i = 0; i < results->layers.count; i++) {
        const struct layer *layer = &results->layers.items[i];
        struct node shape = folder_add_folder(top, layer->name.text);
        for (size_t file = 0; file < LAYER_FILES; file++) {
            struct buffer content = {0};
            layer_files[file].append(layer, &content);
            folder_add_bytes(shape, layer_files[file].name, &content);
        }
        add_mirrors(shape, (struct conv_lens){results, ahead, layer, TENSOR_OUTPUT});
        add_mirrors(folder_add_folder(shape, "input"),
                    (struct conv_lens){results, ahead, layer, TENSOR_INPUT});
    }
    return top;
}
