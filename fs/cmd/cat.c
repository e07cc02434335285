#include <unistd.h>

#include "base/file.h"
#include "command.h"
#include "workspace.h"

enum { BLOCK_BYTES = 1 << 20 };

static int copy_out(const struct entry *file, struct request *request)
{
    char *block = xmalloc(BLOCK_BYTES);
    int result = 0;
    for (uint64_t offset = 0; offset < file->size && result == 0; offset += BLOCK_BYTES) {
        size_t size = BLOCK_BYTES;
        result = tree_read(file->node, block, &size, offset, request);
        if (result == 0 && !file_write_exactly(STDOUT_FILENO, block, size))
            result = FAIL_ERRNO(&request->error, "cannot write to standard output");
    }
    free(block);
    return result;
}

static int run(const struct options *options, struct request *request)
{
    struct workspace workspace;
    struct entry entry;
    int result = workspace_open_path(&workspace, options, &entry, request);
    if (result == 0 && entry.is_directory)
        result = FAIL(&request->error, EISDIR, "%s: it is a directory; use shardfs ls",
                      options->arguments.items[options->arguments.count - 1]);
    if (result == 0)
        result = copy_out(&entry, request);
    workspace_close(&workspace);
    return result;
}

const struct command cat_command = {
    .name = "cat",
    .arguments = "[DATASET] PATH [options]",
    .summary = "print a file of the tree, without FUSE",
    .min_arguments = 1,
    .max_arguments = 2,
    .groups = {&dataset_options, &cache_options, &mix_options, &conv_options},
    .run = run,
};
