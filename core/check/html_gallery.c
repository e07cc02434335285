/* A grid of a split's images. They are decoded and encoded anew, so the page holds no foreign file.
 */
#include <string.h>
#include <webp/encode.h>

#include "base/json.h"
#include "base/json_values.h"
#include "check/content_type.h"
#include "check/html.h"
#include "conv/decode.h"

enum { THUMBNAIL_SIDE = 192, LONGEST_CAPTION = 200, LONGEST_CAPTION_FILE = 1 << 20 };

static bool append_thumbnail(const struct image *image, struct buffer *out)
{
    WebPConfig config;
    WebPPicture picture;
    WebPMemoryWriter writer;
    if (!WebPConfigInit(&config) || !WebPPictureInit(&picture))
        return false;
    WebPMemoryWriterInit(&writer);
    picture.use_argb = true;
    picture.width = (int)image->width;
    picture.height = (int)image->height;
    picture.writer = WebPMemoryWrite;
    picture.custom_ptr = &writer;
    uint64_t longest = max_u64(max_u64(image->width, image->height), THUMBNAIL_SIDE);
    int width = (int)divide_up((uint64_t)image->width * THUMBNAIL_SIDE, longest);
    int height = (int)divide_up((uint64_t)image->height * THUMBNAIL_SIDE, longest);
    bool made = WebPPictureImportRGB(&picture, image->pixels, picture.width * 3) &&
                WebPPictureRescale(&picture, width, height) && WebPEncode(&config, &picture);
    if (made) {
        SCOPED(buffer_free) struct buffer quoted = {0};
        json_add_base64(JSON_WRITER(&quoted, JSON_COMPACT), writer.mem, writer.size);
        buffer_printf(out, "<img alt=\"\" src=\"data:image/webp;base64,%s>", quoted.data + 1);
    }
    WebPPictureFree(&picture);
    WebPMemoryWriterClear(&writer);
    return made;
}

static void append_picture(const struct open_shard *open, uint32_t member, struct buffer *out,
                           struct request *request)
{
    SCOPED(buffer_free) struct buffer bytes = {0};
    SCOPED(image_free) struct image image = {0};
    int result = shard_read_all(open, member, LIMIT_IMAGE_BYTES, &bytes, request);
    if (result == 0)
        result = image_decode(bytes.data, bytes.size, &image, request);
    if (result || !append_thumbnail(&image, out))
        html_wrap(out, "<div class=\"broken\">",
                  xstrdup(result ? request->error.text : "too large to show"), "</div>");
}

static bool read_field(const struct open_shard *open, uint32_t sample, const char *field,
                       struct buffer *out, struct request *request)
{
    uint32_t member = index_sample_field(open->index, sample, field);
    return member != NO_MEMBER &&
           shard_read_all(open, member, LONGEST_CAPTION_FILE, out, request) == 0 && out->size;
}

/* From the field txt, or else the JSON's "caption". */
static void append_caption(const struct open_shard *open, uint32_t sample, struct buffer *out,
                           struct request *request)
{
    SCOPED(buffer_free) struct buffer bytes = {0};
    SCOPED(json_free) struct json_document document = {0};
    const char *text = NULL;
    if (read_field(open, sample, "txt", &bytes, request))
        text = text_trim(bytes.data);
    else if (read_field(open, sample, "json", &bytes, request) &&
             json_parse(&document, "", bytes.data, bytes.size, &request->error) == 0)
        text = json_scalar_text(json_get(document.root, "caption"));
    if (text) {
        int length = (int)strnlen(text, LONGEST_CAPTION);
        while (length && (text[length] & 0xc0) == 0x80) /* not within a character */
            length--;
        html_wrap(out, "<q>", xformat("%.*s%s", length, text, text[length] ? "..." : ""), "</q>");
    }
}

static uint32_t find_image(const struct index *index, uint32_t sample)
{
    uint32_t image = index_sample_image(index, sample);
    struct member_range members = index_sample_members(index, sample);
    for (uint32_t i = 0; i < members.count && image == NO_MEMBER; i++) {
        const struct content_type *type =
            content_type_of_field(index_member_field(index, members.first + i));
        if (type && type->class == CONTENT_IMAGE)
            image = members.first + i;
    }
    return image;
}

static void append_sample(const struct check *check, size_t shard, uint32_t sample,
                          struct buffer *out)
{
    struct request request;
    SCOPED(labelled_shard_close) struct labelled_shard open = {0};
    request_init(&request, true);
    if (labelled_shard_open(check, shard, &open, &request))
        return;
    uint32_t member = find_image(open.members.index, sample);
    if (member == NO_MEMBER)
        return;
    SCOPED(place_names_free)
    struct place_names names = describe_place(check, place_in_shard(check, shard, member));
    struct label label = labelled_shard_label(&open, sample);
    html_wrap(out, "<figure title=\"", xstrdup(names.path ? names.path : names.location), "\">");
    append_picture(&open.members, member, out, &request);
    buffer_append_text(out, "<figcaption>");
    if (label.kind != LABEL_NONE)
        html_wrap(out, "<b>",
                  html_label(check, label.number, label.kind == LABEL_NUMBER ? "" : label.text),
                  "</b>");
    append_caption(&open.members, sample, out, &request);
    html_wrap(out, "<small>", xstrdup(names.member ? names.member : ""),
              "</small></figcaption></figure>\n");
}

void html_append_gallery(const struct check *check, const struct checked_split *split, size_t most,
                         struct buffer *out)
{
    uint64_t total = split->census.samples, count = min_u64(total, most), start = 0;
    size_t shard = split->first_shard;
    buffer_append_text(out, "<div class=\"gallery\">\n");
    for (uint64_t i = 0; i < count; i++) {
        /* A scattered step into each stretch, or labels that go in a cycle would all be alike. */
        uint64_t first = i * total / count, stretch = (i + 1) * total / count - first;
        uint64_t number = first + (i * 0x9e3779b97f4a7c15 >> 32) % stretch;
        while (number >= start + check->shards[shard].sample_count)
            start += check->shards[shard++].sample_count;
        append_sample(check, shard, (uint32_t)picks_at(check->shards[shard].picks, number - start),
                      out);
    }
    buffer_append_text(out, "</div>\n");
}
