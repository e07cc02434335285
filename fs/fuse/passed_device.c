#include "fuse/passed_device.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/text.h"

enum { FUSE_DEVICE_MAJOR = 10, FUSE_DEVICE_MINOR = 229 };

/* Or -1. A descriptor of a directory is an ordinary mount point. */
static int descriptor_in(const char *point)
{
    static const char start[] = "/dev/fd/";
    uint64_t number;
    struct stat status;
    if (!text_starts_with(point, start) || !text_to_u64(point + strlen(start), &number) ||
        number > INT_MAX)
        return -1;
    return fstat((int)number, &status) == 0 && S_ISDIR(status.st_mode) ? -1 : (int)number;
}

bool passed_device_is_named(const char *point)
{
    return descriptor_in(point) >= 0;
}

int passed_device_adopt(const char *given, char **point, struct error *error)
{
    struct pollfd device = {.fd = descriptor_in(given)};
    struct stat status;
    if (fstat(device.fd, &status) != 0)
        return FAIL(error, EBADF, "%s: no such descriptor was passed to shardfs", given);
    if (!S_ISCHR(status.st_mode) || status.st_rdev != makedev(FUSE_DEVICE_MAJOR, FUSE_DEVICE_MINOR))
        return FAIL(error, EINVAL, "%s: not a descriptor of /dev/fuse", given);
    if (poll(&device, 1, 0) > 0 && device.revents & POLLERR)
        return FAIL(error, ENOTCONN,
                    "%s: nothing is mounted with this descriptor; the program that passes it must "
                    "mount first",
                    given);
    if (device.fd <= STDERR_FILENO) /* the daemon replaces its standard streams */
        device.fd = fcntl(device.fd, F_DUPFD, STDERR_FILENO + 1);
    fcntl(device.fd, F_SETFD, FD_CLOEXEC); /* the daemon closes all others that it inherits */
    *point = xformat("/dev/fd/%d", device.fd);
    return 0;
}
