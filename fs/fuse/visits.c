#include "fuse/visits.h"

/* If two visits fall in one slot, the earlier tries its failing shards once more. */
enum { SLOTS = 1024 };

/* These end a visit, so that a program that keeps asking sees a server come back. */
static const double LONGEST_GAP_SECONDS = 1.0, LOOKUP_SECONDS = 5.0;

struct visit {
    pid_t reader;
    uint64_t directory;
    double began, last_call, ends;
};

struct visits {
    pthread_mutex_t lock;
    struct visit slots[SLOTS];
};

struct visits *visits_create(void)
{
    struct visits *visits = xcalloc(1, sizeof *visits);
    pthread_mutex_init(&visits->lock, NULL);
    return visits;
}

static struct visit *slot_of(struct visits *visits, const struct call *call)
{
    return &visits->slots[(node_inode(call->node) * 31 + (uint64_t)call->reader) % SLOTS];
}

static bool is_of(const struct visit *visit, const struct call *call)
{
    return visit->reader == call->reader && visit->directory == node_inode(call->node);
}

void visits_note_listing(struct visits *visits, const struct call *call)
{
    LOCK_SCOPE(&visits->lock);
    struct visit *visit = slot_of(visits, call);
    double now = clock_seconds();
    double began = call->offset && is_of(visit, call) ? visit->began : now;
    *visit = (struct visit){call->reader, node_inode(call->node), began, now, now + LOOKUP_SECONDS};
}

double visits_join(struct visits *visits, const struct call *call)
{
    LOCK_SCOPE(&visits->lock);
    const struct visit *visit = slot_of(visits, call);
    double now = clock_seconds();
    bool is_over = now > visit->ends || now > visit->last_call + LONGEST_GAP_SECONDS;
    return is_of(visit, call) && (call_is_listing(call) || !is_over) ? visit->began : 0;
}

void visits_leave(struct visits *visits, const struct call *call, double seconds_failing)
{
    LOCK_SCOPE(&visits->lock);
    struct visit *visit = slot_of(visits, call);
    if (!is_of(visit, call))
        return;
    visit->last_call = clock_seconds();
    visit->ends += seconds_failing;
}
