/*
 * What one caller asks of the layers below it. A FUSE worker first tries with `may_block` false.
 * Anything that would index, decode, or wait for a disk or a server then returns -EWOULDBLOCK with
 * no side effect, and the request runs again on a thread that can wait.
 */
#pragma once

#include <stdatomic.h>

#include "base/error.h"

struct request {
    bool may_block;
    /* Set by the callee: the answer reflects a fault that may pass, so nobody may cache it. */
    bool transient;
    /* Becomes true when the caller gives up; long work then returns -EINTR. May be NULL. */
    const atomic_bool *cancelled;
    struct error error;
};

static inline void request_init(struct request *request, bool may_block)
{
    request->may_block = may_block;
    request->transient = false;
    request->cancelled = NULL;
    request->error.text[0] = '\0';
}

static inline bool request_cancelled(const struct request *request)
{
    return request->cancelled && atomic_load_explicit(request->cancelled, memory_order_relaxed);
}

/* Whether a result says something about the data, and not just "ask again" or "never mind". */
static inline bool is_fault(int result)
{
    return result < 0 && result != -EWOULDBLOCK && result != -EINTR;
}
