/*
 * Going into the background. The fork comes first, before any thread exists; the child sets up and
 * reports on the terminal, and the parent waits to exit with the outcome.
 */
#pragma once

#include "base/error.h"

struct daemon {
    int ready_pipe;
    int *inherited; /* descriptors that the caller left open, which a pipeline may wait on */
    size_t inherited_count;
};

/* Returns in the child. */
int daemon_start(struct daemon *daemon, struct error *error);

/* Leaves the terminal and the working directory, and lets the parent exit with 0. */
void daemon_detach(struct daemon *daemon);
void daemon_free(struct daemon *daemon);
