/*
 * A visit is one thread's listing of a directory, which takes many requests, with the lookups that
 * follow at once, as those of `ls -l` do. What has failed during a visit is not tried again in it.
 * Any thread may call.
 */
#pragma once

#include "fuse/call.h"

/* The caller frees it with free(). */
struct visits *visits_create(void);

/* Call this as each request for a part of a listing arrives. */
void visits_note_listing(struct visits *visits, const struct call *call);

/* When the visit that `call` belongs to began, on clock_seconds(); 0 if it belongs to none. */
double visits_join(struct visits *visits, const struct call *call);

/* After a call that joined a visit. The visit lasts longer by the time that a failure took. */
void visits_leave(struct visits *visits, const struct call *call, double seconds_failing);
