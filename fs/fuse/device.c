#include "fuse/device.h"

#include <fcntl.h>
#include <linux/fuse.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/util.h"

/*
 * Without PARALLEL_DIROPS, a lookup that waits for a shard holds up every other in its directory,
 * and not even SIGKILL ends their wait. libfuse before 3.17 never passes the wish on, so it is
 * added to the first answer, which is to INIT.
 */
static void amend_init(struct fuse_init_out *answer)
{
    answer->flags |= FUSE_PARALLEL_DIROPS;
}

#if FUSE_VERSION >= FUSE_MAKE_VERSION(3, 14)

static const double LINGER_SECONDS = 150e-6;
enum { LONE_READER_REQUESTS = 8 };
enum { OPCODE_STATX = 52, OPCODE_UNKNOWN = 4000 };

static struct {
    atomic_bool init_answered, is_lingering;
    bool has_spare_core;
    atomic_uint reader, run; /* who sent the last request, and how many in a row */
} device;

static ssize_t send_answer(int descriptor, struct iovec *parts, int count, void *context)
{
    (void)context;
    if (!atomic_load_explicit(&device.init_answered, memory_order_relaxed) && count == 2 &&
        parts[1].iov_len == sizeof(struct fuse_init_out)) {
        amend_init(parts[1].iov_base);
        device.init_answered = true;
    }
    return writev(descriptor, parts, count);
}

/*
 * Waking an idle core takes longer than most requests do, so while one reader asks again and again,
 * a worker stays awake for it. Many readers keep the cores awake, and need them.
 */
static void linger(int descriptor)
{
    if (device.run < LONE_READER_REQUESTS || atomic_exchange(&device.is_lingering, true))
        return;
    double until = clock_seconds() + LINGER_SECONDS;
    unsigned run = device.run;
    while (device.run == run && poll(&(struct pollfd){descriptor, POLLIN, 0}, 1, 0) == 0) {
        if (clock_seconds() > until)
            device.run = 0;
    }
    device.is_lingering = false;
}

static ssize_t receive_request(int descriptor, void *bytes, size_t size, void *context)
{
    (void)context;
    if (device.has_spare_core)
        linger(descriptor);
    ssize_t got = read(descriptor, bytes, size);
    if (got >= (ssize_t)sizeof(struct fuse_in_header)) {
        struct fuse_in_header *header = bytes;
        /* Some builds of libfuse 3.18 never answer it. After ENOSYS the kernel asks GETATTR. */
        if (header->opcode == OPCODE_STATX)
            header->opcode = OPCODE_UNKNOWN;
        unsigned reader = header->pid;
        device.run = atomic_exchange(&device.reader, reader) == reader ? device.run + 1 : 0;
    }
    return got;
}

void device_take_over(struct fuse_session *session)
{
    const struct fuse_custom_io io = {.writev = send_answer, .read = receive_request};
    device.has_spare_core = core_count() > 1;
    fuse_session_custom_io(session, &io, fuse_session_fd(session));
}

#else

/* This libfuse has no hook for what it writes, so a pipe stands in for the device during INIT. */
void device_take_over(struct fuse_session *session)
{
    int device = fuse_session_fd(session), kept = fcntl(device, F_DUPFD_CLOEXEC, 0), ends[2];
    struct fuse_buf request = {0};
    if (kept < 0)
        return;
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) == 0) {
        if (fuse_session_receive_buf(session, &request) > 0) {
            struct {
                struct fuse_out_header header;
                struct fuse_init_out init;
            } answer = {0};
            dup3(ends[1], device, O_CLOEXEC);
            fuse_session_process_buf(session, &request);
            dup3(kept, device, O_CLOEXEC);
            ssize_t size = read(ends[0], &answer, sizeof answer);
            amend_init(&answer.init);
            if (size <= 0 || write(device, &answer, (size_t)size) != size)
                fuse_session_exit(session);
        }
        close(ends[0]);
        close(ends[1]);
    }
    close(kept);
    free(request.mem);
}

#endif
