#include "conv/precompute.h"

#include <stdio.h>
#include <string.h>

#include "base/log.h"
#include "base/text.h"
#include "command.h"
#include "conv_setup.h"

static const struct option_spec SPECS[] = {
    {.name = "shape",
     .value = "NAME|all",
     .help = "the shape to store; repeat it for more",
     .repeats = true},
    {.name = "split",
     .value = "NAME",
     .help = "the split to store; repeat it for more (default: all)",
     .repeats = true},
    {.name = "dry-run", .help = "only say how much room it needs"},
    {.name = "verify", .help = "read what is stored already, and replace what is damaged"},
    {0},
};

static const struct option_group precompute_options = {"Precomputing", SPECS};

static bool has_string(const struct strings *list, const char *text)
{
    for (size_t i = 0; i < list->count; i++) {
        if (strcmp(list->items[i], text) == 0)
            return true;
    }
    return false;
}

static int choose_layers(const struct workspace *workspace, const struct options *options,
                         struct layer_list *layers, struct request *request)
{
    struct strings names = {0};
    options_get_all(options, "shape", &names);
    bool wants_all = has_string(&names, "all");
    int result = conv_setup_layers(workspace, options, wants_all ? NULL : &names, layers, request);
    if (result == 0 && !options_get(options, "weights"))
        log_note(CONV_NOT_PRETRAINED);
    strings_free(&names);
    return result;
}

static int choose_splits(const struct workspace *workspace, const struct options *options,
                         struct split_list *splits, struct error *error)
{
    *splits = workspace_splits(workspace);
    struct strings wanted = {0}, present = {0};
    struct buffer listed = {0};
    options_get_all(options, "split", &wanted);
    size_t kept = 0;
    for (size_t i = 0; i < splits->count; i++) {
        const char *name = splits->items[i]->name;
        strings_add(&present, xstrdup(name));
        buffer_printf(&listed, "%s%s", i ? ", " : "", name);
        if (!wanted.count || has_string(&wanted, name))
            splits->items[kept++] = splits->items[i];
    }
    splits->count = kept;
    int result = 0;
    for (size_t i = 0; i < wanted.count && !result; i++) {
        if (!has_string(&present, wanted.items[i]))
            result = FAIL(error, EUSAGE, "there is no split \"%s\"; the dataset has %s",
                          wanted.items[i], listed.data);
    }
    buffer_free(&listed);
    strings_free(&present);
    strings_free(&wanted);
    return result;
}

static int report(const struct precompute_job *job, const struct precompute_totals *totals,
                  bool skips_bad_shards, struct error *error)
{
    if (totals->images && !job->dry_run)
        printf("%s file%s stored (%s), %s there already, in %s\n",
               text_of_count(totals->written).text, text_plural(totals->written),
               text_of_size(totals->written_bytes).text, text_of_count(totals->kept).text,
               job->store);
    if (totals->bad_images)
        return FAIL(error, EIO, "%s image%s could not be decoded; the others are stored",
                    text_of_count(totals->bad_images).text, text_plural(totals->bad_images));
    if (totals->damaged_shards && !skips_bad_shards)
        return FAIL(error, EIO,
                    "%s shard%s damaged or missing, so images may be lacking; --skip-bad-shards "
                    "accepts that",
                    text_of_count(totals->damaged_shards).text,
                    totals->damaged_shards == 1 ? " is" : "s are");
    if (!totals->images)
        return FAIL(error, EINVAL, "no sample has an image: a jpg, jpeg, png or webp field");
    return 0;
}

static int precompute(const struct workspace *workspace, const struct options *options,
                      const char *store, struct request *request)
{
    struct split_list splits;
    struct layer_list layers = {0};
    int result = choose_splits(workspace, options, &splits, &request->error);
    if (result == 0)
        result = choose_layers(workspace, options, &layers, request);
    struct precompute_job job = {
        .layers = &layers,
        .store = store,
        .splits = splits.items,
        .split_count = splits.count,
        .verify = options_get(options, "verify") != NULL,
        .dry_run = options_get(options, "dry-run") != NULL,
    };
    struct precompute_totals totals;
    if (result == 0)
        result = precompute_run(&job, &totals, request);
    if (result == 0)
        result = report(&job, &totals, workspace->shards->skip_bad_shards, &request->error);
    layers_free(&layers);
    free(splits.items);
    return result;
}

static int run(const struct options *options, struct request *request)
{
    if (!options_get(options, "shape"))
        return FAIL(&request->error, EUSAGE,
                    "say what to store: --shape shape-3-224-224-3-32-2-0, or --shape all");
    char *store = conv_setup_store(options);
    if (!store)
        return FAIL(&request->error, EUSAGE, "there is no home directory; give --activations DIR");
    struct workspace workspace;
    int result = workspace_open(&workspace, options->arguments.items[0], options, false, request);
    if (result == 0)
        result = precompute(&workspace, options, store, request);
    workspace_close(&workspace);
    free(store);
    return result;
}

const struct command precompute_command = {
    .name = "precompute",
    .arguments = "DATASET --shape NAME|all",
    .summary = "store the files of conv/, so that mounts need not decode",
    .min_arguments = 1,
    .max_arguments = 1,
    .groups = {&precompute_options, &conv_options, &dataset_options, &cache_options},
    .run = run,
};
