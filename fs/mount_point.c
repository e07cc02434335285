#include "mount_point.h"

#include <dirent.h>
#include <fcntl.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/log.h"
#include "base/path.h"
#include "base/text.h"
#include "store/location.h"

/* Follows the links in as much of an absolute path as can be reached. */
static char *resolve_existing(const char *path)
{
    char *resolved = realpath(path, NULL);
    if (resolved || strcmp(path, "/") == 0)
        return resolved ? resolved : xstrdup(path);
    SCOPED_FREE char *directory = path_directory(path);
    SCOPED_FREE char *name = location_name(path);
    SCOPED_FREE char *above = resolve_existing(directory);
    return path_join(above, name);
}

int mount_point_resolve(const char *given, char **point, struct error *error)
{
    if (!*given || !location_kernel_path(given))
        return FAIL(error, EUSAGE, "the mount point must be a directory, and comes last");
    SCOPED_FREE char *absolute = path_absolute(given);
    *point = resolve_existing(absolute);
    return 0;
}

/* The type of the topmost mount there, or "". */
static struct short_text type_mounted_at(const char *point)
{
    struct short_text type = {""};
    FILE *table = setmntent("/proc/self/mounts", "re");
    struct mntent entry;
    char line[4 * PATH_MAX];
    while (table && getmntent_r(table, &entry, line, sizeof line))
        if (strcmp(entry.mnt_dir, point) == 0)
            snprintf(type.text, sizeof type.text, "%s", entry.mnt_type);
    if (table)
        endmntent(table);
    return type;
}

static int check_device(struct error *error)
{
    if (access("/dev/fuse", F_OK) != 0)
        return FAIL(
            error, ENODEV,
            "/dev/fuse is missing: run `sudo modprobe fuse`, or start the container with "
            "--device /dev/fuse --cap-add SYS_ADMIN. shardfs ls and shardfs cat work without");
    int device = open("/dev/fuse", O_RDWR | O_CLOEXEC);
    if (device < 0 && errno != EACCES)
        return FAIL(error, ENODEV,
                    "/dev/fuse: %s: run `sudo modprobe fuse`, or start the container with --device "
                    "/dev/fuse",
                    strerror(errno));
    if (device < 0)
        return FAIL(error, EACCES, "/dev/fuse: permission denied; run `sudo chmod 666 /dev/fuse`");
    close(device);
    return 0;
}

int mount_point_check_free(const char *point, struct error *error)
{
    struct statfs status;
    struct short_text type = type_mounted_at(point);
    const char *fix = strcmp(type.text, "fuse.shardfs") == 0 ? "shardfs umount" : "fusermount3 -u";
    /* Not stat(), which the kernel answers from its cache even for a dead mount. */
    if (statfs(point, &status) != 0 && errno == ENOTCONN)
        return FAIL(error, ENOTCONN, "%s: an earlier mount there is dead; run `%s %s`", point, fix,
                    point);
    if (text_starts_with(type.text, "fuse"))
        return FAIL(error, EBUSY,
                    "%s: busy, with %s already mounted there; run `%s %s`, or choose another",
                    point, type.text, fix, point);
    DIR *directory = opendir(point);
    if (!directory && errno == ENOENT)
        return FAIL(error, ENOENT, "%s: the mount point does not exist; run `mkdir -p %s`", point,
                    point);
    if (!directory)
        return FAIL_ERRNO(error, "%s: cannot use it as the mount point", point);
    int entries = 0;
    while (entries <= 2 && readdir(directory))
        entries++;
    closedir(directory);
    if (entries > 2)
        log_warning("%s: not empty; its files are hidden until it is unmounted", point);
    return check_device(error);
}

static int check_not_below(const char *point, const char *location, const char *what,
                           struct error *error)
{
    if (!location || !location_kernel_path(location))
        return 0;
    SCOPED_FREE char *resolved = resolve_existing(location);
    size_t length = strcmp(point, "/") == 0 ? 0 : strlen(point);
    if (strncmp(resolved, point, length) != 0 || !strchr("/", resolved[length]))
        return 0;
    return FAIL(error, EINVAL, "%s: a mount there would hide %s in %s; choose another directory",
                point, what, location);
}

static int check_split(const char *point, const struct split *split, struct error *error)
{
    SCOPED_FREE char *checked = NULL;
    for (size_t i = 0; i < split->shard_count; i++) {
        SCOPED_FREE char *directory = location_directory(shard_location(split->shards[i]));
        if (!checked || strcmp(directory, checked) != 0)
            TRY(check_not_below(point, directory, "the shards", error));
        free(checked);
        checked = STEAL(directory);
    }
    return 0;
}

int mount_point_check_apart(const char *point, const struct workspace *workspace,
                            struct error *error)
{
    TRY(check_not_below(point, workspace->runtime->cache_dir, "the cache", error));
    TRY(check_not_below(point, workspace->index_dir, "the published indexes", error));
    struct split_list splits = workspace_splits(workspace);
    SCOPED_FREE struct split **items = splits.items;
    for (size_t i = 0; i < splits.count; i++)
        TRY(check_split(point, items[i], error));
    return 0;
}

int mount_point_check_ours(const char *point, struct error *error)
{
    if (strcmp(type_mounted_at(point).text, "fuse.shardfs") == 0)
        return 0;
    return FAIL(error, EINVAL,
                "%s: not a shardfs mount point; `findmnt -t fuse.shardfs` lists them", point);
}
