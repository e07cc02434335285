/* Percent-encoding, for the parts of URLs that we put together. */
#pragma once

#include "base/buffer.h"

/* Appends `text`, escaping all but letters, digits, "-._~" and the characters of `kept`. */
void http_append_escaped(struct buffer *out, const char *text, const char *kept);
