/*
 * Otherwise a lookup that waits for a shard holds up every other in its directory, and not even
 * SIGKILL ends their wait. libfuse before 3.17 never passes the wish on to the kernel, so it is
 * added to the answer to INIT on its way out.
 */
#include "fuse/parallel.h"

#if FUSE_VERSION >= FUSE_MAKE_VERSION(3, 14) && FUSE_VERSION < FUSE_MAKE_VERSION(3, 17)

#include <linux/fuse.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <unistd.h>

/* The kernel sends nothing else until INIT is answered, and a process serves one mount. */
static atomic_bool init_answered;

static ssize_t send_answer(int device, struct iovec *parts, int count, void *context)
{
    (void)context;
    if (!atomic_load_explicit(&init_answered, memory_order_relaxed) && count == 2 &&
        parts[1].iov_len == sizeof(struct fuse_init_out)) {
        ((struct fuse_init_out *)parts[1].iov_base)->flags |= FUSE_PARALLEL_DIROPS;
        init_answered = true;
    }
    return writev(device, parts, count);
}

static ssize_t receive_request(int device, void *bytes, size_t size, void *context)
{
    (void)context;
    return read(device, bytes, size);
}

void parallel_lookups_enable(struct fuse_session *session)
{
    const struct fuse_custom_io io = {.writev = send_answer, .read = receive_request};
    fuse_session_custom_io(session, &io, fuse_session_fd(session));
}

#else

void parallel_lookups_enable(struct fuse_session *session)
{
    (void)session;
}

#endif
