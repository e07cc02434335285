#include "base/file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"

static int read_to_end(int file, const char *path, uint64_t limit, struct buffer *out,
                       struct error *error)
{
    struct stat status;
    bool too_large =
        fstat(file, &status) == 0 && S_ISREG(status.st_mode) && (uint64_t)status.st_size > limit;
    for (uint64_t total = 0; !too_large; too_large = total > limit) {
        char block[65536];
        ssize_t got = read(file, block, sizeof block);
        if (got == 0)
            return 0;
        if (got < 0 && errno != EINTR)
            return FAIL_ERRNO(error, "%s: cannot read", path);
        if (got > 0) {
            buffer_append(out, block, (size_t)got);
            total += (uint64_t)got;
        }
    }
    return FAIL(error, EFBIG, "%s: larger than the limit of %s", path, text_of_size(limit).text);
}

int file_read_all(const char *path, uint64_t limit, struct buffer *out, struct error *error)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return FAIL_ERRNO(error, "%s: cannot open", path);
    buffer_extend(out, 0);
    int result = read_to_end(file, path, limit, out, error);
    close(file);
    return result;
}

bool file_read_exactly(int file, void *bytes, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(file, (char *)bytes + done, size - done, (off_t)(offset + done));
        if (got == 0)
            errno = ENODATA;
        if (got > 0)
            done += (size_t)got;
        else if (errno != EINTR)
            return false;
    }
    return true;
}

bool file_write_exactly(int file, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t put = write(file, (const char *)bytes + done, size - done);
        if (put >= 0)
            done += (size_t)put;
        else if (errno != EINTR)
            return false;
    }
    return true;
}

int file_make_directories(const char *path, struct error *error)
{
    struct stat status;
    if (stat(path, &status) == 0)
        return S_ISDIR(status.st_mode) ? 0 : FAIL(error, ENOTDIR, "%s: not a directory", path);
    char *parent = path_directory(path);
    int result = strcmp(parent, path) != 0 ? file_make_directories(parent, error) : 0;
    free(parent);
    if (result == 0 && mkdir(path, 0777) != 0 && errno != EEXIST)
        result = FAIL_ERRNO(error, "%s: cannot make the directory", path);
    return result;
}

struct new_file {
    int descriptor;
    char *path;
    char *temporary; /* `path` plus ".tmp-" and a random tail */
};

static void forget(struct new_file *file)
{
    free(file->path);
    free(file->temporary);
    *file = (struct new_file){.descriptor = -1};
}

static int new_file_open(struct new_file *file, const char *path, struct error *error)
{
    char *directory = path_directory(path);
    int result = file_make_directories(directory, error);
    free(directory);
    if (result)
        return result;

    /* Random, because machines that share a directory also share process numbers. */
    uint64_t tail;
    if (getrandom(&tail, sizeof tail, 0) != sizeof tail)
        return FAIL_ERRNO(error, "%s: cannot name a temporary file", path);
    file->path = xstrdup(path);
    file->temporary = xformat("%s.tmp-%016" PRIx64, path, tail);
    file->descriptor = open(file->temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file->descriptor < 0) {
        result = FAIL_ERRNO(error, "%s: cannot create", path);
        forget(file);
    }
    return result;
}

static int commit(struct new_file *file, struct error *error)
{
    int result = 0;
    if (close(file->descriptor) != 0 || rename(file->temporary, file->path) != 0) {
        result = FAIL_ERRNO(error, "%s: cannot write", file->path);
        unlink(file->temporary);
    }
    forget(file);
    return result;
}

static void new_file_discard(struct new_file *file)
{
    close(file->descriptor);
    unlink(file->temporary);
    forget(file);
}

int file_replace(const char *path, const void *bytes, size_t size, struct error *error)
{
    struct new_file file;
    int result = new_file_open(&file, path, error);
    if (result)
        return result;
    if (file_write_exactly(file.descriptor, bytes, size))
        return commit(&file, error);
    result = FAIL_ERRNO(error, "%s: cannot write", path);
    new_file_discard(&file);
    return result;
}

int file_check_replaceable(const char *path, struct error *error)
{
    struct new_file file;
    int result = new_file_open(&file, path, error);
    if (result == 0)
        new_file_discard(&file);
    return result;
}
