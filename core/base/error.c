#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Formats aside first, since an argument may be the old message. */
PRINTF_LIKE(2, 0)
static void compose(struct error *error, const char *format, va_list arguments, const char *joint,
                    const char *tail)
{
    struct error composed;
    vsnprintf(composed.text, sizeof composed.text, format, arguments);
    size_t length = strlen(composed.text);
    if (snprintf(composed.text + length, sizeof composed.text - length, "%s%s", joint, tail) < 0)
        composed.text[length] = '\0';
    memcpy(error->text, composed.text, strlen(composed.text) + 1);
}

void error_format(struct error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    compose(error, format, arguments, "", "");
    va_end(arguments);
}

void error_prefix(struct error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    compose(error, format, arguments, "", error->text);
    va_end(arguments);
}

int error_format_errno(struct error *error, const char *format, ...)
{
    int code = errno ? errno : EIO;
    char room[128];
    va_list arguments;
    va_start(arguments, format);
    compose(error, format, arguments, ": ", strerror_r(code, room, sizeof room));
    va_end(arguments);
    /* These two are verdicts on a request (see request.h), never causes. */
    return code == EWOULDBLOCK || code == EINTR ? -EIO : -code;
}
