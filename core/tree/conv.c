#include "tree/conv.h"

#include "tree/derived.h"
#include "tree/folder.h"

struct tensors {
    struct derivation derivation;
    struct results *results;
    const struct layer *layer;
    enum tensor_kind kind;
};

static int get_tensor(const struct derivation *derivation, struct shard *shard, uint32_t image,
                      struct cache_item **item, struct request *request)
{
    const struct tensors *tensors = CONTAINER_OF(derivation, struct tensors, derivation);
    struct result_key key = {shard, image, tensors->layer, tensors->kind};
    return results_get(tensors->results, &key, item, request);
}

static bool has_tensor(const struct derivation *derivation, struct shard *shard, uint32_t image)
{
    const struct tensors *tensors = CONTAINER_OF(derivation, struct tensors, derivation);
    struct result_key key = {shard, image, tensors->layer, tensors->kind};
    return results_has(tensors->results, &key);
}

static void add_tensors(struct node folder, struct results *results, const struct layer *layer,
                        enum tensor_kind kind)
{
    static const struct derivation_ops ops = {get_tensor, has_tensor};
    struct tensors *tensors = tree_own(folder.view->tree, xmalloc(sizeof *tensors), free);
    *tensors = (struct tensors){{&ops, ".npy", layer_file_size(layer, kind)}, results, layer, kind};
    derived_add_mirrors(folder, &tensors->derivation);
}

const struct results *conv_add(struct tree *tree, struct layer_list *layers, const char *store)
{
    struct results *results =
        tree_own(tree, results_create(tree_runtime(tree), layers, store), results_free);
    struct node top = folder_create(tree);
    for (size_t i = 0; i < results->layers.count; i++) {
        const struct layer *layer = &results->layers.items[i];
        struct node shape = folder_add_folder(top, layer->name.text);
        for (size_t file = 0; file < LAYER_FILES; file++) {
            struct buffer content = {0};
            layer_files[file].append(layer, &content);
            folder_add_bytes(shape, layer_files[file].name, &content);
        }
        add_tensors(shape, results, layer, TENSOR_OUTPUT);
        add_tensors(folder_add_folder(shape, "input"), results, layer, TENSOR_INPUT);
    }
    folder_add(tree_root(tree), "conv", top);
    return results;
}
