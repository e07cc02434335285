#include "dataset/dataset.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "base/name_map.h"
#include "base/text.h"
#include "dataset/dataset_draft.h"
#include "dataset/pattern.h"
#include "store/location.h"

struct split *dataset_find_split(const struct dataset *dataset, const char *name)
{
    for (size_t i = 0; i < dataset->split_count; i++)
        if (strcmp(dataset->splits[i].name, name) == 0)
            return &dataset->splits[i];
    return NULL;
}

void dataset_free(struct dataset *dataset)
{
    if (!dataset)
        return;
    for (size_t i = 0; i < dataset->split_count; i++)
        split_free(&dataset->splits[i]);
    free(dataset->splits);
    free(dataset->name);
    free(dataset->manifest);
    free(dataset->directory);
    free(dataset);
}

/* Shards, or img2dataset's stats of them, as the split train. */
static int add_files(struct dataset_draft *draft, const struct strings *paths, bool were_matched,
                     struct request *request)
{
    bool has_shards = false;
    for (size_t i = 0; i < paths->count; i++)
        has_shards |= shard_name_is_known(paths->items[i]);
    const char *left_out = NULL;
    int result = 0;
    for (size_t i = 0; i < paths->count && result == 0; i++) {
        const char *path = paths->items[i];
        if (were_matched && has_shards && !shard_name_is_known(path))
            left_out = left_out ? left_out : path;
        else if (manifest_is_stats(path))
            result = manifest_load_stats(draft, "train", path, request);
        else
            result = draft_add_shard(draft, draft_split(draft, "train"), path, COUNT_UNKNOWN,
                                     &request->error);
    }
    if (left_out)
        log_warning("%s: not named like a shard, so left out, with any others like it", left_out);
    draft->dataset->directory = location_directory(paths->items[0]);
    return result;
}

static bool any_exists(const struct strings *paths)
{
    for (size_t i = 0; i < paths->count; i++)
        if (!location_can_list(paths->items[i]) || access(paths->items[i], F_OK) == 0)
            return true;
    return false;
}

static int open_pattern(struct dataset_draft *draft, const char *pattern, bool has_wildcards,
                        struct request *request)
{
    struct strings paths = {0};
    int result = pattern_expand(pattern, true, &paths, &request->error);
    if (result == 0 && !any_exists(&paths))
        result = FAIL(&request->error, ENOENT, "none of its files exists; the first would be %s",
                      paths.items[0]);
    if (result) {
        char *shown = location_for_display(pattern);
        error_prefix(&request->error, "%.300s: ", shown);
        free(shown);
    } else {
        result = add_files(draft, &paths, has_wildcards, request);
    }
    strings_free(&paths);
    return result;
}

static int open_location(struct dataset_draft *draft, char *location, struct request *request)
{
    struct stat status = {0};
    if (location_can_list(location) && stat(location, &status) != 0)
        return FAIL_ERRNO(&request->error, "%s: cannot open the dataset", location);
    if (S_ISDIR(status.st_mode))
        return discover_directory(draft, location, request);
    if (shard_name_is_known(location) || manifest_is_stats(location))
        return add_files(draft, &(struct strings){&location, 1, 1}, false, request);
    return manifest_load(draft, location, request);
}

static int keep_one_split(struct dataset *dataset, const char *name, const char *source,
                          struct error *error)
{
    struct split *kept = dataset_find_split(dataset, name);
    if (!kept) {
        struct buffer names = {0};
        for (size_t i = 0; i < dataset->split_count; i++)
            buffer_printf(&names, "%s%s", i ? ", " : "", dataset->splits[i].name);
        char *shown = location_for_display(source);
        error_format(error, "%.300s: there is no split \"%.100s\"; it has %s", shown, name,
                     names.data);
        free(shown);
        buffer_free(&names);
        return -ENOENT;
    }
    for (size_t i = 0; i < dataset->split_count; i++)
        if (&dataset->splits[i] != kept)
            split_free(&dataset->splits[i]);
    memmove(dataset->splits, kept, sizeof *kept);
    dataset->split_count = 1;
    return 0;
}

static void warn_of_oddities(const struct dataset *dataset, const struct split *split)
{
    struct name_map seen = {0};
    bool added = true;
    for (size_t i = 0; i < split->shard_count && added; i++) {
        const struct shard *shard = split->shards[i];
        name_map_add(&seen, 0, shard_location(shard), strlen(shard_location(shard)), &added);
        if (!added)
            log_warning("%s: listed twice in the split %s, so its samples show twice",
                        shard_name(shard), split->name);
    }
    name_map_free(&seen);

    struct stat status;
    const char *first = split->shard_count ? shard_location(split->shards[0]) : NULL;
    if (first && location_can_list(first) && stat(first, &status) != 0)
        log_warning("%s: the first shard of %s is not there%s", first, split->name,
                    dataset->manifest ? "; if the shards are elsewhere, give --shard-dir" : "");
}

static void finish(struct dataset *dataset, const char *source, const char *shard_dir)
{
    if (!dataset->name)
        dataset->name = location_name(dataset->directory);
    for (size_t i = 0; i < dataset->split_count; i++) {
        struct split *split = &dataset->splits[i];
        split->source = xformat("%s#%s", source, split->name);
        split->shard_dir = shard_dir && dataset->manifest ? xstrdup(shard_dir) : NULL;
        split_finish(split);
        warn_of_oddities(dataset, split);
    }
}

static char *locate(const char *text, const char *base)
{
    char *joined = location_join(base, text), *location = location_absolute(joined);
    free(joined);
    return location;
}

static bool names_a_file(const char *text, const char *base)
{
    char *location = locate(text, base);
    bool exists = location_can_list(location) && access(location, F_OK) == 0;
    free(location);
    return exists;
}

/* A file that exists is taken at its word, whatever characters its name has. */
static char *cut_split_name(char *text, const char *base)
{
    char *mark = names_a_file(text, base) ? NULL : strrchr(text, '#');
    if (!mark || strchr(mark, '/'))
        return NULL;
    *mark = '\0';
    return mark + 1;
}

int dataset_open(struct shard_pool *pool, const char *text, const char *base, const char *shard_dir,
                 struct dataset **dataset, struct request *request)
{
    if (!*text)
        return FAIL(&request->error, EUSAGE, "the dataset's name is empty");
    if (!location_is_supported(text) && !strstr(text, "::"))
        return FAIL(&request->error, EINVAL, "%.*s: " LOCATION_UNSUPPORTED,
                    (int)(strstr(text, "://") + 3 - text), text);
    char *from = location_absolute(base ? base : "."), *name = xstrdup(text);
    char *shards_at = shard_dir ? location_absolute(shard_dir) : NULL;
    const char *split = cut_split_name(name, from);
    bool is_pattern = pattern_is_special(name) && !names_a_file(name, from);
    char *source = is_pattern ? pattern_from(name, from) : locate(name, from);

    struct dataset_draft draft = draft_start(pool, shards_at);
    int result = is_pattern ? open_pattern(&draft, source, strpbrk(name, "*?[") != NULL, request)
                            : open_location(&draft, source, request);
    if (result == 0 && split)
        result = keep_one_split(draft.dataset, split, source, &request->error);
    if (result == 0)
        finish(draft.dataset, source, shards_at);
    else
        dataset_free(draft.dataset);
    *dataset = result ? NULL : draft.dataset;
    free(source);
    free(shards_at);
    free(name);
    free(from);
    return result;
}
