/* zstd, which can resume only at the start of a frame. */
#include <zstd.h>
#include <zstd_errors.h>

#include "store/codec/decoder.h"

enum { LONGEST_WINDOW_LOG = 31 }; /* as `zstd --long=31` writes; only what is used is touched */

struct zstd {
    ZSTD_DCtx *context;
    bool between_frames;
};

static void zstd_end(void *state)
{
    ZSTD_freeDCtx(((struct zstd *)state)->context);
    free(state);
}

static int zstd_start(struct decoder *decoder, const struct seek_point *point)
{
    (void)point;
    struct zstd *zstd = decoder->state = xcalloc(1, sizeof *zstd);
    zstd->context = ZSTD_createDCtx();
    if (!zstd->context)
        return -ENOMEM;
    ZSTD_DCtx_setParameter(zstd->context, ZSTD_d_windowLogMax, LONGEST_WINDOW_LOG);
    return 0;
}

static bool may_start_frame(uint8_t byte)
{
    return byte == (ZSTD_MAGICNUMBER & 0xff) ||
           (byte & 0xf0) == (ZSTD_MAGIC_SKIPPABLE_START & 0xff);
}

static enum decode_event zstd_decode(struct decoder *decoder, struct output *out)
{
    struct zstd *zstd = decoder->state;
    if (!decoder_fill(decoder))
        return DECODE_FAILED;
    if (zstd->between_frames && !(decoder->available && may_start_frame(*decoder->input)))
        return decoder_pass_padding(decoder);

    ZSTD_inBuffer input = {decoder->input, decoder->available, 0};
    ZSTD_outBuffer output = {out->bytes, out->capacity, out->size};
    size_t status = ZSTD_decompressStream(zstd->context, &output, &input);
    if (ZSTD_getErrorCode(status) == ZSTD_error_memory_allocation)
        return decoder_lacks_memory(decoder);
    if (ZSTD_isError(status))
        return DECODE_CORRUPT;
    bool moved = input.pos || output.pos > out->size;
    decoder_consume(decoder, input.pos);
    out->size = output.pos;
    zstd->between_frames = status == 0;
    if (status == 0)
        return DECODE_FRAME_END;
    return moved ? DECODE_MORE : DECODE_CUT;
}

static size_t zstd_memory(const void *state)
{
    return ZSTD_sizeof_DCtx(((const struct zstd *)state)->context);
}

const struct codec zstd_codec = {
    .name = "zstd",
    .start = zstd_start,
    .decode = zstd_decode,
    .end = zstd_end,
    .memory = zstd_memory,
};
