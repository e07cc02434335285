#include "demo/demo.h"

#include <stdio.h>

#include "command.h"

static const struct option_spec SPECS[] = {
    {.name = "resume", .value = "FILE", .help = "make up sources that fit this resume file"},
    {0},
};

static const struct option_group demo_options = {"Demo", SPECS};

static int run(const struct options *options, struct request *request)
{
    const char *directory = options->arguments.items[0], *resume = options_get(options, "resume");
    TRY(demo_check_directory(directory, resume, &request->error));
    TRY(demo_write_dataset(directory, request));
    TRY(demo_write_mix(directory, resume, request));
    printf("Wrote a demo dataset and a mix. To mount them:\n"
           "  mkdir -p mnt && shardfs mount %s mnt --resume %s%s --sources %s/sources.txt\n",
           directory, resume ? resume : directory, resume ? "" : "/resume.json", directory);
    return 0;
}

const struct command demo_command = {
    .name = "demo",
    .arguments = "DIR [--resume FILE]",
    .summary = "write a small dataset and a mix to try",
    .min_arguments = 1,
    .max_arguments = 1,
    .groups = {&demo_options},
    .run = run,
};
