/* Serves a workspace's tree through FUSE. */
#pragma once

#include <sys/types.h>

#include "workspace.h"

struct server_counters {
    atomic_uint_fast64_t lookups, listings, reads, bytes_read, errors, slow, interrupted;
};

struct server {
    struct workspace *workspace;
    const char *dataset; /* fit for messages; NULL if there is only a mix */
    const char *mount_point;
    void (*ready)(void *context); /* called once, on any thread, when the mount answers */
    void *ready_context;

    /* Set by server_run(). */
    uid_t owner;
    gid_t group;
    mode_t mode_mask;
    unsigned max_read;
    struct fuse_session *session;
    struct fuse_conn_info_opts *connection_options;
    struct slow_calls *slow;
    struct visits *visits;
    struct usage *usage;
    struct cache *status_reports;
    atomic_uint_fast64_t status_serial;
    atomic_bool opens_need_answers, opendirs_need_answers;
    bool raises_readahead;
    atomic_bool was_ready, has_ended;
    struct server_counters counters;
};

/* Mounts, and serves until the mount ends or a signal comes. `fuse_options` are -o keys. */
int server_run(struct server *server, const struct strings *fuse_options, struct error *error);

/* A key of -o for mount(8) itself, for caching that is always on, or at odds with read-only. */
bool server_ignores_key(const char *option);
