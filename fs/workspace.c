#include "workspace.h"

#include <string.h>

#include "base/text.h"
#include "dataset/subset/selection.h"
#include "store/location.h"
#include "tree/dataset_tree.h"
#include "tree/fields.h"

static const uint64_t DEFAULT_CACHE_SIZE = UINT64_C(10) << 30;

static const struct option_spec CACHE_SPECS[] = {
    {.name = "cache-dir",
     .value = "DIR",
     .help = "indexes and other caches (default: $SHARDFS_CACHE_DIR, else ~/.cache/shardfs)"},
    {.name = "cache-size",
     .value = "SIZE",
     .help = "bound on downloads and decompressed shards, such as 500M (default 10G)"},
    {0},
};

static const struct option_spec DATASET_SPECS[] = {
    {.name = "shard-dir",
     .value = "DIR|URL",
     .help = "where the manifest's shards are, if not beside it"},
    {.name = "index-dir",
     .value = "DIR|URL",
     .help = "published indexes; `index` writes there, and all else only reads"},
    {.name = "skip-bad-shards", .help = "serve what is whole, and hide what is damaged"},
    {.name = "key",
     .value = "RULE",
     .help = "where a file's name is cut into key and field: first-dot (default) or last-dot"},
    {.name = "image",
     .value = "FIELD",
     .help = "each sample's image (default: its first jpg, jpeg, png or webp)"},
    {.name = "label",
     .value = "SOURCE",
     .help = "where the label is: a field (default cls), json:KEY, path:dir, path:shard or "
             "file:TABLE"},
    {.name = "name-classes", .help = "add names to numbered classes, as in 0466-bullet_train"},
    {.name = "classes",
     .value = "N|FILE",
     .help = "the number of classes, or their names, one a line"},
    {.name = "columns",
     .value = "NAME[=NEW],...",
     .help = "the columns in a row's JSON; others are not read",
     .is_list = true},
    {.name = "fields",
     .value = "FIELD,...",
     .help = "the fields that by-index and mixed/ show, such as jpg,cls",
     .is_list = true},
    {0},
};

static const struct option_spec TREE_SPECS[] = {
    {.name = "views",
     .value = "NAME,...",
     .help = "show only these, such as by-class,labels (default: all)",
     .is_list = true},
    {0},
};

const struct option_group tree_options = {"The tree", TREE_SPECS};
const struct option_group cache_options = {"Caches", CACHE_SPECS};
const struct option_group dataset_options = {"Dataset", DATASET_SPECS};

int workspace_runtime(const struct options *options, struct runtime **runtime, struct error *error)
{
    const char *size_text = options_get(options, "cache-size");
    uint64_t size = DEFAULT_CACHE_SIZE;
    if (size_text && !text_to_size(size_text, &size))
        return FAIL(error, EUSAGE, "--cache-size %s: give bytes, or a number with K, M, G or T",
                    size_text);
    *runtime = runtime_create(options_get(options, "cache-dir"), size);
    return 0;
}

static int open_dataset(struct workspace *workspace, const char *dataset,
                        const struct options *options, struct request *request)
{
    struct class_settings settings = {options_get(options, "label"),
                                      options_get(options, "classes"),
                                      options_get(options, "name-classes") != NULL};
    TRY(dataset_open_selected(workspace->shards, dataset, NULL, options_get(options, "shard-dir"),
                              workspace->selection, &workspace->dataset, request));
    return classes_create(workspace->dataset, &settings, &workspace->classes, &request->error);
}

/* So that a mistyped name is told at once, and not by EIO in a job. */
static int try_columns(void *splits, size_t number, struct request *request)
{
    const struct split *split = ((struct split_list *)splits)->items[number];
    return split->shard_count ? shard_try_columns(split->shards[0], request) : 0;
}

