/* What /proc says of the thread that made a request. Any thread may call. */
#pragma once

#include <sys/types.h>

enum reader_state {
    READER_WAITS,      /* whatever signals it has, it will want the answer */
    READER_IS_HIDDEN,  /* in another PID namespace, or by the options of /proc */
    READER_HAS_SIGINT, /* it has a handler for Ctrl-C, which cannot run until it has an answer */
    READER_IS_DEAD,    /* or it dies as soon as it has one */
};

/* `thread` is as the kernel gave it, which is 0 for one outside our PID namespace. */
enum reader_state reader_state(pid_t thread);
