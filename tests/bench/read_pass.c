/* read_pass THREADS < PATHS: reads each file whole, and prints the seconds and the bytes. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text_file.h"
#include "base/threads.h"

static atomic_ulong bytes_read;

static int read_file(void *paths, size_t number, struct request *request)
{
    static _Thread_local char bytes[1 << 20];
    const char *path = ((struct strings *)paths)->items[number];
    if (!*path)
        return 0;
    SCOPED(file_close) int file = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (fstat(file, &status) != 0 || (size_t)status.st_size > sizeof bytes ||
        !file_read_exactly(file, bytes, (size_t)status.st_size, 0))
        return FAIL_ERRNO(&request->error, "%s", path);
    bytes_read += (size_t)status.st_size;
    return 0;
}

int main(int count, char **words)
{
    if (count != 2)
        return 2;
    SCOPED(strings_free) struct strings paths = {0};
    struct request request;
    request_init(&request, true);
    int result = text_file_read_lines("/dev/stdin", &paths, &request.error);
    double start = clock_seconds();
    if (result ||
        threads_for_each(paths.count, strtoul(words[1], NULL, 10), read_file, &paths, &request)) {
        fprintf(stderr, "%s\n", request.error.text);
        return 1;
    }
    printf("%f %lu\n", clock_seconds() - start, bytes_read);
    return 0;
}
