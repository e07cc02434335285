/* xz through liblzma, from the top of the file only. */
#include <lzma.h>
#include <string.h>

#include "store/codec/decoder.h"

static void xz_end(void *stream)
{
    lzma_end(stream);
    free(stream);
}

static int xz_start(struct decoder *decoder, const struct seek_point *point)
{
    decoder->state = xcalloc(1, sizeof(lzma_stream));
    if (point->compressed != 0)
        return -EINVAL;
    lzma_ret status = lzma_stream_decoder(decoder->state, UINT64_MAX, LZMA_CONCATENATED);
    return status == LZMA_OK ? 0 : -ENOMEM;
}

static enum decode_event xz_decode(struct decoder *decoder, struct output *out)
{
    lzma_stream *stream = decoder->state;
    if (!decoder_fill(decoder))
        return DECODE_FAILED;
    stream->next_in = decoder->input;
    stream->avail_in = decoder->available;
    stream->next_out = (uint8_t *)out->bytes + out->size;
    stream->avail_out = out->capacity - out->size;
    lzma_ret status = lzma_code(stream, decoder->available ? LZMA_RUN : LZMA_FINISH);
    decoder_consume(decoder, decoder->available - stream->avail_in);
    out->size = out->capacity - stream->avail_out;
    switch (status) {
    case LZMA_OK:
        return DECODE_MORE;
    case LZMA_STREAM_END:
        return DECODE_END;
    case LZMA_BUF_ERROR:
        return DECODE_CUT;
    case LZMA_MEM_ERROR:
        return decoder_lacks_memory(decoder);
    default:
        return DECODE_CORRUPT;
    }
}

static size_t xz_memory(const void *stream)
{
    return lzma_memusage(stream);
}

static enum tail_kind xz_judge_tail(const uint8_t tail[8], uint64_t frame_bytes)
{
    (void)frame_bytes;
    return tail[4] == 0 && memcmp(tail + 6, "YZ", 2) == 0 ? TAIL_TRAILER : TAIL_DATA;
}

const struct codec xz_codec = {
    .name = "xz",
    .start = xz_start,
    .decode = xz_decode,
    .end = xz_end,
    .memory = xz_memory,
    .judge_tail = xz_judge_tail,
};
