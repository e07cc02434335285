#include "store/http/escape.h"

#include <ctype.h>
#include <string.h>

void http_append_escaped(struct buffer *out, const char *text, const char *kept)
{
    for (; *text; text++) {
        unsigned char byte = (unsigned char)*text;
        if ((byte < 0x80 && isalnum(byte)) || strchr("-._~", byte) || strchr(kept, byte))
            buffer_append(out, text, 1);
        else
            buffer_printf(out, "%%%02X", byte);
    }
}
