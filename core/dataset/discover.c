/* A directory as a dataset. */
#include "dataset/discover.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/limits.h"
#include "base/log.h"
#include "base/name_map.h"
#include "base/text.h"
#include "dataset/dataset_draft.h"
#include "dataset/pattern.h"
#include "store/location.h"

const char *const manifest_names[] = {"_info.json", "info.json", "sizes.json"};
static const char *const SPLIT_WORDS[] = {"train", "validation", "val", "test"};

struct ancestor {
    struct stat status;
    const struct ancestor *parent;
};

/* A link back up would never end, and a mount of ours inside the dataset is not part of it. */
static bool is_worth_entering(int directory, const struct ancestor *self)
{
    for (const struct ancestor *above = self->parent; above; above = above->parent)
        if (above->status.st_ino == self->status.st_ino &&
            above->status.st_dev == self->status.st_dev)
            return false;
    struct statfs filesystem;
    return !(self->parent && self->status.st_ino == 1 && fstatfs(directory, &filesystem) == 0 &&
             filesystem.f_type == FUSE_SUPER_MAGIC &&
             (faccessat(directory, "by-shard", F_OK, 0) == 0 ||
              faccessat(directory, "mixed", F_OK, 0) == 0));
}

static int walk(const char *path, const struct ancestor *parent, struct strings *paths,
                struct error *error)
{
    DIR *directory = opendir(path);
    struct ancestor self = {.parent = parent};
    if (!directory) /* an entry of unknown type, or a link, may be no directory */
        return parent && (errno == ENOTDIR || errno == ENOENT || errno == ELOOP)
                   ? 0
                   : FAIL_ERRNO(error, "%s: cannot list", path);
    int result = fstat(dirfd(directory), &self.status) ? FAIL_ERRNO(error, "%s", path) : 0;
    bool entered = result == 0 && is_worth_entering(dirfd(directory), &self);
    while (entered && result == 0) {
        errno = 0;
        const struct dirent *entry = readdir(directory);
        if (!entry) {
            result = errno ? FAIL_ERRNO(error, "%s: cannot list", path) : 0;
            break;
        }
        const char *name = entry->d_name;
        if (name[0] == '.' || strcmp(name, "lost+found") == 0)
            continue;
        if (entry->d_type != DT_DIR && (shard_name_is_known(name) || manifest_is_stats(name))) {
            strings_add(paths, location_join(path, name));
        } else if (entry->d_type != DT_REG) {
            char *below = location_join(path, name);
            result = walk(below, &self, paths, error);
            free(below);
        }
        if (paths->count > 3 * LIMIT_SHARDS)
            result = FAIL(error, EFBIG, "%s: more than the limit of %s shards", path,
                          text_of_count(LIMIT_SHARDS).text);
    }
    closedir(directory);
    return result;
}

int discover_files(const char *directory, struct strings *paths, struct error *error)
{
    size_t first = paths->count;
    int result = walk(directory, NULL, paths, error);
    pattern_sort_names(paths, first);
    return result;
}

static bool is_letter(char c)
{
    return isalpha((unsigned char)c) || (unsigned char)c >= 0x80;
}

static bool has_word(const char *text, const char *word)
{
    for (const char *at = text; (at = strcasestr(at, word)); at++)
        if ((at == text || !is_letter(at[-1])) && !is_letter(at[strlen(word)]))
            return true;
    return false;
}

static int split_of(const char *path, const char *relative, const char **split, struct error *error)
{
    *split = NULL;
    for (size_t i = 0; i < COUNT_OF(SPLIT_WORDS); i++) {
        if (!has_word(relative, SPLIT_WORDS[i]) ||
            (*split && text_starts_with(*split, SPLIT_WORDS[i])))
            continue;
        if (*split)
            return FAIL(error, EINVAL,
                        "%s: ambiguous: its path names the splits %s and %s; give a manifest, a "
                        "pattern or a directory further down",
                        path, *split, SPLIT_WORDS[i]);
        *split = SPLIT_WORDS[i];
    }
    if (!*split)
        *split = "train";
    return 0;
}

static bool is_tar(const char *path)
{
    return shard_name_is_known(path) && !shard_name_has_rows(path);
}

/* Tars and stats by their common stem: "dir/00007". */
enum { HAS_TAR = 1, HAS_STATS = 2, HAS_PARQUET = 4 };

static uint32_t *kinds_of_stem(struct name_map *stems, const char *path)
{
    bool added;
    const char *end = strrchr(path, manifest_is_stats(path) ? '_' : '.');
    return name_map_add(stems, 0, path, (size_t)(end - path), &added);
}

static uint32_t kind_of(const char *path)
{
    return manifest_is_stats(path)                   ? HAS_STATS
           : text_ends_with_nocase(path, ".tar")     ? HAS_TAR
           : text_ends_with_nocase(path, ".parquet") ? HAS_PARQUET
                                                     : 0;
}

/* A stats file counts if a file of its stem is beside it, or its name is a number. */
static bool is_shard_stats(const char *path, uint32_t kinds)
{
    const char *name = strrchr(path, '/') + 1;
    return kinds & (HAS_TAR | HAS_PARQUET) ||
           name + strspn(name, "0123456789") == strrchr(name, '_');
}

