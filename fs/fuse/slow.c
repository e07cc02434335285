#include "fuse/slow.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/queue.h>
#include <unistd.h>

/* They start as needed, and mostly wait for a disk or a server. */
enum { WORKERS = 256, WATCHERS = 256, POLL_MICROSECONDS = 50000 };

static const double LISTING_SECONDS = 1.0;

struct job {
    struct call call;
    LIST_ENTRY(job) link; /* until it is answered */
    pid_t caller;
    atomic_int owners;
    atomic_bool claimed; /* somebody answers it, so whoever still works on it may stop */
    char name[];
};

struct slow_calls {
    pthread_mutex_t lock;
    LIST_HEAD(, job) unanswered;
    struct pool *workers, *watchers, *expirer;
    atomic_bool closing;
};

struct slow_calls *slow_create(void)
{
    struct slow_calls *slow = xcalloc(1, sizeof *slow);
    pthread_mutex_init(&slow->lock, NULL);
    slow->workers = pool_create(WORKERS);
    slow->watchers = pool_create(WATCHERS);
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
    pthread_mutex_lock(&slow->lock);
    LIST_REMOVE(job, link);
    pthread_mutex_unlock(&slow->lock);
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
    char *room = xmalloc(job->call.size);
    int result = job->claimed ? -EINTR : call_run(&job->call, room, &answer, &request);
    if (claim(job)) {
        call_reply(&job->call, result, &answer, &request);
        if (request.transient)
            slow_expire_listing(job->call.server->slow, &job->call);
        mark_answered(job);
    }
    answer_release(&answer);
    free(room);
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

/* The kernel interrupts a request only once, so a later signal has to be looked for. */
static void watch(void *argument)
{
    struct job *job = argument;
    while (!job->claimed && !is_asked_to_stop(job->caller))
        usleep(POLL_MICROSECONDS);
    if (claim(job)) {
        job->call.server->counters.interrupted++;
        fuse_reply_err(job->call.kernel, EINTR);
        mark_answered(job);
    }
    release(job);
}

static void on_interrupt(fuse_req_t kernel, void *argument)
{
    (void)kernel;
    struct job *job = argument;
    job->owners++;
    pool_submit(job->call.server->slow->watchers, watch, job);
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
    struct expiry *expiry = argument;
    const struct slow_calls *slow = expiry->server->slow;
    while (!slow->closing && clock_seconds() < expiry->due)
        usleep(POLL_MICROSECONDS);
    if (!slow->closing)
        fuse_lowlevel_notify_inval_inode(expiry->server->session, expiry->inode, 0, 0);
    free(expiry);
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

void slow_abandon(struct slow_calls *slow)
{
    slow->closing = true;
    for (bool done = false; !done;) {
        pthread_mutex_lock(&slow->lock);
        struct job *job = LIST_FIRST(&slow->unanswered);
        if (job)
            job->owners++;
        pthread_mutex_unlock(&slow->lock);
        done = !job;
        if (job && claim(job)) {
            fuse_reply_err(job->call.kernel, ENOTCONN);
            mark_answered(job);
        }
        if (job)
            release(job);
    }
    pool_destroy(slow->watchers);
    pool_destroy(slow->expirer);
}

void slow_destroy(struct slow_calls *slow)
{
    pool_destroy(slow->workers);
    pthread_mutex_destroy(&slow->lock);
    free(slow);
}
