#include "store/http/encoding.h"

#include <string.h>
#include <zlib.h>

enum { MAGIC_BYTES = 4 };

/* How gzip, zstd, xz, bzip2, Parquet, zip and Arrow files start. */
static const char *const MAGICS[] = {"\x1f\x8b", "\x28\xb5\x2f\xfd", "\3757zX", "BZh",
                                     "PAR1",     "PK\3\4",           "ARRO"};

bool http_needs_decoding(enum http_encoding encoding, char *start, size_t size)
{
    char inside[MAGIC_BYTES] = {0};
    z_stream stream = {.next_in = (Bytef *)start,
                       .avail_in = (uInt)size,
                       .next_out = (Bytef *)inside,
                       .avail_out = sizeof inside};
    if (encoding != HTTP_GZIP || inflateInit2(&stream, MAX_WBITS + 16) != Z_OK)
        return encoding == HTTP_UNMARKED;
    inflate(&stream, Z_SYNC_FLUSH);
    inflateEnd(&stream);
    for (size_t i = 0; i < COUNT_OF(MAGICS); i++)
        if (memcmp(inside, MAGICS[i], strlen(MAGICS[i])) == 0)
            return true;
    return false;
}
