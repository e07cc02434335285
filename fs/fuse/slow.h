/* Calls that may wait are answered from pools, so that the FUSE workers stay free. */
#pragma once

#include "fuse/call.h"

struct slow_calls *slow_create(void);

/* Copies the call. Each `host`, as in struct request, has workers of its own. */
void slow_submit(struct slow_calls *slow, const struct call *call, uint64_t host);

/* Has the kernel drop a directory's listing in a moment, because it reflects a passing fault. */
void slow_expire_listing(struct slow_calls *slow, const struct call *call);

/* Fails every call that is waiting. Once this returns, nothing more is sent to the kernel. */
void slow_abandon(struct slow_calls *slow);

/* Waits for the abandoned work to end. */
void slow_destroy(struct slow_calls *slow);
