#include "base/claims.h"

#include <pthread.h>
#include <time.h>

enum { FAILURES_KEPT = 1024 }; /* more than the shards that one directory of samples can need */

static const double FAILURE_SECONDS = 1.0;

struct failure {
    struct cache_key object;
    int result;
    double time;
    char *text;
};

struct claims {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    LIST_HEAD(, claim) held;
    size_t held_count, max_held;
    struct failure failures[FAILURES_KEPT]; /* a ring */
    size_t failure_count;
};

struct claims *claims_create(size_t max_held)
{
    struct claims *claims = xcalloc(1, sizeof *claims);
    pthread_mutex_init(&claims->lock, NULL);
    pthread_cond_init(&claims->changed, NULL);
    claims->max_held = max_held;
    return claims;
}

void claims_destroy(struct claims *claims)
{
    for (size_t i = 0; i < FAILURES_KEPT; i++)
        free(claims->failures[i].text);
    pthread_mutex_destroy(&claims->lock);
    pthread_cond_destroy(&claims->changed);
    free(claims);
}

static const struct failure *recent_failure(const struct claims *claims, struct cache_key object,
                                            double since)
{
    double oldest = clock_seconds() - FAILURE_SECONDS;
    if (since && since < oldest)
        oldest = since;
    for (size_t age = 1; age <= min_u64(claims->failure_count, FAILURES_KEPT); age++) {
        const struct failure *failure =
            &claims->failures[(claims->failure_count - age) % FAILURES_KEPT];
        if (failure->time < oldest)
            break;
        if (cache_keys_equal(failure->object, object))
            return failure;
    }
    return NULL;
}

/* Cuts from `range` what others hold on either side of `needed`. False if one holds that too. */
static bool narrow(const struct claims *claims, struct cache_key object, uint64_t needed,
                   struct range *range)
{
    for (struct claim *other = LIST_FIRST(&claims->held); other; other = LIST_NEXT(other, link)) {
        if (!cache_keys_equal(other->object, object) || other->range.start >= other->range.end)
            continue;
        if (other->range.end <= needed)
            range->start = max_u64(range->start, other->range.end);
        else if (other->range.start > needed)
            range->end = min_u64(range->end, other->range.start);
        else
            return false;
    }
    return true;
}

/* Nobody signals that a request is cancelled, so this returns after a tenth of a second. */
static void wait_for_change(struct claims *claims)
{
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec += 100000000;
    until.tv_sec += until.tv_nsec / 1000000000;
    until.tv_nsec %= 1000000000;
    pthread_cond_timedwait(&claims->changed, &claims->lock, &until);
}

int claim_part(struct claims *claims, struct claim *claim, struct cache_key object,
               struct range range, uint64_t needed, struct request *request)
{
    LOCK_SCOPE(&claims->lock);
    for (;;) {
        const struct failure *failure = recent_failure(claims, object, request->failures_since);
        if (failure)
            return FAIL(&request->error, -error_negative(failure->result), "%s", failure->text);
        *claim = (struct claim){.claims = claims, .object = object, .range = range};
        if (claims->held_count < claims->max_held && narrow(claims, object, needed, &claim->range))
            break;
        if (!request->may_block)
            return -EWOULDBLOCK;
        if (request_cancelled(request))
            return -EINTR;
        wait_for_change(claims);
    }
    LIST_INSERT_HEAD(&claims->held, claim, link);
    claims->held_count++;
    return 0;
}

int claim_whole(struct claims *claims, struct claim *claim, struct cache_key object,
                struct request *request)
{
    return claim_part(claims, claim, object, (struct range){0, UINT64_MAX}, 0, request);
}

void claim_update(struct claim *claim, struct range range)
{
    LOCK_SCOPE(&claim->claims->lock);
    claim->range = range;
    pthread_cond_broadcast(&claim->claims->changed);
}

int claim_end(struct claim *claim, int result, const struct request *request)
{
    struct claims *claims = claim->claims;
    LOCK_SCOPE(&claims->lock);
    if (is_fault(result)) {
        struct failure *failure = &claims->failures[claims->failure_count++ % FAILURES_KEPT];
        free(failure->text);
        *failure =
            (struct failure){claim->object, result, clock_seconds(), xstrdup(request->error.text)};
    }
    LIST_REMOVE(claim, link);
    claims->held_count--;
    pthread_cond_broadcast(&claims->changed);
    return result;
}

bool claims_has(struct claims *claims, struct cache_key object)
{
    LOCK_SCOPE(&claims->lock);
    for (struct claim *claim = LIST_FIRST(&claims->held); claim; claim = LIST_NEXT(claim, link))
        if (cache_keys_equal(claim->object, object))
            return true;
    return recent_failure(claims, object, 0) != NULL;
}
