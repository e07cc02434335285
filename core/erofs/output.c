#include "erofs/output.h"

#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "erofs/layout.h"

enum { WAITING_BYTES = 256 << 10 };

void output_flush(struct output_file *out)
{
    if (!out->failure && !file_write_exactly(out->descriptor, out->waiting.data, out->waiting.size))
        out->failure = errno;
    out->written += out->waiting.size;
    buffer_truncate(&out->waiting, 0);
}

void output_append(struct output_file *out, const void *bytes, size_t size)
{
    buffer_append(&out->waiting, bytes, size);
    if (out->waiting.size >= WAITING_BYTES)
        output_flush(out);
}

uint64_t output_align(struct output_file *out, size_t step)
{
    size_t missing = (step - output_size(out) % step) % step;
    memset(buffer_extend(&out->waiting, missing), 0, missing);
    return output_size(out);
}

void output_patch(struct output_file *out, uint64_t offset, const void *bytes, size_t size)
{
    if (offset >= out->written) {
        memcpy(out->waiting.data + (offset - out->written), bytes, size);
    } else if (!out->failure) {
        ssize_t put = pwrite(out->descriptor, bytes, size, (off_t)offset);
        if (put != (ssize_t)size)
            out->failure = put < 0 ? errno : ENOSPC;
    }
}

int output_check(const struct output_file *out, struct error *error)
{
    /* We keep an inode's number in 32 bits. */
    if (output_size(out) / INODE_STEP > UINT32_MAX)
        return FAIL(error, EFBIG, "%s: the image would pass the limit of 128 GiB", out->path);
    errno = out->failure;
    return out->failure ? FAIL_ERRNO(error, "%s: cannot write", out->path) : 0;
}
