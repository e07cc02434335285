#include <stdio.h>

#include "base/log.h"
#include "base/progress.h"
#include "base/text.h"
#include "command.h"
#include "workspace.h"

struct indexing {
    const struct workspace *workspace;
    struct split *split;
    struct progress progress;
    atomic_uint_fast64_t samples, bad_shards;
};

static bool is_in_dataset(const struct dataset *dataset, const struct split *split)
{
    return dataset && dataset_find_split(dataset, split->name) == split;
}

/* A bad shard does not stop the others. */
static int index_shard(void *context, size_t position, struct request *request)
{
    struct indexing *indexing = context;
    const struct workspace *workspace = indexing->workspace;
    struct shard *shard = indexing->split->shards[position];
    const char *labels = is_in_dataset(workspace->dataset, indexing->split)
                             ? classes_label_source(workspace->classes, indexing->split)
                             : "cls";
    struct open_shard open;
    int result = shard_open_labels(shard, labels, &open, request);
    if (result == 0) {
        indexing->samples += shard_summary(shard)->sample_count;
        shard_close(&open);
    } else {
        log_fault("%s", request->error.text);
    }
    indexing->bad_shards += result || split_shard_is_short(shard);
    progress_advance(&indexing->progress, 1);
    return 0;
}

static int index_all(const struct workspace *workspace, struct request *request)
{
    SCOPED(split_list_free) struct split_list splits = workspace_splits(workspace);
    struct indexing indexing = {.workspace = workspace};
    uint64_t shards = 0;
    for (size_t i = 0; i < splits.count; i++)
        shards += splits.items[i]->shard_count;
    progress_start(&indexing.progress, "indexing", shards);
    int result = 0;
    for (size_t i = 0; i < splits.count && result == 0; i++) {
        indexing.split = splits.items[i];
        result = threads_for_each(indexing.split->shard_count, split_index_threads(indexing.split),
                                  index_shard, &indexing, request);
    }
    progress_finish(&indexing.progress);
    printf("%s shard%s, %s sample%s: %s indexed now, %s already indexed\n",
           text_of_count(shards).text, text_plural(shards), text_of_count(indexing.samples).text,
           text_plural(indexing.samples), text_of_count(workspace->shards->indexes_built).text,
           text_of_count(workspace->shards->indexes_loaded).text);
    if (result == 0 && indexing.bad_shards && !workspace->shards->skip_bad_shards)
        result = FAIL(&request->error, EIO, "%s of %s shard%s could not be indexed whole",
                      text_of_count(indexing.bad_shards).text, text_of_count(shards).text,
                      text_plural(shards));
    return result;
}

static int run(const struct options *options, struct request *request)
{
    SCOPED_WORKSPACE workspace = {0};
    const char *dataset = options->arguments.count ? options->arguments.items[0] : NULL;
    TRY(workspace_open(&workspace, dataset, options, true, request));
    return index_all(&workspace, request);
}

const struct command index_command = {
    .name = "index",
    .arguments = "[DATASET] [options]",
    .summary = "index every shard ahead of time, in parallel",
    .max_arguments = 1,
    .groups = {&dataset_options, &cache_options, &mix_options},
    .run = run,
};
