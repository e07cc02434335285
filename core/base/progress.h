/* A progress bar on stderr, drawn only on a terminal. Any thread may advance it. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

struct progress {
    pthread_mutex_t lock;
    const char *label;
    uint64_t done, total;
    double started, drawn;
    bool visible;
};

void progress_start(struct progress *progress, const char *label, uint64_t total);
void progress_advance(struct progress *progress, uint64_t steps);
void progress_finish(struct progress *progress);
