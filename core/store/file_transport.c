/* The transport for local files. */
#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/file.h"
#include "store/file_store.h"
#include "store/transport.h"

static int open_file(struct stores *stores, const char *path, struct store **store,
                     struct request *request)
{
    (void)stores;
    return file_store_open(path, store, &request->error);
}

static int fetch(struct stores *stores, const char *path, uint64_t limit, struct buffer *out,
                 struct request *request)
{
    (void)stores;
    return file_read_all(path, limit, out, &request->error);
}

static int put(struct stores *stores, const char *path, const void *bytes, size_t size,
               struct request *request)
{
    (void)stores;
    return file_replace(path, bytes, size, &request->error);
}

static bool is_our_mount(const char *path, const struct stat *status)
{
    struct statfs filesystem;
    if (status->st_ino != 1 || statfs(path, &filesystem) != 0 ||
        filesystem.f_type != FUSE_SUPER_MAGIC)
        return false;
    SCOPED_FREE char *by_shard = xformat("%s/by-shard", path);
    SCOPED_FREE char *mixed = xformat("%s/mixed", path);
    return access(by_shard, F_OK) == 0 || access(mixed, F_OK) == 0;
}

static int probe(struct stores *stores, const char *path, struct store_entry *entry,
                 struct request *request)
{
    (void)stores;
    struct stat status;
    if (stat(path, &status) != 0)
        return FAIL_ERRNO(&request->error, "%s: cannot list", path);
    *entry = (struct store_entry){.kind = STORE_OTHER,
                                  .identity = {status.st_dev, status.st_ino},
                                  .is_our_mount = is_our_mount(path, &status)};
    if (S_ISREG(status.st_mode))
        entry->kind = STORE_OBJECT;
    if (S_ISDIR(status.st_mode))
        entry->kind = STORE_DIRECTORY;
    return 0;
}

static enum store_kind kind_of(const struct dirent *entry)
{
    if (entry->d_type == DT_REG)
        return STORE_OBJECT;
    return entry->d_type == DT_DIR ? STORE_DIRECTORY : STORE_UNKNOWN;
}

static void close_directory(DIR **directory)
{
    if (*directory)
        closedir(*directory);
}

static int list(struct stores *stores, const char *path, store_visit_fn *visit, void *context,
                struct request *request)
{
    (void)stores;
    SCOPED(close_directory) DIR *directory = opendir(path);
    while (directory) {
        errno = 0;
        const struct dirent *entry = readdir(directory);
        if (!entry && !errno)
            return 0;
        if (!entry)
            break;
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            TRY(visit(context, entry->d_name, kind_of(entry)));
    }
    return FAIL_ERRNO(&request->error, "%s: cannot list", path);
}

const struct transport file_transport = {
    .prefix = "",
    .name_for_messages = xstrdup,
    .open = open_file,
    .fetch = fetch,
    .put = put,
    .probe = probe,
    .list = list,
};
