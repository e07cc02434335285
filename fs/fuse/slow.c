#include "fuse/slow.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/queue.h>
#include <unistd.h>

/* Workers start as needed, and mostly wait for a disk or a server. */
enum { WORKERS = 256 };

static const double POLL_SECONDS = 0.05, LISTING_SECONDS = 1.0;

struct job {
    struct call call;
    LIST_ENTRY(job) link; /* until it is answered */
    pid_t caller;
    double next_look; /* when the watcher next looks at the caller's signals */
    atomic_int owners;
    atomic_bool claimed; /* somebody answers it, so whoever still works on it may stop */
    char name[];
};

struct slow_calls {
    pthread_mutex_t lock;
    LIST_HEAD(, job) unanswered;
    struct pool *workers;
    /* Each is one thread. They are apart because the kernel may make an expiry wait. */
    struct pool *watcher, *expirer;
    atomic_bool closing;
};

struct slow_calls *slow_create(void)
{
    struct slow_calls *slow = xcalloc(1, sizeof *slow);
    pthread_mutex_init(&slow->lock, NULL);
    slow->workers = pool_create(WORKERS);
    slow->watcher = pool_create(1);
    slow->expirer = pool_create(1);
    return slow;
}

/* Whether it falls to the caller to answer. After this no interrupt refers to the job. */
static bool claim(struct job *job)
{
    if (atomic_exchange(&job->claimed, true))
        return false;
    fuse_req_interrupt_func(job->call.kernel, NULL, NULL);
    return true;
}

static void mark_answered(struct job *job)
{
    struct slow_calls *slow = job->call.server->slow;
    LOCK_SCOPE(&slow->lock);
    LIST_REMOVE(job, link);
}

static void release(struct job *job)
{
    if (--job->owners == 0)
        free(job);
}

static void work(void *argument)
{
    struct job *job = argument;
    struct request request;
    struct answer answer = {0};
    request_init(&request, true);
    request.cancelled = &job->claimed;
    SCOPED_FREE char *room = xmalloc(job->call.size);
    int result = job->claimed ? -EINTR : call_run(&job->call, room, &answer, &request);
    if (claim(job)) {
        call_reply(&job->call, result, &answer, &request);
        if (request.transient)
            slow_expire_listing(job->call.server->slow, &job->call);
        mark_answered(job);
    }
    reading_end(&answer.data);
    release(job);
}

/*
 * The kernel interrupts a request for any signal, such as a timer's or a child's. Programs take
 * EINTR from stat() or readdir() for a missing file, so only signals that ask to stop count.
 */
static bool is_asked_to_stop(pid_t thread)
{
    const uint64_t stopping = 1 << (SIGHUP - 1) | 1 << (SIGINT - 1) | 1 << (SIGQUIT - 1) |
                              1 << (SIGKILL - 1) | 1 << (SIGTERM - 1);
    char path[32], line[256];
    snprintf(path, sizeof path, "/proc/%d/status", thread);
    FILE *status = fopen(path, "re");
    if (!status) /* It is in another container: better to believe it than to hold it. */
        return errno != EMFILE && errno != ENFILE;
    uint64_t pending = 0;
    while (fgets(line, sizeof line, status))
        if (strncmp(line, "SigPnd:", 7) == 0 || strncmp(line, "ShdPnd:", 7) == 0)
            pending |= strtoull(line + 7, NULL, 16);
    fclose(status);
    return pending & stopping;
}

/* Returns false, and sooner, if the mount is closing. */
static bool sleep_until(const struct slow_calls *slow, double time)
{
    for (double left; !slow->closing && (left = time - clock_seconds()) > 0;)
        usleep((useconds_t)(fmin(left, POLL_SECONDS) * 1e6));
    return !slow->closing;
}

/*
 * The kernel interrupts a request only once, so a later signal has to be looked for. A job whose
 * caller still waits goes to the back of the watcher's queue, so one thread watches them all.
 */
static void watch(void *argument)
{
    struct job *job = argument;
    struct slow_calls *slow = job->call.server->slow;
    if (!job->claimed && sleep_until(slow, job->next_look)) {
        if (!is_asked_to_stop(job->caller)) {
            job->next_look = clock_seconds() + POLL_SECONDS;
            pool_submit(slow->watcher, watch, job);
            return;
        }
        if (claim(job)) {
            job->call.server->counters.interrupted++;
            fuse_reply_err(job->call.kernel, EINTR);
            mark_answered(job);
        }
    }
    release(job);
}

static void on_interrupt(fuse_req_t kernel, void *argument)
{
    (void)kernel;
    struct job *job = argument;
    job->owners++;
    pool_submit(job->call.server->slow->watcher, watch, job);
}

void slow_submit(struct slow_calls *slow, const struct call *call)
{
    size_t name_size = call->name ? strlen(call->name) + 1 : 0;
    struct job *job = xcalloc(1, sizeof *job + name_size);
    job->call = *call;
    if (call->name)
        job->call.name = memcpy(job->name, call->name, name_size);
    job->caller = fuse_req_ctx(call->kernel)->pid;
    job->owners = 1;
    call->server->counters.slow++;
    pthread_mutex_lock(&slow->lock);
    LIST_INSERT_HEAD(&slow->unanswered, job, link);
    pthread_mutex_unlock(&slow->lock);
    fuse_req_interrupt_func(call->kernel, on_interrupt, job);
    pool_submit(slow->workers, work, job);
}

struct expiry {
    struct server *server;
    uint64_t inode;
    double due;
};

/* The kernel caches a listing only after it has the answer, so this cannot be done at once. */
static void expire(void *argument)
{
    SCOPED_FREE struct expiry *expiry = argument;
    if (sleep_until(expiry->server->slow, expiry->due))
        fuse_lowlevel_notify_inval_inode(expiry->server->session, expiry->inode, 0, 0);
}

void slow_expire_listing(struct slow_calls *slow, const struct call *call)
{
    if (call->kind != CALL_LIST && call->kind != CALL_LIST_PLUS)
        return;
    struct expiry *expiry = xmalloc(sizeof *expiry);
    *expiry =
        (struct expiry){call->server, node_inode(call->node), clock_seconds() + LISTING_SECONDS};
    pool_submit(slow->expirer, expire, expiry);
}

/* Returns NULL if there is none. The caller releases the job. */
static struct job *hold_unanswered(struct slow_calls *slow)
{
    LOCK_SCOPE(&slow->lock);
    struct job *job = LIST_FIRST(&slow->unanswered);
    if (job)
        job->owners++;
    return job;
}

void slow_abandon(struct slow_calls *slow)
{
    slow->closing = true;
    for (struct job *job; (job = hold_unanswered(slow)); release(job)) {
        if (claim(job)) {
            fuse_reply_err(job->call.kernel, ENOTCONN);
            mark_answered(job);
        }
    }
    pool_destroy(slow->watcher);
    pool_destroy(slow->expirer);
}

void slow_destroy(struct slow_calls *slow)
{
    pool_destroy(slow->workers);
    pthread_mutex_destroy(&slow->lock);
    free(slow);
}
