/*
 * A function that can fail returns 0 or a negative errno, and leaves a message for a person in a
 * `struct error`. The message names the file, the place, the cause and the fix.
 */
#pragma once

#include <errno.h>

#include "base/util.h"

/* The command line is wrong, not the data: the program exits with 2. */
#define EUSAGE EBADRQC

struct error {
    char text[1024];
};

void error_format(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* Puts text in front of the message that is there. */
void error_prefix(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* Adds ": <strerror(errno)>" to the message and returns -errno. */
int error_format_errno(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);

static inline int error_negative(int code)
{
    return code < 0 ? code : -EIO;
}

/* `return FAIL(error, EIO, "...")`. Macros, so that analysers see that the result is not 0. */
#define FAIL(error, code, ...) (error_format(error, __VA_ARGS__), -(code))
#define FAIL_ERRNO(error, ...) error_negative(error_format_errno(error, __VA_ARGS__))

/* Returns the call's result from the enclosing function, unless it is 0. */
#define TRY(call)           \
    do {                    \
        int tried = (call); \
        if (tried)          \
            return tried;   \
    } while (0)

/* Likewise, and a failure's message first gets a prefix, as from error_prefix(). */
#define TRY_PREFIXED(call, error, ...)        \
    do {                                      \
        int tried = (call);                   \
        if (tried) {                          \
            error_prefix(error, __VA_ARGS__); \
            return tried;                     \
        }                                     \
    } while (0)
