#include "conv/results.h"

#include "base/log.h"
#include "base/path.h"
#include "conv/activations.h"
#include "conv/member_image.h"

/*
 * The kernel keeps what was read, so this need only hold the files that are being read, piece by
 * piece, and those made ahead.
 */
enum { FILES_KEPT = 1024, LEAST_BYTES_KEPT = 64 << 20, FILES_KEPT_PER_CORE = 8 };

struct results *results_create(struct runtime *runtime, struct layer_list *layers,
                               const char *store)
{
    size_t largest = 0;
    for (size_t i = 0; i < layers->count; i++) {
        largest = max_u64(largest, activations_size(&layers->items[i]));
        largest = max_u64(largest, layer_file_size(&layers->items[i], TENSOR_INPUT));
    }
    size_t bytes = min_u64(largest * FILES_KEPT_PER_CORE * core_count(), 4 * LIMIT_TENSOR_BYTES);
    struct results *results = xcalloc(1, sizeof *results);
    results->cache = runtime_add_cache(runtime, "conv results", FILES_KEPT,
                                       max_u64(bytes, LEAST_BYTES_KEPT), free);
    results->layers = *layers;
    results->store = store ? path_absolute(store) : NULL;
    *layers = (struct layer_list){0};
    return results;
}

void results_free(void *owned)
{
    struct results *results = owned;
    layers_free(&results->layers);
    free(results->store);
    free(results);
}

struct load {
    struct results *results;
    const struct result_key *key;
};

static bool read_stored(const struct load *load, const struct member_image *image, void *file)
{
    if (!load->results->store || load->key->kind != TENSOR_OUTPUT)
        return false;
    struct activation_key key = {load->results->store, load->key->layer,
                                 activations_hash_image(image->bytes.data, image->bytes.size)};
    struct error error;
    int result = activations_read(&key, file, &error);
    if (result && result != -ENOENT)
        log_warning("%s; it is computed instead, and `shardfs precompute --verify` replaces it",
                    error.text);
    return result == 0;
}

static int compute(const struct result_key *key, const struct member_image *image, void *file,
                   struct request *request)
{
    struct image decoded;
    int result = member_image_decode(image, key->layer, 1, &decoded, request);
    if (result)
        return result;
    struct crop crop = layer_crop(key->layer, &decoded);
    image_free(&decoded);
    layer_compute(key->layer, key->kind, &crop, file);
    crop_free(&crop);
    return 0;
}

static int load_result(void *context, struct cache_item *item, struct request *request)
{
    const struct load *load = context;
    const struct result_key *key = load->key;
    struct member_image image;
    int result = member_image_open(&image, key->shard, key->member, request);
    if (result)
        return result;
    size_t size = layer_file_size(key->layer, key->kind) + ACTIVATIONS_TRAILER_BYTES;
    void *file = xmalloc(size);
    if (read_stored(load, &image, file))
        load->results->from_store++;
    else if ((result = compute(key, &image, file, request)) == 0)
        load->results->computed++;
    member_image_close(&image);
    if (result)
        free(file);
    else
        *item = (struct cache_item){file, size};
    return result;
}

static struct cache_key cache_key_of(const struct results *results, const struct result_key *key)
{
    uint64_t tensor = (uint64_t)(key->layer - results->layers.items) * TENSOR_KINDS + key->kind;
    return (struct cache_key){shard_serial(key->shard), tensor << 32 | key->member};
}

int results_get(struct results *results, const struct result_key *key, struct cache_item **item,
                struct request *request)
{
    struct load load = {results, key};
    int result =
        cache_get(results->cache, cache_key_of(results, key), load_result, &load, item, request);
    return is_fault(result) ? -EIO : result;
}

bool results_has(struct results *results, const struct result_key *key)
{
    return cache_has(results->cache, cache_key_of(results, key));
}
