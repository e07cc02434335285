#include "store/blocks/users.h"

#include <fcntl.h>

#include "base/file.h"

int block_users_join(const char *directory, uint64_t bound)
{
    int file = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct flock lock = {.l_type = F_RDLCK, .l_len = (off_t)min_u64(bound, INT64_MAX)};
    if (file >= 0)
        fcntl(file, F_OFD_SETLK, &lock);
    return file;
}

uint64_t block_users_largest_bound(const char *directory, uint64_t bound)
{
    SCOPED(file_close) int file = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    while (file >= 0 && bound < INT64_MAX) {
        struct flock beyond = {.l_type = F_WRLCK, .l_start = (off_t)bound};
        if (fcntl(file, F_OFD_GETLK, &beyond) != 0 || beyond.l_type == F_UNLCK || !beyond.l_len)
            break;
        bound = (uint64_t)beyond.l_start + (uint64_t)beyond.l_len;
    }
    return bound;
}
