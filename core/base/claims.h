/*
 * How threads share work that only one of them should do, such as loading an index or downloading
 * a range. A thread that lacks something takes a claim on it, which waits for any thread that is
 * bringing the same thing. It then looks again, does the work if that is still needed, and ends the
 * claim with its result.
 *
 * A failure is remembered for a second, and given to all who claim that object meanwhile: the
 * kernel retries a failed read page by page, and each retry must not do the work again. A
 * request can ask for older failures too, so that a listing gives up on each shard only once.
 * Any thread may call.
 */
#pragma once

#include <sys/queue.h>

#include "base/request.h"

/* Names an object, here and in caches. */
struct cache_key {
    uint64_t high, low;
};

static inline bool cache_keys_equal(struct cache_key a, struct cache_key b)
{
    return a.high == b.high && a.low == b.low;
}

struct claims;

/* Its holder keeps it, as a rule on the stack, and may read it. Only these functions change it. */
struct claim {
    struct claims *claims;
    struct cache_key object;
    struct range range; /* the part of the object that the holder has yet to bring */
    LIST_ENTRY(claim) link;
};

/* At most `max_held` claims are held at once; further ones wait. */
struct claims *claims_create(size_t max_held);
void claims_destroy(struct claims *claims);

/*
 * Waits until no other claim holds `needed`, which lies in `range`. The new claim is as much of
 * `range` around it as nobody else holds. Unless this returns 0, nothing is held.
 */
int claim_part(struct claims *claims, struct claim *claim, struct cache_key object,
               struct range range, uint64_t needed, struct request *request);

/* Likewise, for work that has no parts. */
int claim_whole(struct claims *claims, struct claim *claim, struct cache_key object,
                struct request *request);

/* Says what is left to bring, so that those who wait for the rest go on. */
void claim_update(struct claim *claim, struct range range);

/* Returns `result`. If that is a fault, it is remembered with the request's message. */
int claim_end(struct claim *claim, int result, const struct request *request);

/* Ends a held claim at the end of the enclosing block, and remembers no failure. */
#define CLAIM_SCOPE(held) \
    SCOPED(claim_end_scope) __attribute__((unused)) struct claim *SCOPE_NAME(__LINE__) = (held)

static inline void claim_end_scope(struct claim **held)
{
    claim_end(*held, 0, NULL);
}

/* Whether somebody is working on `object`, or has just failed at it. */
bool claims_has(struct claims *claims, struct cache_key object);
