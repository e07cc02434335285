/* xz and bzip2 through libarchive, which can only start from the top. */
#include <archive.h>
#include <string.h>

#include "store/codec/decoder.h"

enum { USUAL_MEMORY = 10 << 20 }; /* xz's default; libarchive does not tell */

struct filter {
    struct archive *archive;
    bool opened;
};

static void filter_end(void *state)
{
    archive_read_free(((struct filter *)state)->archive);
    free(state);
}

static void *filter_start(struct decoder *decoder, const struct seek_point *point)
{
    struct filter *filter = xcalloc(1, sizeof *filter);
    struct archive *archive = filter->archive = archive_read_new();
    int (*support)(struct archive *) = decoder->codec == &xz_codec
                                           ? archive_read_support_filter_xz
                                           : archive_read_support_filter_bzip2;
    /* Anything but OK means that libarchive would run an outside program. */
    if (archive && point->compressed == 0 && support(archive) == ARCHIVE_OK &&
        archive_read_support_format_raw(archive) == ARCHIVE_OK &&
        archive_read_support_format_empty(archive) == ARCHIVE_OK)
        return filter;
    filter_end(filter);
    return NULL;
}

static la_ssize_t on_read(struct archive *archive, void *context, const void **bytes)
{
    (void)archive;
    struct decoder *decoder = context;
    if (!decoder_fill(decoder))
        return ARCHIVE_FATAL;
    size_t size = decoder->available;
    *bytes = decoder->input;
    decoder_consume(decoder, size);
    return (la_ssize_t)size;
}

/* libarchive has no code for the end of input, only these words. */
static enum decode_event failure_of(struct archive *archive)
{
    const char *message = archive_error_string(archive);
    bool is_cut = message && (strcasestr(message, "truncated") || strstr(message, "No progress"));
    return is_cut ? DECODE_CUT : DECODE_CORRUPT;
}

/* libarchive stops without a word at bytes that start no stream, so go back and look at them. */
static enum decode_event ending_of(struct decoder *decoder, struct archive *archive)
{
    uint64_t used = (uint64_t)archive_filter_bytes(archive, -1), loaded = decoder->loaded;
    if (decoder->table || used >= decoder->compressed->size)
        return DECODE_END;
    if (loaded - used > (loaded - 1) % SEEK_PIECE_BYTES + 1)
        return DECODE_TRAILING;
    decoder->available = loaded - used;
    decoder->input -= decoder->available;
    return decoder_pass_padding(decoder);
}

static enum decode_event filter_decode(struct decoder *decoder, struct output *out)
{
    struct filter *filter = decoder->state;
    struct archive *archive = filter->archive;
    if (!filter->opened) {
        struct archive_entry *entry;
        filter->opened = true;
        int status = archive_read_open(archive, decoder, NULL, on_read, NULL);
        if (status == ARCHIVE_OK && archive_filter_count(archive) < 2)
            return DECODE_CUT; /* too short for libarchive to know it */
        if (status == ARCHIVE_OK)
            status = archive_read_next_header(archive, &entry);
        if (status != ARCHIVE_OK)
            return status == ARCHIVE_EOF ? DECODE_END : failure_of(archive);
    }
    /* A failure loses all that the call had read, so ask for no more than libarchive's block. */
    la_ssize_t got = archive_read_data(archive, out->bytes + out->size,
                                       min_u64(out->capacity - out->size, 65536));
    if (got < 0)
        return failure_of(archive);
    out->size += (size_t)got;
    return got ? DECODE_MORE : ending_of(decoder, archive);
}

static size_t filter_memory(const void *state)
{
    (void)state;
    return USUAL_MEMORY;
}

static bool xz_has_trailer(const uint8_t tail[8], uint64_t frame_bytes)
{
    (void)frame_bytes;
    return tail[4] == 0 && memcmp(tail + 6, "YZ", 2) == 0;
}

const struct codec xz_codec = {
    .name = "xz",
    .start = filter_start,
    .decode = filter_decode,
    .end = filter_end,
    .memory = filter_memory,
    .has_trailer = xz_has_trailer,
};

const struct codec bzip2_codec = {
    .name = "bzip2",
    .start = filter_start,
    .decode = filter_decode,
    .end = filter_end,
    .memory = filter_memory,
};
