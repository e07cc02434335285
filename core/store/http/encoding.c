#include "store/http/encoding.h"

#include <string.h>
#include <zlib.h>
#include <zstd.h>

enum { MAGIC_BYTES = 4 };

/* How gzip, zstd, xz, bzip2, Parquet, zip and Arrow files start. */
static const char *const MAGICS[] = {"\x1f\x8b", "\x28\xb5\x2f\xfd", "\3757zX", "BZh",
                                     "PAR1",     "PK\3\4",           "ARRO"};

static void peek_in_gzip(char *start, size_t size, char inside[MAGIC_BYTES])
{
    z_stream stream = {.next_in = (Bytef *)start,
                       .avail_in = (uInt)size,
                       .next_out = (Bytef *)inside,
                       .avail_out = MAGIC_BYTES};
    if (inflateInit2(&stream, MAX_WBITS + 16) != Z_OK)
        return;
    inflate(&stream, Z_SYNC_FLUSH);
    inflateEnd(&stream);
}

static void peek_in_zstd(const char *start, size_t size, char inside[MAGIC_BYTES])
{
    ZSTD_DStream *stream = ZSTD_createDStream();
    if (!stream)
        return;
    ZSTD_decompressStream(stream, &(ZSTD_outBuffer){inside, MAGIC_BYTES, 0},
                          &(ZSTD_inBuffer){start, size, 0});
    ZSTD_freeDStream(stream);
}

bool http_needs_decoding(enum http_encoding encoding, char *start, size_t size)
{
    char inside[MAGIC_BYTES] = {0};
    if (encoding == HTTP_GZIP)
        peek_in_gzip(start, size, inside);
    if (encoding == HTTP_ZSTD)
        peek_in_zstd(start, size, inside);
    for (size_t i = 0; i < COUNT_OF(MAGICS); i++)
        if (memcmp(inside, MAGICS[i], strlen(MAGICS[i])) == 0)
            return true;
    return encoding == HTTP_UNMARKED;
}
