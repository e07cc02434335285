/* What to do with a shard that is stored with a Content-Encoding. */
#pragma once

#include "store/http/exchange.h"

/* zstd gives nothing until it has a whole block, of up to 128 KiB, and the headers before it. */
enum { HTTP_TELLING_BYTES = 129 << 10 };

/*
 * Whether it has to be downloaded whole and decoded, judging by its first bytes as stored. As a
 * rule it need not, since codec/ recognises gzip and zstd and can seek in them. That is not enough
 * if they hold a file that is itself compressed, or that is read from its end.
 */
bool http_needs_decoding(enum http_encoding encoding, char *start, size_t size);