int workspace_open(struct workspace *workspace, const char *dataset, const struct options *options,
                   bool publish, struct request *request)
{
    *workspace = (struct workspace){0};
    if (!dataset && !options_has_any(options, &mix_options))
        return FAIL(&request->error, EUSAGE, "give a DATASET, or a mix with --resume or --source");
    TRY(workspace_runtime(options, &workspace->runtime, &request->error));
    const char *columns = options_get(options, "columns");
    if (columns)
        TRY(chosen_columns_parse(&workspace->columns, columns, &request->error));
    const char *index_dir = options_get(options, "index-dir");
    const char *shard_dir = options_get(options, "shard-dir");
    if (index_dir && !location_is_supported(index_dir))
        return FAIL(&request->error, EINVAL, "--index-dir: " LOCATION_UNSUPPORTED);
    if (shard_dir && !location_is_supported(shard_dir))
        return FAIL(&request->error, EINVAL, "--shard-dir: " LOCATION_UNSUPPORTED);
    workspace->index_dir = index_dir ? location_absolute(index_dir) : NULL;
    const char *key = options_get(options, "key"), *label = options_get(options, "label");
    const char *image = options_get(options, "image");
    if (key && strcmp(key, "first-dot") != 0 && strcmp(key, "last-dot") != 0)
        return FAIL(&request->error, EUSAGE, "--key %s: give first-dot or last-dot", key);
    struct shard_pool_settings settings = {
        .cuts_at_last_dot = key && strcmp(key, "last-dot") == 0,
        .image_field = image ? image + (*image == '.') : NULL,
        .index_dir = workspace->index_dir,
        .publish = publish && index_dir,
        .keeps_published = options_get(options, "write-manifest") != NULL,
        .skip_bad_shards = options_get(options, "skip-bad-shards") != NULL,
        .columns = columns ? &workspace->columns : NULL,
    };
    workspace->shards = shard_pool_create(workspace->runtime, &settings);
    if (label)
        TRY(shard_pool_prepare_labels(workspace->shards, label, &request->error));
    /* A saved index would hide a header that has rotted since. */
    workspace->shards->rereads_headers = options_get(options, "deep") != NULL;
    TRY(workspace_open_selection(workspace, options, &request->error));
    if (dataset)
        TRY(open_dataset(workspace, dataset, options, request));
    return workspace_open_mix(workspace, options, request);
}

int workspace_build_tree(struct workspace *workspace, const struct options *options,
                         struct request *request)
{
    workspace->tree = tree_create(workspace->runtime, workspace->shards->skip_bad_shards);
    const char *fields = options_get(options, "fields");
    if (fields)
        TRY(fields_parse(tree_fields(workspace->tree), fields, &request->error));
    SCOPED(split_list_free) struct split_list splits = workspace_splits(workspace);
    if (workspace->columns.count)
        TRY(threads_for_each(splits.count, core_count(), try_columns, &splits, request));
    if (workspace->dataset)
        TRY(dataset_tree_add(workspace->tree, workspace->dataset, workspace->classes, request));
    if (workspace->mix)
        TRY(workspace_add_mixed(workspace, request));
    return workspace_finish_root(workspace, options, request);
}

int workspace_open_path(struct workspace *workspace, const struct options *options,
                        struct entry *entry, struct request *request)
{
    const struct strings *arguments = &options->arguments;
    const char *path = arguments->items[arguments->count - 1];
    const char *dataset = arguments->count > 1 ? arguments->items[0] : NULL;
    if (!dataset && !options_has_any(options, &mix_options))
        return FAIL(&request->error, EUSAGE,
                    "give a DATASET and then a PATH in its tree, such as /; or a mix with --resume "
                    "or --source");
    TRY(workspace_open(workspace, dataset, options, false, request));
    TRY(workspace_build_tree(workspace, options, request));
    int result = tree_resolve(workspace->tree, path, entry, request);
    if (result == -EIO && !*request->error.text)
        error_format(&request->error, "%s: it marks a directory that lacks something", path);
    return result;
}

void workspace_close(struct workspace *workspace)
{
    if (!workspace->runtime)
        return;
    runtime_stop(workspace->runtime);
    tree_destroy(workspace->tree);
    if (workspace->mix)
        mix_free(workspace->mix);
    classes_destroy(workspace->classes);
    dataset_free(workspace->dataset);
    selection_free(workspace->selection);
    shard_pool_destroy(workspace->shards);
    runtime_destroy(workspace->runtime);
    free(workspace->index_dir);
    chosen_columns_free(&workspace->columns);
}

struct split_list workspace_splits(const struct workspace *workspace)
{
    size_t own = workspace->dataset ? workspace->dataset->split_count : 0;
    size_t sources = workspace->mix ? mix_source_count(workspace->mix) : 0;
    struct split_list list = {xcalloc(own + sources, sizeof(struct split *)), 0};
    for (size_t i = 0; i < own; i++)
        list.items[list.count++] = &workspace->dataset->splits[i];
    for (size_t i = 0; i < sources; i++) {
        struct split *split = mix_source_split(workspace->mix, i);
        size_t seen = 0;
        while (seen < list.count && list.items[seen] != split)
            seen++;
        if (seen == list.count)
            list.items[list.count++] = split;
    }
    return list;
}
