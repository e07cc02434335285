/* The manifests of timm, wids, open_clip and img2dataset. */
#include <inttypes.h>
#include <string.h>

#include "base/limits.h"
#include "base/log.h"
#include "base/path.h"
#include "base/text.h"
#include "dataset/dataset_draft.h"
#include "dataset/pattern.h"
#include "store/location.h"

static const char STATS_ENDING[] = "_stats.json";

struct manifest {
    struct dataset_draft *draft;
    const struct json_document *document;
    const char *location;
    struct error *error;
};

#define REFUSE(manifest, node, ...) \
    JSON_FAIL((manifest)->document, node, (manifest)->error, __VA_ARGS__)

/* Python writes null for what it leaves out. */
static const cJSON *optional(const cJSON *object, const char *key)
{
    const cJSON *member = json_get(object, key);
    return cJSON_IsNull(member) ? NULL : member;
}

static int read_count(const struct manifest *manifest, const cJSON *node, uint64_t *count)
{
    *count = COUNT_UNKNOWN;
    int result = node ? json_to_u64(manifest->document, node, count, manifest->error) : 0;
    if (node && result == 0 && *count > LIMIT_SAMPLES)
        return REFUSE(manifest, node, "past the limit of %s samples",
                      text_of_count(LIMIT_SAMPLES).text);
    return result;
}

/* `node` is what to blame. */
static int add_shard(const struct manifest *manifest, struct split *split, const cJSON *node,
                     const char *name, uint64_t promised)
{
    if (!*name || strlen(name) >= PATH_MAX)
        return REFUSE(manifest, node, "a shard's name must have 1 to %d bytes", PATH_MAX - 1);
    if (!location_is_supported(name))
        return REFUSE(manifest, node, LOCATION_UNSUPPORTED);
    if (text_starts_with(name, "pipe:"))
        return REFUSE(manifest, node, "commands are never run; give the shard's path or URL");
    if (!location_may_name(manifest->location, name))
        return REFUSE(manifest, node, "a manifest from a URL cannot name a local file");

    /* With --shard-dir, what the manifest says of another machine no longer holds. */
    const char *directory = manifest->draft->dataset->directory;
    bool moved = manifest->draft->shard_dir && location_is_absolute(name);
    char *relative = moved ? location_name(name) : xstrdup(name);
    char *location = location_join(directory, relative);
    int result = 0;
    if (!location_may_name(manifest->location, location) &&
        strstr(location + strlen(directory), "/../"))
        result = REFUSE(manifest, node, "a manifest from a URL cannot lead out of --shard-dir");
    else if (draft_add_shard(manifest->draft, split, location, promised, manifest->error))
        result = REFUSE(manifest, node, "%s", manifest->error->text);
    free(location);
    free(relative);
    return result;
}

static int read_filenames(const struct manifest *manifest, const cJSON *node, struct strings *names)
{
    if (cJSON_IsString(node))
        return pattern_expand(node->valuestring, false, names, manifest->error)
                   ? REFUSE(manifest, node, "%s", manifest->error->text)
                   : 0;
    int result = json_expect(manifest->document, node, cJSON_Array, manifest->error);
    for (const cJSON *name = node->child; name && result == 0; name = name->next)
        if ((result = json_expect(manifest->document, name, cJSON_String, manifest->error)) == 0)
            strings_add(names, xstrdup(name->valuestring));
    return result;
}

static int add_timm_shards(const struct manifest *manifest, struct split *split,
                           const cJSON *filenames, const cJSON *lengths)
{
    struct strings names = {0};
    int result = read_filenames(manifest, filenames, &names);
    if (result == 0 && lengths)
        result = json_expect(manifest->document, lengths, cJSON_Array, manifest->error);
    if (result == 0 && lengths && (size_t)cJSON_GetArraySize(lengths) != names.count)
        result = REFUSE(manifest, lengths, "%d lengths for %zu filenames; give one for each",
                        cJSON_GetArraySize(lengths), names.count);
    const cJSON *length = lengths ? lengths->child : NULL, *name = filenames->child;
    for (size_t i = 0; i < names.count && result == 0; i++) {
        uint64_t promised;
        if ((result = read_count(manifest, length, &promised)) == 0)
            result = add_shard(manifest, split, name ? name : filenames, names.items[i], promised);
        length = length ? length->next : NULL;
        name = name ? name->next : NULL;
    }
    strings_free(&names);
    return result;
}

