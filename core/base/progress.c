#include "base/progress.h"

#include <stdio.h>
#include <unistd.h>

#include "base/text.h"

static const char FILLED[] = "########################";
enum { BAR_WIDTH = sizeof FILLED - 1 };

void progress_start(struct progress *progress, const char *label, uint64_t total)
{
    *progress = (struct progress){.label = label,
                                  .total = total,
                                  .started = clock_seconds(),
                                  .visible = isatty(STDERR_FILENO)};
    pthread_mutex_init(&progress->lock, NULL);
}

static void draw(const struct progress *progress)
{
    double share = (double)progress->done / (double)max_u64(progress->total, progress->done);
    unsigned left = (unsigned)((progress->drawn - progress->started) * (1 - share) / share);
    fprintf(stderr, "\r\033[K%s [%-*.*s] %s/%s, %u:%02u left", progress->label, BAR_WIDTH,
            (int)(share * BAR_WIDTH), FILLED, text_of_count(progress->done).text,
            text_of_count(progress->total).text, left / 60, left % 60);
}

void progress_advance(struct progress *progress, uint64_t steps)
{
    if (!progress->visible || !steps)
        return;
    pthread_mutex_lock(&progress->lock);
    progress->done += steps;
    double now = clock_seconds();
    if (now - progress->drawn > 0.1) {
        progress->drawn = now;
        draw(progress);
    }
    pthread_mutex_unlock(&progress->lock);
}

void progress_finish(struct progress *progress)
{
    if (progress->visible)
        fputs("\r\033[K", stderr);
    pthread_mutex_destroy(&progress->lock);
}
