#include "format/table/media.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

enum { LONGEST_COLUMN_NAME = 200 };

/* A '?' stands for any byte. */
#define SIGNATURE(bytes) bytes, sizeof(bytes) - 1

static const struct {
    struct media_type type;
    const char *signature;
    size_t length;
} KNOWN[] = {
    {{"jpg", true}, SIGNATURE("\xff\xd8\xff")},
    {{"png", true}, SIGNATURE("\x89PNG\r\n\x1a\n")},
    {{"webp", true}, SIGNATURE("RIFF????WEBP")},
    {{"gif", true}, SIGNATURE("GIF8?a")},
    {{"bmp", true}, SIGNATURE("BM????\0\0\0\0???\0?\0\0\0")},
    {{"tiff", true}, SIGNATURE("II*\0")},
    {{"tiff", true}, SIGNATURE("MM\0*")},
    {{"avif", true}, SIGNATURE("????ftypavi")},
    {{"wav", false}, SIGNATURE("RIFF????WAVE")},
    {{"flac", false}, SIGNATURE("fLaC")},
    {{"ogg", false}, SIGNATURE("OggS")},
    {{"mp3", false}, SIGNATURE("ID3")},
    {{"mp4", false}, SIGNATURE("????ftypiso")},
    {{"mp4", false}, SIGNATURE("????ftypmp4")},
    {{"pdf", false}, SIGNATURE("%PDF-")},
};

static bool starts_with(struct cell content, const char *signature, size_t length)
{
    if (content.size < length)
        return false;
    for (size_t i = 0; i < length; i++)
        if (signature[i] != '?' && content.bytes[i] != (uint8_t)signature[i])
            return false;
    return true;
}

struct media_type media_type_of(struct cell content, struct cell path)
{
    for (size_t i = 0; i < COUNT_OF(KNOWN); i++)
        if (starts_with(content, KNOWN[i].signature, KNOWN[i].length))
            return KNOWN[i].type;

    struct media_type type = {0}, unknown = {"bin", false};
    size_t start = path.size;
    while (start && isalnum(path.bytes[start - 1]))
        start--;
    if (!start || start == path.size || path.bytes[start - 1] != '.' ||
        path.size - start >= sizeof type.ending)
        return unknown;
    for (size_t i = start; i < path.size; i++)
        type.ending[i - start] = (char)tolower(path.bytes[i]);
    bool is_taken = strcmp(type.ending, "json") == 0 || strcmp(type.ending, "cls") == 0;
    return is_taken ? unknown : type;
}

bool media_append_column_name(struct buffer *out, const char *name)
{
    size_t length = text_utf8_span(name, strnlen(name, LONGEST_COLUMN_NAME));
    bool is_unchanged = length && !name[length];
    for (size_t i = 0; i < length; i++) {
        bool is_fit = (unsigned char)name[i] >= ' ' && name[i] != '/' && name[i] != '~';
        buffer_append(out, is_fit ? name + i : "_", 1);
        is_unchanged &= is_fit;
    }
    return is_unchanged;
}
