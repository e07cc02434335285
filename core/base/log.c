#include "base/log.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <syslog.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/text.h"

/* A mount runs for weeks, so what it remembers is bounded. */
enum { KEPT_PROBLEMS = 10000, LATER_PROBLEMS = 65536, MESSAGE_BYTES = 2048 };

static struct {
    pthread_mutex_t lock;
    int file;
    bool detached;
    bool holding;
    size_t count, count_before_holding;
    uint64_t dropped;
    uint64_t hashes[KEPT_PROBLEMS];
    uint64_t later_hashes[LATER_PROBLEMS]; /* of those not kept; a newer one may take the slot */
    struct problem problems[KEPT_PROBLEMS];
} state = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void emit(enum log_level level, const char *line)
{
    static const char *const labels[] = {"error: ", "warning: ", ""};
    static const int priorities[] = {LOG_ERR, LOG_WARNING, LOG_INFO};
    if (state.file) {
        char stamp[32];
        struct tm parts;
        time_t now = time(NULL);
        strftime(stamp, sizeof stamp, "%FT%TZ", gmtime_r(&now, &parts));
        dprintf(state.file, "%s %s%s\n", stamp, labels[level], line);
    }
    if (!state.detached) /* On a terminal, wipe a progress bar first. */
        fprintf(stderr, "%sshardfs: %s%s\n", isatty(STDERR_FILENO) ? "\r\033[K" : "", labels[level],
                line);
    else if (!state.file)
        syslog(priorities[level], "%s%s", labels[level], line);
}

/* Returns whether the problem is news. */
static bool remember(const char *subject, enum log_level level, const char *line)
{
    uint64_t hash = XXH3_64bits(line, strlen(line));
    for (size_t i = 0; i < state.count; i++) {
        if (state.hashes[i] == hash) {
            state.problems[i].times_seen++;
            return false;
        }
    }
    char *text = state.count < KEPT_PROBLEMS ? strdup(line) : NULL;
    if (!text) {
        if (state.dropped++ == 0)
            emit(LOG_LEVEL_WARNING, "too many problems: further ones are not kept for reports");
        bool is_news = state.later_hashes[hash % LATER_PROBLEMS] != hash;
        state.later_hashes[hash % LATER_PROBLEMS] = hash;
        return is_news;
    }
    state.hashes[state.count] = hash;
    state.problems[state.count++] =
        (struct problem){level, time(NULL), 1, text, subject ? strdup(subject) : NULL};
    return true;
}

PRINTF_LIKE(4, 0)
static void report(const char *subject, enum log_level level, bool is_problem, const char *format,
                   va_list arguments)
{
    /* Escaping at most quadruples the text, so this never allocates: it reports lack of memory. */
    char raw[MESSAGE_BYTES], room[4 * MESSAGE_BYTES + 1];
    struct buffer line = {room, 0, sizeof room};
    size_t used = subject ? min_u64(snprintf(raw, sizeof raw, "%s: ", subject), sizeof raw - 1) : 0;
    vsnprintf(raw + used, sizeof raw - used, format, arguments);
    text_append_escaped(&line, raw);

    LOCK_SCOPE(&state.lock);
    if (!is_problem || (remember(subject, level, room) && !state.holding))
        emit(level, room);
}

#define DEFINE_LOGGER(name, level, is_problem)              \
    void name(const char *format, ...)                      \
    {                                                       \
        va_list arguments;                                  \
        va_start(arguments, format);                        \
        report(NULL, level, is_problem, format, arguments); \
        va_end(arguments);                                  \
    }

DEFINE_LOGGER(log_note, LOG_LEVEL_NOTE, false)
DEFINE_LOGGER(log_error, LOG_LEVEL_ERROR, false)
DEFINE_LOGGER(log_warning, LOG_LEVEL_WARNING, true)
DEFINE_LOGGER(log_fault, LOG_LEVEL_ERROR, true)

void log_problem_of(const char *subject, enum log_level level, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    report(subject, level, true, format, arguments);
    va_end(arguments);
}

int log_open_file(const char *path, struct error *error)
{
    int file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (file < 0)
        return FAIL_ERRNO(error, "%s: cannot open the log", path);
    LOCK_SCOPE(&state.lock);
    state.file = file;
    return 0;
}

void log_detach(void)
{
    openlog("shardfs", LOG_PID, LOG_DAEMON);
    LOCK_SCOPE(&state.lock);
    state.detached = true;
}

void log_hold_problems(void)
{
    LOCK_SCOPE(&state.lock);
    state.holding = true;
    state.count_before_holding = state.count;
}

void log_release_problems(bool (*is_reported)(const char *subject, void *), void *context)
{
    LOCK_SCOPE(&state.lock);
    state.holding = false;
    for (size_t i = state.count_before_holding; i < state.count; i++) {
        const struct problem *problem = &state.problems[i];
        if (!problem->subject || !is_reported(problem->subject, context))
            emit(LOG_LEVEL_WARNING, problem->text);
    }
}

uint64_t log_each_problem(void (*visit)(const struct problem *, void *), void *context)
{
    LOCK_SCOPE(&state.lock);
    for (size_t i = 0; i < state.count; i++)
        visit(&state.problems[i], context);
    return state.dropped;
}
