#include "fuse/reader.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"

#define BIT(signal) (UINT64_C(1) << ((signal)-1))

/* By default these are ignored, or only stop a process. */
#define HARMLESS_SIGNALS                                                                       \
    (BIT(SIGCHLD) | BIT(SIGCONT) | BIT(SIGURG) | BIT(SIGWINCH) | BIT(SIGSTOP) | BIT(SIGTSTP) | \
     BIT(SIGTTIN) | BIT(SIGTTOU))

/* A /proc of another PID namespace has other processes under the same numbers. */
static bool is_our_proc(void)
{
    char link[32] = "";
    uint64_t number;
    return readlink("/proc/self", link, sizeof link - 1) > 0 && text_to_u64(link, &number) &&
           number == (uint64_t)getpid();
}

static uint64_t field(const char *status, const char *name, int base)
{
    const char *line = strstr(status, name);
    return line ? strtoull(line + strlen(name), NULL, base) : 0;
}

static enum reader_state state_in(const char *status, pid_t thread)
{
    if (strstr(status, "\nState:\tZ") || strstr(status, "\nState:\tX"))
        return READER_IS_DEAD;
    uint64_t unheard = field(status, "\nSigBlk:", 16) | field(status, "\nSigIgn:", 16);
    uint64_t own = field(status, "\nSigPnd:", 16) & ~unheard;
    uint64_t shared = field(status, "\nShdPnd:", 16) & ~unheard;
    if ((own | shared) & ~field(status, "\nSigCgt:", 16) & ~HARMLESS_SIGNALS)
        return READER_IS_DEAD;
    /* A signal to the whole process goes to its first thread. */
    if (field(status, "\nTgid:", 10) == (uint64_t)thread)
        own |= shared;
    return own & BIT(SIGINT) ? READER_HAS_SIGINT : READER_WAITS;
}

enum reader_state reader_state(pid_t thread)
{
    if (thread <= 0)
        return READER_IS_HIDDEN;
    if (kill(thread, 0) != 0 && errno == ESRCH)
        return READER_IS_DEAD;
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/status", thread);
    FILE *file = is_our_proc() ? fopen(path, "re") : NULL;
    if (!file)
        return READER_IS_HIDDEN;
    SCOPED_FREE char *status = NULL;
    bool is_read = getdelim(&status, &(size_t){0}, '\0', file) > 0;
    fclose(file);
    return is_read ? state_in(status, thread) : READER_WAITS;
}
