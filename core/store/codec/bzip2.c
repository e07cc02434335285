/* bzip2 through libbz2, from the top of the file only. */
#include <bzlib.h>

#include "store/codec/decoder.h"

enum { MOST_MEMORY = 3700000 }; /* for the largest blocks, by the library's manual */

struct bzip2 {
    bz_stream stream;
    bool between_streams;
};

static void bzip2_end(void *state)
{
    BZ2_bzDecompressEnd(&((struct bzip2 *)state)->stream);
    free(state);
}

static int bzip2_start(struct decoder *decoder, const struct seek_point *point)
{
    struct bzip2 *bzip2 = decoder->state = xcalloc(1, sizeof *bzip2);
    bzip2->between_streams = true;
    return point->compressed == 0 ? 0 : -EINVAL;
}

static enum decode_event next_stream(struct decoder *decoder, struct bzip2 *bzip2)
{
    if (!decoder->available || *decoder->input != 'B')
        return decoder_pass_padding(decoder);
    BZ2_bzDecompressEnd(&bzip2->stream);
    bzip2->between_streams = false;
    if (BZ2_bzDecompressInit(&bzip2->stream, 0, 0) != BZ_OK)
        return decoder_lacks_memory(decoder);
    return DECODE_MORE;
}

static enum decode_event bzip2_decode(struct decoder *decoder, struct output *out)
{
    struct bzip2 *bzip2 = decoder->state;
    bz_stream *stream = &bzip2->stream;
    if (!decoder_fill(decoder))
        return DECODE_FAILED;
    if (bzip2->between_streams)
        return next_stream(decoder, bzip2);

    size_t room = out->capacity - out->size;
    stream->next_in = (char *)decoder->input;
    stream->avail_in = (unsigned)decoder->available;
    stream->next_out = out->bytes + out->size;
    stream->avail_out = (unsigned)room;
    int status = BZ2_bzDecompress(stream);
    bool moved = stream->avail_in < decoder->available || stream->avail_out < room;
    decoder_consume(decoder, decoder->available - stream->avail_in);
    out->size = out->capacity - stream->avail_out;
    bzip2->between_streams = status == BZ_STREAM_END;
    switch (status) {
    case BZ_STREAM_END:
        return DECODE_MORE;
    case BZ_OK:
        return moved ? DECODE_MORE : DECODE_CUT;
    case BZ_DATA_ERROR_MAGIC: /* that of the first stream is how the file was recognised */
        return decoder->position ? DECODE_TRAILING : DECODE_CORRUPT;
    case BZ_MEM_ERROR:
        return decoder_lacks_memory(decoder);
    default:
        return DECODE_CORRUPT;
    }
}

static size_t bzip2_memory(const void *state)
{
    (void)state;
    return MOST_MEMORY;
}

const struct codec bzip2_codec = {
    .name = "bzip2",
    .start = bzip2_start,
    .decode = bzip2_decode,
    .end = bzip2_end,
    .memory = bzip2_memory,
};
