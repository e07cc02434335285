/* The options that give a mix, and its place in the tree. */
#include "base/log.h"
#include "tree/folder.h"
#include "tree/mixed/mixed.h"
#include "workspace.h"

static const struct option_spec SPECS[] = {
    {.name = "resume",
     .value = "FILE",
     .help = "go on from a resume file, a checkpoint or a Hugging Face state"},
    {.name = "source",
     .value = "DATASET",
     .help = "a source, or the name of a split; repeat it for each",
     .repeats = true},
    {.name = "sources", .value = "FILE", .help = "the sources, one a line"},
    {.name = "probabilities",
     .value = "P,P,...",
     .help = "the weight of each source (default: equal)",
     .is_list = true},
    {.name = "seed", .value = "N", .help = "seed of the draws (default 0)"},
    {.name = "stop",
     .value = "RULE",
     .help = "first_exhausted (default), all_exhausted, all_exhausted_without_replacement, never"},
    {.name = "length", .value = "N", .help = "end the stream after at most N samples"},
    {0},
};

const struct option_group mix_options = {"Mixing", SPECS};

int workspace_open_mix(struct workspace *workspace, const struct options *options,
                       struct request *request)
{
    if (!options_has_any(options, &mix_options))
        return 0;
    struct mix_settings settings = {
        .resume = options_get(options, "resume"),
        .sources_file = options_get(options, "sources"),
        .probabilities = options_get(options, "probabilities"),
        .seed = options_get(options, "seed"),
        .stop = options_get(options, "stop"),
        .length = options_get(options, "length"),
        .shard_dir = options_get(options, "shard-dir"),
    };
    options_get_all(options, "source", &settings.sources);
    int result =
        mix_open(workspace->shards, workspace->dataset, &settings, &workspace->mix, request);
    strings_free(&settings.sources);
    return result;
}

void workspace_add_mixed(struct workspace *workspace)
{
    if (mix_plan(workspace->mix)->length == MIX_NO_LENGTH && mix_length_needs_scan(workspace->mix))
        log_note("some sources have no shard lengths, so a listing in mixed/ indexes their shards "
                 "to find where the stream ends; --length N bounds that");
    folder_add(tree_root(workspace->tree), "mixed", mixed_top(workspace->tree, workspace->mix));
}