static int add_found(struct dataset_draft *draft, const struct strings *paths,
                     struct request *request)
{
    const char *directory = draft->dataset->directory, *left_out = NULL;
    struct name_map stems = {0};
    bool has_tars = false;
    for (size_t i = 0; i < paths->count; i++) {
        *kinds_of_stem(&stems, paths->items[i]) |= kind_of(paths->items[i]);
        has_tars |= is_tar(paths->items[i]);
    }
    int result = 0;
    for (size_t i = 0; i < paths->count && result == 0; i++) {
        const char *path = paths->items[i], *split;
        uint32_t kinds = *kinds_of_stem(&stems, path), kind = kind_of(path);
        if (kind == HAS_STATS ? !has_tars || !is_shard_stats(path, kinds)
                              : has_tars && kind && kinds & HAS_STATS)
            continue;
        if (kind != HAS_STATS && has_tars && !is_tar(path)) {
            left_out = left_out ? left_out : path;
            continue;
        }
        if ((result = split_of(path, path + strlen(directory), &split, &request->error)))
            break;
        result = kind == HAS_STATS ? manifest_load_stats(draft, split, path, request)
                                   : draft_add_shard(draft, draft_split(draft, split), path,
                                                     COUNT_UNKNOWN, &request->error);
    }
    if (left_out)
        log_warning("%s: row files among tars are taken for metadata and left out; to read them, "
                    "give a pattern or a manifest",
                    left_out);
    name_map_free(&stems);
    return result;
}

/* wids gives its manifests no fixed name. */
static bool mentions_shardlist(const char *path)
{
    char start[4096];
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    ssize_t size = file >= 0 ? read(file, start, sizeof start) : -1;
    if (file >= 0)
        close(file);
    size_t kept = 0;
    for (ssize_t i = 0; i < size; i++) /* without the zeros of UTF-16 */
        if (start[i])
            start[kept++] = start[i];
    return memmem(start, kept, "\"shardlist\"", 11) || memmem(start, kept, "\"wids_version\"", 14);
}

static void find_manifests(const char *directory, struct strings *manifests)
{
    enum { MOST_FILES_TRIED = 256 };
    for (size_t i = 0; i < MANIFEST_NAME_COUNT; i++) {
        strings_add(manifests, location_join(directory, manifest_names[i]));
        if (access(manifests->items[manifests->count - 1], F_OK) != 0)
            free(manifests->items[--manifests->count]);
    }
    if (manifests->count)
        return;
    struct strings all = {0};
    struct error ignored;
    char *pattern = pattern_from("*.json", directory);
    pattern_expand(pattern, true, &all, &ignored);
    for (size_t i = 0, tried = 0; i < all.count && tried < MOST_FILES_TRIED; i++)
        if (!manifest_is_stats(all.items[i]) && ++tried && mentions_shardlist(all.items[i]))
            strings_add(manifests, xstrdup(all.items[i]));
    strings_free(&all);
    free(pattern);
}

/* Whether `other` says nothing that `dataset` does not. */
static bool is_covered(const struct dataset *other, const struct dataset *dataset)
{
    struct name_map counts = {0};
    bool covered = true;
    for (int comparing = 0; comparing <= 1; comparing++) {
        const struct dataset *at = comparing ? other : dataset;
        for (const struct split *split = at->splits; split < at->splits + at->split_count;
             split++) {
            for (size_t i = 0; i < split->shard_count; i++) {
                const struct shard *shard = split->shards[i];
                bool added;
                uint32_t *count = name_map_add(&counts, 0, shard_location(shard),
                                               strlen(shard_location(shard)), &added);
                if (!comparing)
                    *count = (uint32_t)shard_promised(shard);
                else if (added || (*count != (uint32_t)shard_promised(shard) &&
                                   *count != UINT32_MAX && shard_promised(shard) != COUNT_UNKNOWN))
                    covered = false;
            }
        }
    }
    name_map_free(&counts);
    return covered;
}

/* Leaves the draft without a manifest if none of the files is one. */
static int load_manifests(struct dataset_draft *draft, const struct strings *manifests,
                          struct request *request)
{
    int result = 0;
    for (size_t i = 0; i < manifests->count && result == 0; i++) {
        struct dataset_draft other = draft_start(draft->pool, draft->shard_dir);
        const char *first = draft->dataset->manifest, *path = manifests->items[i];
        result = manifest_load(&other, path, request);
        if (result == -ENOMSG && text_ends_with_nocase(path, "/info.json")) {
            log_warning("%s: not a manifest, so it is ignored", path);
            result = 0;
        } else if (result == 0 && !first) {
            struct dataset_draft empty = *draft;
            *draft = other;
            other = empty;
        } else if (result == 0 && !is_covered(other.dataset, draft->dataset)) {
            result =
                FAIL(&request->error, EINVAL,
                     "ambiguous: %s and %s list different shards or counts; name the one to use",
                     first, path);
        }
        dataset_free(other.dataset);
    }
    return result;
}

int discover_directory(struct dataset_draft *draft, const char *directory, struct request *request)
{
    struct strings paths = {0};
    find_manifests(directory, &paths);
    int result = load_manifests(draft, &paths, request);
    strings_free(&paths);
    if (result || draft->dataset->manifest)
        return result;

    draft->dataset->directory = xstrdup(directory);
    result = discover_files(directory, &paths, &request->error);
    if (result == 0)
        result = add_found(draft, &paths, request);
    if (result == 0 && !draft->shard_count)
        result = FAIL(&request->error, ENOENT,
                      "%s: no manifest (_info.json, info.json, sizes.json) and no shards (.tar, "
                      ".jsonl, .parquet) in this directory",
                      directory);
    strings_free(&paths);
    return result;
}