static int check_total(const struct manifest *manifest, const struct split *split,
                       const cJSON *node)
{
    uint64_t total = 0;
    for (size_t i = 0; i < split->shard_count; i++) {
        if (shard_promised(split->shards[i]) == COUNT_UNKNOWN)
            return 0;
        total += shard_promised(split->shards[i]);
    }
    if (total > LIMIT_SAMPLES)
        return REFUSE(manifest, node, "past the limit of %s samples",
                      text_of_count(LIMIT_SAMPLES).text);
    if (split->declared_samples != COUNT_UNKNOWN && split->declared_samples != total) {
        json_blame(manifest->document, json_get(node, "num_samples"), manifest->error,
                   "%" PRIu64 ", but shard_lengths add up to %" PRIu64 ", and they decide",
                   split->declared_samples, total);
        log_warning("%s", manifest->error->text);
    }
    return 0;
}

static int read_timm_split(const struct manifest *manifest, const cJSON *node)
{
    const cJSON *filenames, *label = optional(node, "alt_label");
    if (!path_is_component(node->string))
        return REFUSE(manifest, node,
                      "this split's name cannot be a directory: it must have 1 to 255 bytes and "
                      "no /, and not be . or ..");
    if (manifest->draft->dataset->split_count >= LIMIT_SPLITS)
        return REFUSE(manifest, node, "more than the limit of %d splits", LIMIT_SPLITS);
    int result =
        json_require(manifest->document, node, "filenames", 0, &filenames, manifest->error);
    if (result == 0 && label)
        result = json_expect(manifest->document, label, cJSON_String, manifest->error);
    if (result)
        return result;

    struct split *split = draft_split(manifest->draft, node->string);
    if (label && *label->valuestring)
        split->label_source = xformat("json:%s", label->valuestring);
    result = read_count(manifest, optional(node, "num_samples"), &split->declared_samples);
    if (result == 0)
        result = add_timm_shards(manifest, split, filenames, optional(node, "shard_lengths"));
    return result ? result : check_total(manifest, split, node);
}

static int read_timm(const struct manifest *manifest, const cJSON *splits)
{
    int result = json_expect(manifest->document, splits, cJSON_Object, manifest->error);
    for (const cJSON *split = splits->child; split && result == 0; split = split->next)
        result = read_timm_split(manifest, split);
    return result;
}

static int read_wids_base(const struct manifest *manifest, const cJSON *base)
{
    struct dataset *dataset = manifest->draft->dataset;
    int result = json_expect(manifest->document, base, cJSON_String, manifest->error);
    if (result || manifest->draft->shard_dir || !*base->valuestring)
        return result;
    if (!location_may_name(manifest->location, base->valuestring))
        return REFUSE(manifest, base, "a manifest from a URL cannot name a local file");
    if (!location_is_supported(base->valuestring))
        return REFUSE(manifest, base, LOCATION_UNSUPPORTED);
    char *directory = location_join(dataset->directory, base->valuestring);
    free(dataset->directory);
    dataset->directory = directory;
    return 0;
}

static int read_wids(const struct manifest *manifest, const cJSON *list)
{
    const struct json_document *document = manifest->document;
    const cJSON *base = optional(document->root, "base");
    const cJSON *others = optional(document->root, "datasets");
    if (others && others->child)
        return REFUSE(manifest, others, "nested datasets are not read; list their shards instead");
    int result = json_expect(document, list, cJSON_Array, manifest->error);
    if (result == 0 && base)
        result = read_wids_base(manifest, base);
    struct split *split = draft_split(manifest->draft, "train");
    for (const cJSON *shard = list->child; shard && result == 0; shard = shard->next) {
        const cJSON *url;
        uint64_t promised;
        if ((result = json_require(document, shard, "url", cJSON_String, &url, manifest->error)) ||
            (result = read_count(manifest, optional(shard, "nsamples"), &promised)))
            break;
        result = add_shard(manifest, split, url, url->valuestring, promised);
    }
    return result ? result : check_total(manifest, split, list);
}

