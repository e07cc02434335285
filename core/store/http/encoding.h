/* What to do with a shard that is stored with a Content-Encoding. */
#pragma once

#include "store/http/exchange.h"

/*
 * Whether it has to be downloaded whole and decoded, judging by its first bytes as stored. As a
 * rule it need not, since codec/ recognises gzip and zstd and can seek in them. That is not enough
 * if the gzip holds a file that is itself compressed, or that is read from its end.
 */
bool http_needs_decoding(enum http_encoding encoding, char *start, size_t size);
