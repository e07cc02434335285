/* Shards on disk that the manifest does not list. */
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "check/state.h"
#include "dataset/discover.h"
#include "store/location.h"

/* By inode, since links and ".." give one file many paths. */
struct listed {
    struct name_map files;
    unsigned formats;
};

/* Returns whether the file is there, and is news. */
static bool add_file(struct listed *listed, const char *path)
{
    struct stat status;
    bool added = false;
    if (location_can_list(path) && stat(path, &status) == 0) {
        uint64_t identity[] = {status.st_dev, status.st_ino};
        name_map_add(&listed->files, 0, (const char *)identity, sizeof identity, &added);
    }
    return added;
}

static void add_split(struct listed *listed, const struct split *split)
{
    for (size_t i = 0; i < split->shard_count; i++) {
        add_file(listed, shard_location(split->shards[i]));
        listed->formats |= shard_family(split->shards[i]);
    }
}

/* #SPLIT hides the manifest's other splits, whose shards are not omitted. */
static int add_hidden_splits(struct listed *listed, const struct check_settings *settings,
                             struct request *request)
{
    const struct dataset *dataset = settings->dataset;
    struct dataset *whole;
    int result = dataset_open(settings->pool, dataset->manifest, NULL, dataset->splits[0].shard_dir,
                              &whole, request);
    for (size_t i = 0; result == 0 && i < whole->split_count; i++)
        add_split(listed, &whole->splits[i]);
    if (result == 0)
        dataset_free(whole);
    return result;
}

/* Whether a directory between `top` and the file has a manifest of its own. */
static bool is_in_other_dataset(const char *path, const char *top)
{
    bool found = false;
    for (const char *end = path + strlen(top); !found && (end = strchr(end + 1, '/'));) {
        for (size_t i = 0; i < MANIFEST_NAME_COUNT && !found; i++) {
            char *manifest = xformat("%.*s/%s", (int)(end - path), path, manifest_names[i]);
            found = access(manifest, F_OK) == 0;
            free(manifest);
        }
    }
    return found;
}

static int find_unlisted(struct check *check, struct request *request)
{
    const struct dataset *dataset = check->settings.dataset;
    struct listed listed = {0};
    struct strings paths = {0};
    int result = discover_files(dataset->directory, &paths, &request->error);
    if (result == 0 && dataset->split_count == 1)
        result = add_hidden_splits(&listed, &check->settings, request);
    for (uint32_t i = 0; i < check->split_count && result == 0; i++)
        add_split(&listed, check->splits[i].split);
    for (size_t i = 0; i < paths.count && result == 0; i++) {
        const char *path = paths.items[i];
        /* Files of another format are as a rule metadata. */
        if (listed.formats & shard_name_family(path) && add_file(&listed, path) &&
            !is_in_other_dataset(path, dataset->directory))
            findings_add_path(&check->findings, FINDING_UNLISTED_SHARD, NOWHERE, path,
                              "no split lists it");
    }
    strings_free(&paths);
    name_map_free(&listed.files);
    return result;
}

int check_unlisted(struct check *check, struct request *request)
{
    const struct dataset *dataset = check->settings.dataset;
    if (!dataset || !dataset->manifest)
        return 0;
    struct stat status;
    int result;
    if (!location_can_list(dataset->directory))
        result = FAIL(&request->error, EINVAL, "a server's files are not listed");
    else if (stat(dataset->manifest, &status) == 0 && !S_ISREG(status.st_mode))
        result = FAIL(&request->error, EINVAL, "the manifest is not a file");
    else
        result = find_unlisted(check, request);
    if (!is_fault(result))
        return result;
    strings_add(&check->not_checked,
                xformat("shards that the manifest omits: %s", request->error.text));
    return 0;
}
