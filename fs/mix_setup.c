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
    {.name = "seed", .value = "N", .help = "seed of the draws and of the shuffle (default 0)"},
    {.name = "shuffle",
     .value = "all|N",
     .help = "shuffle each pass: all of it, or its shards and windows of N samples"},
    {.name = "lanes",
     .value = "L",
     .help = "sub-streams; a world whose size divides L reads only its share (default 1)"},
    {.name = "epochs",
     .value = "E",
     .help = "end the stream after E times the samples of all sources"},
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
        .shuffle = options_get(options, "shuffle"),
        .lanes = options_get(options, "lanes"),
        .epochs = options_get(options, "epochs"),
        .shard_dir = options_get(options, "shard-dir"),
        .selection = workspace->selection,
    };
    options_get_all(options, "source", &settings.sources);
    int result =
        mix_open(workspace->shards, workspace->dataset, &settings, &workspace->mix, request);
    strings_free(&settings.sources);
    return result;
}

int workspace_add_mixed(struct workspace *workspace, struct request *request)
{
    TRY(mix_start(workspace->mix, request));
    if (mix_plan(workspace->mix)->length == MIX_NO_LENGTH && mix_length_needs_scan(workspace->mix))
        log_note("some sources have no shard lengths, so a listing in mixed/ indexes their shards "
                 "to find where the stream ends; --length N bounds that");
    folder_add(tree_root(workspace->tree), "mixed", mixed_top(workspace->tree, workspace->mix));
    return 0;
}
