/* mix_read PATH STEP CHECKPOINT: prints mixed/PATH, read STEP bytes at a time and from its end. */
#include <stdio.h>

#include "base/text.h"
#include "tree/folder.h"
#include "tree/mixed/mixed.h"

static int print_file(struct tree *tree, const char *path, uint64_t step, struct request *request)
{
    struct entry file;
    int result = tree_resolve(tree, path, &file, request);
    if (result)
        return result;
    char *bytes = xmalloc(file.size + 1);
    for (uint64_t end = file.size; end && result == 0; end -= min_u64(step, end)) {
        size_t size = min_u64(step, end);
        result = tree_read(file.node, bytes + end - size, &size, end - size, request);
    }
    if (result == 0)
        fwrite(bytes, 1, file.size, stdout);
    free(bytes);
    return result;
}

int main(int count, char **words)
{
    uint64_t step;
    if (count != 4 || !text_to_u64(words[2], &step) || step == 0)
        return 2;
    struct request request;
    request_init(&request, true);
    struct runtime *runtime = runtime_create(NULL, 1 << 20);
    struct shard_pool *pool = shard_pool_create(runtime, &(struct shard_pool_settings){0});
    struct tree *tree = tree_create(runtime, false);
    struct mix *mix;
    char *path = xformat("mixed/%s", words[1]);
    int result = mix_open(pool, NULL, &(struct mix_settings){.resume = words[3]}, &mix, &request);
    if (result == 0) {
        folder_add(tree_root(tree), "mixed", mixed_top(tree, mix));
        result = print_file(tree, path, step, &request);
    }
    if (result)
        fprintf(stderr, "%s: %s\n", path, request.error.text);
    free(path);
    runtime_stop(runtime);
    tree_destroy(tree);
    mix_free(mix);
    shard_pool_destroy(pool);
    runtime_destroy(runtime);
    return result != 0;
}
