/* A .tgz that holds one .tflite, as Google releases MobileNet. */
#define ZLIB_CONST
#include <archive.h>
#include <archive_entry.h>
#include <string.h>
#include <zlib.h>

#include "base/text.h"
#include "conv/weights_formats.h"

enum { CHUNK_BYTES = 1 << 18, GZIP_WINDOW_BITS = 15 + 16 };

/* With zlib, because libarchive does not check gzip's CRC. */
static int gunzip(const uint8_t *bytes, size_t size, struct buffer *out, struct error *error)
{
    SCOPED(inflateEnd) z_stream stream = {.next_in = bytes, .avail_in = size};
    int status = inflateInit2(&stream, GZIP_WINDOW_BITS);
    while (status == Z_OK && out->size <= LIMIT_WEIGHTS_FILE_BYTES) {
        stream.next_out = buffer_extend(out, CHUNK_BYTES);
        stream.avail_out = CHUNK_BYTES;
        status = inflate(&stream, Z_NO_FLUSH);
        buffer_truncate(out, out->size - stream.avail_out);
        if (status == Z_STREAM_END && stream.avail_in && *stream.next_in == 0x1f)
            status = inflateReset(&stream);
    }
    if (status == Z_OK)
        return FAIL(error, EFBIG, "it decompresses to over %s",
                    text_of_size(LIMIT_WEIGHTS_FILE_BYTES).text);
    if (status == Z_BUF_ERROR)
        return FAIL(error, EINVAL, "its gzip data is cut short");
    if (status != Z_STREAM_END)
        return FAIL(error, EINVAL, "its gzip data is corrupt: %s",
                    stream.msg ? stream.msg : zError(status));
    return 0;
}

static bool is_model(struct archive_entry *entry)
{
    const char *path = archive_entry_pathname(entry);
    if (!path || archive_entry_filetype(entry) != AE_IFREG)
        return false;
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    return name[0] != '.' && text_ends_with_nocase(name, ".tflite");
}

static int extract_model(struct archive *archive, size_t limit, struct buffer *model,
                         struct error *error)
{
    struct archive_entry *entry;
    int status;
    while ((status = archive_read_next_header(archive, &entry)) == ARCHIVE_OK ||
           status == ARCHIVE_WARN) {
        if (!is_model(entry))
            continue;
        if (model->data)
            return FAIL(error, EINVAL, "it holds more than one .tflite; extract it and name one");
        uint64_t size = archive_entry_size(entry);
        if (size > limit ||
            archive_read_data(archive, buffer_extend(model, size), size) != (la_ssize_t)size)
            return FAIL(error, EINVAL, "its .tflite is cut short");
    }
    if (status != ARCHIVE_EOF)
        return FAIL(error, EINVAL, "its tar is cut short or corrupt");
    return model->size ? 0 : FAIL(error, EINVAL, "it holds no .tflite");
}

static int untar_model(const struct buffer *tar, struct buffer *model, struct error *error)
{
    struct archive *archive = archive_read_new();
    if (!archive)
        return FAIL(error, ENOMEM, "no memory to decompress it");
    archive_read_support_format_tar(archive);
    int result = archive_read_open_memory(archive, tar->data, tar->size) == ARCHIVE_OK
                     ? extract_model(archive, tar->size, model, error)
                     : FAIL(error, EINVAL, "its gzip data is not a tar");
    archive_read_free(archive);
    return result;
}

int weights_parse_tgz(const uint8_t *bytes, size_t size, struct weights *weights,
                      struct error *error)
{
    SCOPED(buffer_free) struct buffer tar = {0};
    SCOPED(buffer_free) struct buffer model = {0};
    TRY(gunzip(bytes, size, &tar, error));
    TRY(untar_model(&tar, &model, error));
    return weights_parse_tflite((const uint8_t *)model.data, model.size, weights, error);
}
