/* What is kept for each host, so that trouble on one holds up no other. Any thread may call. */
#pragma once

#include "base/claims.h"

struct http_host {
    char *name;           /* as from location_host() */
    struct claims *turns; /* a request holds one while it has or awaits a connection */
    _Atomic double paused_until;
    atomic_bool gives_versions, honours_ranges; /* it has done so for some object */
    SLIST_ENTRY(http_host) link;
};

/* Each host gets `share` turns. */
struct http_hosts *http_hosts_create(unsigned share);
void http_hosts_destroy(struct http_hosts *hosts);

/* The host lasts as long as `hosts`. */
struct http_host *http_host_of(struct http_hosts *hosts, const char *url);

/* Waits for a turn, and for the end of any pause. Unless this returns 0, nothing is held. */
int http_host_take_turn(struct http_host *host, struct claim *turn, struct request *request);

/* Has all requests to the host wait for that long, and says so in the log. */
void http_host_pause(struct http_host *host, double seconds);

/* Returns -EINTR as soon as the request is cancelled. `time` is on clock_seconds(). */
int http_wait_until(double time, const struct request *request);