static int compare_shards(const void *a, const void *b)
{
    return text_compare_natural(shard_location(*(struct shard *const *)a),
                                shard_location(*(struct shard *const *)b));
}

/* The keys come in whatever order the directory was listed, so their order means nothing. */
static int read_sizes(const struct manifest *manifest, const cJSON *sizes)
{
    struct split *split = draft_split(manifest->draft, "train");
    for (const cJSON *size = sizes->child; size; size = size->next) {
        uint64_t promised;
        int result = shard_name_is_known(size->string)
                         ? read_count(manifest, size, &promised)
                         : REFUSE(manifest, size, "this is not the name of a shard");
        if (result || (result = add_shard(manifest, split, size, size->string, promised)))
            return result;
    }
    qsort(split->shards, split->shard_count, sizeof *split->shards, compare_shards);
    return check_total(manifest, split, sizes);
}

int manifest_read(struct dataset_draft *draft, const char *location,
                  const struct json_document *document, struct error *error)
{
    struct manifest manifest = {draft, document, location, error};
    struct dataset *dataset = draft->dataset;
    const cJSON *root = document->root, *name = json_get(root, "name");
    const cJSON *splits = json_get(root, "splits"), *list = json_get(root, "shardlist");
    dataset->manifest = xstrdup(location);
    dataset->directory =
        draft->shard_dir ? xstrdup(draft->shard_dir) : location_directory(location);
    dataset->name = cJSON_IsString(name) ? xstrdup(name->valuestring) : NULL;

    int result;
    if (splits && list) {
        result = REFUSE(&manifest, list, "ambiguous: it has both \"splits\" and \"shardlist\"");
    } else if (splits || list) {
        result = splits ? read_timm(&manifest, splits) : read_wids(&manifest, list);
    } else if (cJSON_IsObject(root) && root->child && shard_name_is_known(root->child->string)) {
        result = read_sizes(&manifest, root);
    } else {
        json_blame(document, root, error,
                   "not a manifest: expected an object with \"splits\" (timm), \"shardlist\" "
                   "(wids), or shard names and their counts (sizes.json)");
        result = -ENOMSG;
    }
    if (result == 0 && !draft->shard_count)
        result = REFUSE(&manifest, splits ? splits : list, "it lists no shards");
    return result;
}

static int load_json(const struct dataset_draft *draft, const char *location,
                     struct json_document *document, struct request *request)
{
    struct buffer text = {0};
    char *name = location_for_display(location);
    int result = store_fetch(draft->pool->stores, location, LIMIT_TEXT_BYTES, &text, request);
    if (result == 0)
        result = json_parse_saved(document, name, &text, &request->error);
    free(name);
    buffer_free(&text);
    return result;
}

int manifest_load(struct dataset_draft *draft, const char *location, struct request *request)
{
    struct json_document document = {0};
    int result = load_json(draft, location, &document, request);
    if (result == 0)
        result = manifest_read(draft, location, &document, &request->error);
    json_free(&document);
    return result;
}

bool manifest_is_stats(const char *location)
{
    return text_ends_with_nocase(location, STATS_ENDING);
}

/* Beside a tar, img2dataset's Parquet file holds only metadata. */
static char *shard_of_stats(const struct dataset_draft *draft, const char *location)
{
    char *name = location_name(location);
    char *moved = draft->shard_dir ? location_join(draft->shard_dir, name) : xstrdup(location);
    int stem = (int)(strlen(moved) - strlen(STATS_ENDING));
    char *shard = xformat("%.*s.tar", stem, moved);
    free(moved);
    free(name);
    return shard;
}

int manifest_load_stats(struct dataset_draft *draft, const char *split, const char *location,
                        struct request *request)
{
    struct json_document document = {0};
    struct manifest manifest = {draft, &document, location, &request->error};
    const cJSON *successes;
    uint64_t promised;
    int result = load_json(draft, location, &document, request);
    if (result == 0)
        result = json_require(&document, document.root, "successes", 0, &successes, manifest.error);
    if (result == 0)
        result = read_count(&manifest, successes, &promised);
    if (result == 0) {
        char *shard = shard_of_stats(draft, location);
        result = draft_add_shard(draft, draft_split(draft, split), shard, promised, manifest.error);
        free(shard);
    }
    json_free(&document);
    return result;
}
