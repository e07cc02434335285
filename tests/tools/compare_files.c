/*
 * compare_files EXPECTED FOUND [READERS SECONDS [errors]]
 *
 * Every file below EXPECTED has the same bytes below FOUND, by read, pread and mmap, each from an
 * empty page cache, and zeros after them in a map. With READERS, that many threads go on comparing
 * files for SECONDS, some in order and some at random. With "errors", a file may also fail, but
 * never differ.
 */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/threads.h"
#include "random.h"

enum method { BY_READ, BY_PREAD, BY_MMAP, METHODS };
enum outcome { SAME, FAILED, DIFFERS };

static struct {
    const char *expected, *found;
    struct strings paths;
    double until;
    bool allows_errors;
    atomic_ulong same, failed;
} run;

static int collect(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)place;
    if (type == FTW_F)
        strings_add(&run.paths, xstrdup(path + strlen(run.expected)));
    return 0;
}

static enum outcome compare_pieces(int file, const struct buffer *want, enum method method,
                                   uint64_t *seed)
{
    size_t piece = 1 + want->size / 50 + random_below(seed, 300000);
    size_t pieces = want->size / piece + 1;
    char *bytes = xmalloc(piece);
    enum outcome outcome = SAME;
    for (size_t i = 0; i < pieces && outcome == SAME; i++) {
        size_t at = (method == BY_READ ? i : pieces - 1 - i) * piece;
        size_t size = min_u64(piece, want->size - at), done = 0;
        ssize_t got = 1;
        /* A read is short when an error follows, so only 0 is the end of the file. */
        while (done < piece && got > 0) {
            got = method == BY_READ ? read(file, bytes + done, piece - done)
                                    : pread(file, bytes + done, piece - done, (off_t)(at + done));
            done += got > 0 ? got : 0;
        }
        if (done > size || memcmp(bytes, want->data + at, done) != 0 || (got >= 0 && done < size))
            outcome = DIFFERS;
        else if (got < 0)
            outcome = FAILED;
    }
    free(bytes);
    return outcome;
}

static enum outcome compare_open(int file, const struct buffer *want, enum method method,
                                 uint64_t *seed)
{
    struct stat status;
    if (fstat(file, &status) != 0)
        return FAILED;
    if ((size_t)status.st_size != want->size)
        return DIFFERS;
    posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
    /* Under a map, an error is a SIGBUS. */
    if (method != BY_MMAP || run.allows_errors || !want->size)
        return compare_pieces(file, want, method, seed);
    /* Whole pages, as ThreadSanitizer forgets a past map only as far as a new one reaches. */
    size_t page = (size_t)getpagesize(), mapped = divide_up(want->size, page) * page;
    void *map = mmap(NULL, mapped, PROT_READ, MAP_PRIVATE, file, 0);
    if (map == MAP_FAILED)
        return FAILED;
    bool same = memcmp(map, want->data, want->size) == 0;
    for (size_t at = want->size; at < mapped; at++)
        same = same && ((const char *)map)[at] == 0;
    munmap(map, mapped);
    return same ? SAME : DIFFERS;
}

static int compare(const char *path, enum method method, uint64_t *seed, struct error *error)
{
    char *expected = xformat("%s%s", run.expected, path), *found = xformat("%s%s", run.found, path);
    struct buffer want = {0};
    buffer_extend(&want, 0);
    int result = file_read_all(expected, UINT32_MAX, &want, error);
    int file = open(found, O_RDONLY | O_CLOEXEC);
    enum outcome outcome = file >= 0 ? compare_open(file, &want, method, seed) : FAILED;
    if (outcome == DIFFERS)
        result = FAIL(error, EIO, "%s: wrong bytes, by method %d", found, method);
    else if (outcome == FAILED && !run.allows_errors)
        result = FAIL_ERRNO(error, "%s, by method %d", found, method);
    ++*(outcome == SAME ? &run.same : &run.failed);
    if (file >= 0)
        close(file);
    buffer_free(&want);
    free(found);
    free(expected);
    return result;
}

static int read_all_once(void *context, size_t item, struct request *request)
{
    (void)context;
    uint64_t seed = item;
    return compare(run.paths.items[item / METHODS], item % METHODS, &seed, &request->error);
}

static int keep_reading(void *context, size_t reader, struct request *request)
{
    (void)context;
    uint64_t seed = reader + 1, at = random_below(&seed, run.paths.count);
    int result = 0;
    while (result == 0 && clock_seconds() < run.until) {
        at = reader % 4 ? random_below(&seed, run.paths.count) : (at + 1) % run.paths.count;
        result = compare(run.paths.items[at], random_below(&seed, METHODS), &seed, &request->error);
    }
    return result;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

int main(int count, char **words)
{
    if (count != 3 && count != 5 && count != 6)
        return 2;
    run.expected = words[1];
    run.found = words[2];
    run.allows_errors = count == 6;
    if (nftw(run.expected, collect, 16, FTW_PHYS) != 0 || !run.paths.count) {
        fprintf(stderr, "%s: no files to compare\n", run.expected);
        return 1;
    }
    qsort(run.paths.items, run.paths.count, sizeof *run.paths.items, compare_paths);
    struct request request;
    request_init(&request, true);
    unsigned readers = count > 3 ? strtoul(words[3], NULL, 10) : 0;
    run.until = clock_seconds() + (readers ? strtod(words[4], NULL) : 0);
    int result =
        readers ? threads_for_each(readers, readers, keep_reading, NULL, &request)
                : threads_for_each(run.paths.count * METHODS, 1, read_all_once, NULL, &request);
    printf("%lu same, %lu failed\n", run.same, run.failed);
    if (result)
        fprintf(stderr, "%s\n", request.error.text);
    strings_free(&run.paths);
    return result != 0;
}
