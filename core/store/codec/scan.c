#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "store/codec/compressed_store.h"
#include "store/codec/decoder.h"
#include "store/setting.h"
#include "store/stores.h"

enum {
    OUTPUT_BYTES = 256 << 10,
    WINDOW_SPACING = 1 << 20, /* a point inside a gzip member costs up to 32 KiB */
    FRAME_SPACING = 64 << 10, /* one between frames, 32 bytes */
    WINDOW_BYTES_PER_DOUBLING = 128 << 20,
    FREE_BYTES = 128 << 20, /* may be decompressed at any ratio */
    DEFAULT_RATIO = 500,
};

#define LIMIT_DECOMPRESSED_BYTES (UINT64_C(1) << 40)

struct scan {
    struct decoder *decoder;
    struct seek_header header;
    struct buffer points, windows;
    uint64_t last_point, frame_start; /* in the content */
    uint32_t max_ratio;
};

static void add_point(struct scan *scan, bool needs_window)
{
    struct decoder *decoder = scan->decoder;
    struct seek_point point = {.decompressed = decoder->position,
                               .compressed = decoder_compressed_position(decoder)};
    if (needs_window)
        decoder->codec->mark(decoder, &point, &scan->windows);
    buffer_append(&scan->points, &point, sizeof point);
    scan->header.point_count++;
    scan->last_point = decoder->position;
}

/* Wider as the windows pile up, so that the index of a huge shard stays within its bound. */
static uint64_t window_spacing(const struct scan *scan)
{
    return (uint64_t)WINDOW_SPACING << scan->windows.size / WINDOW_BYTES_PER_DOUBLING;
}

static void note_event(struct scan *scan, enum decode_event event)
{
    uint64_t distance = scan->decoder->position - scan->last_point;
    if (event == DECODE_FRAME_END)
        scan->frame_start = scan->decoder->position;
    if (event == DECODE_FRAME_END && distance >= FRAME_SPACING)
        add_point(scan, false);
    else if (event == DECODE_BOUNDARY && distance >= window_spacing(scan))
        add_point(scan, true);
}

static bool is_bomb(const struct scan *scan, struct compressed_survey *survey)
{
    uint64_t decompressed = scan->decoder->position,
             compressed = decoder_compressed_position(scan->decoder);
    if (decompressed >= LIMIT_DECOMPRESSED_BYTES)
        snprintf(survey->damage, sizeof survey->damage, "it decompresses past the limit of 1 TiB");
    else if (decompressed > FREE_BYTES &&
             (decompressed - FREE_BYTES) / scan->max_ratio > compressed)
        snprintf(
            survey->damage, sizeof survey->damage,
            "its first %s decompress to %s, past the limit of %u to 1; if that is meant, raise "
            "SHARDFS_MAX_UNPACK_RATIO",
            text_of_size(compressed).text, text_of_size(decompressed).text, scan->max_ratio);
    return survey->damage[0];
}

/* Corrupt data can send a decoder past the true end, which looks like a cut. */
static enum decode_event confirm_cut(struct scan *scan)
{
    struct decoder *decoder = scan->decoder;
    uint8_t tail[8];
    if (!decoder->codec->has_trailer || decoder->compressed->size < sizeof tail)
        return DECODE_CUT;
    decoder->failure = store_read(decoder->compressed, tail, sizeof tail,
                                  decoder->compressed->size - sizeof tail, decoder->request);
    if (decoder->failure)
        return DECODE_FAILED;
    return decoder->codec->has_trailer(tail, decoder->position - scan->frame_start) ? DECODE_CORRUPT
                                                                                    : DECODE_CUT;
}

static void describe_end(struct scan *scan, enum decode_event event,
                         struct compressed_survey *survey)
{
    const struct decoder *decoder = scan->decoder;
    const char *name = decoder->codec->name;
    uint64_t at = decoder_compressed_position(decoder);
    /* A fault may lie anywhere since the last check that passed, however late it showed. */
    scan->header.size = event == DECODE_CORRUPT ? scan->frame_start : decoder->position;
    if (event == DECODE_CORRUPT)
        snprintf(survey->damage, sizeof survey->damage,
                 "corrupt %s data at or before byte %" PRIu64 ", so %s can be trusted", name, at,
                 scan->frame_start ? "only its earlier frames" : "none of it");
    else if (event == DECODE_CUT)
        snprintf(survey->damage, sizeof survey->damage,
                 "cut at byte %" PRIu64 ", inside its %s data", decoder->compressed->size, name);
    else if (event == DECODE_TRAILING)
        snprintf(survey->damage, sizeof survey->damage,
                 "byte %" PRIu64 ": after the %s data come bytes that are not %s", at, name, name);
}

static int run(struct stores *stores, struct scan *scan, struct compressed_survey *survey)
{
    struct block_writer writer = {.cache = stores->blocks,
                                  .key = {scan->header.key[0], scan->header.key[1]},
                                  .to_disk = true};
    struct output out = {.bytes = xmalloc(OUTPUT_BYTES), .capacity = OUTPUT_BYTES};
    enum decode_event event = DECODE_MORE;
    add_point(scan, false);
    while (event < DECODE_END && !is_bomb(scan, survey)) {
        out.size = 0;
        event = decoder_run(scan->decoder, &out);
        block_writer_add(&writer, out.bytes, out.size);
        note_event(scan, event);
    }
    stores->bytes_decompressed += scan->decoder->position;
    block_writer_finish(&writer, true);
    free(out.bytes);
    if (event < DECODE_END)
        return -EFBIG;
    describe_end(scan, event == DECODE_CUT ? confirm_cut(scan) : event, survey);
    return scan->decoder->failure;
}

static void write_table(struct scan *scan, struct buffer *table)
{
    const struct buffer *checksums = &scan->decoder->checksums;
    scan->header.piece_count = checksums->size / sizeof(uint64_t);
    buffer_append(table, &scan->header, sizeof scan->header);
    buffer_append(table, scan->points.data, scan->points.size);
    buffer_append(table, checksums->data, checksums->size);
    buffer_append(table, scan->windows.data, scan->windows.size);
}

int compressed_scan(struct stores *stores, struct store *compressed,
                    struct compressed_survey *survey, struct request *request)
{
    *survey = (struct compressed_survey){0};
    uint8_t magic[DECODER_MAGIC_BYTES] = {0};
    enum seek_codec codec;
    TRY(store_read(compressed, magic, min_u64(sizeof magic, compressed->size), 0, request));
    if (!decoder_recognize(magic, &codec))
        return 0;

    /* Random, so that blocks under it can only have come from the bytes that this table checks. */
    struct cache_key key = block_key_random();
    struct scan scan = {
        .decoder = decoder_start(compressed, codec, NULL, &(struct seek_point){0}),
        .header = {.version = SEEK_TABLE_VERSION, .codec = codec, .key = {key.high, key.low}},
        .max_ratio = setting_number("SHARDFS_MAX_UNPACK_RATIO", DEFAULT_RATIO, 1, UINT32_MAX),
    };
    if (!scan.decoder)
        return FAIL(&request->error, EIO, "%s: this system's libraries cannot decompress it",
                    compressed->name);
    scan.decoder->request = request;
    int result = run(stores, &scan, survey);
    if (result == 0)
        write_table(&scan, &survey->table);
    decoder_free(scan.decoder);
    buffer_free(&scan.points);
    buffer_free(&scan.windows);
    return result;
}
