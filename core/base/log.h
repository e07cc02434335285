/*
 * Messages for a person: to stderr, then to syslog or a file once in the background. Each is one
 * line, whatever names it quotes. The log belongs to the process; any thread may call.
 */
#pragma once

#include <time.h>

#include "base/error.h"

enum log_level { LOG_LEVEL_ERROR, LOG_LEVEL_WARNING, LOG_LEVEL_NOTE };

void log_note(const char *format, ...) PRINTF_LIKE(1, 2);
void log_error(const char *format, ...) PRINTF_LIKE(1, 2);

/*
 * Problems: a given text is logged once, and kept for `shardfs status`. After the first 10,000 they
 * are no longer kept, and one that recurs may be logged again.
 */
void log_warning(const char *format, ...) PRINTF_LIKE(1, 2);
void log_fault(const char *format, ...) PRINTF_LIKE(1, 2);

/* A problem with one thing, such as a shard, that is logged as "subject: message". */
void log_problem_of(const char *subject, enum log_level level, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Also append every message to `path`. */
int log_open_file(const char *path, struct error *error);

/* Leave stderr: for the file if there is one, else for syslog. */
void log_detach(void);

/*
 * From the first call to the second, problems are kept but not printed, for a command that reports
 * them in its own way. The second prints them as warnings, except those whose subject
 * `is_reported`.
 */
void log_hold_problems(void);
void log_release_problems(bool (*is_reported)(const char *subject, void *), void *context);

struct problem {
    enum log_level level;
    time_t first_seen;
    uint64_t times_seen;
    char *text;
    char *subject; /* NULL unless it came from log_problem_of() */
};

/* Visits the problems, oldest first, under a lock. Returns how many more were met but not kept. */
uint64_t log_each_problem(void (*visit)(const struct problem *, void *), void *context);
