/* The deep check: reads every member, decodes images and parses JSON. */
#include <math.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "check/content_type.h"
#include "check/state.h"
#include "conv/decode.h"

/* Work is shared out in batches, so that one large shard keeps all cores busy too. */
enum { SAMPLES_IN_BATCH = 64, ROWS_IN_BATCH = 8192 };
enum { PIECE_BYTES = 1 << 20, LONGEST_TEXT = 64 << 20 };

struct batches {
    struct check *check;
    size_t *starts; /* each shard's first batch, and the total */
};

struct reading {
    struct check *check;
    struct open_shard open;
    struct place place;
    struct buffer bytes; /* of the member; only its start if it is not looked into */
    struct fingerprint_list images;
    bool has_image; /* in this sample, so far */
    struct request *request;
};

#define REPORT(reading, kind, ...) \
    findings_add(&(reading)->check->findings, kind, (reading)->place, __VA_ARGS__)

static void report_wrong_content(struct reading *reading, const struct content_type *named,
                                 const struct content_type *found)
{
    if (found)
        REPORT(reading, FINDING_WRONG_CONTENT, "it holds %s, not %s", found->name, named->name);
    else
        REPORT(reading, FINDING_WRONG_CONTENT, "it does not hold %s", named->name);
}

static bool is_animated_webp(const struct buffer *bytes)
{
    return bytes->size > 20 && memcmp(bytes->data + 8, "WEBPVP8X", 8) == 0 && bytes->data[20] & 2;
}

/* Only a sample's image counts: masks and depth maps are often alike. */
static void remember_image(struct reading *reading, uint32_t sample)
{
    uint32_t image = index_sample_image(reading->open.index, sample);
    if (image == NO_MEMBER ? reading->has_image : image != reading->place.member)
        return;
    reading->has_image = true;
    fingerprint_take(&reading->images, reading->bytes.data, reading->bytes.size, 0,
                     reading->place.shard, reading->place.member);
}

static int examine_image(struct reading *reading, uint32_t sample, const struct content_type *named)
{
    const struct buffer *bytes = &reading->bytes;
    const struct content_type *found = content_type_of_bytes(bytes->data, bytes->size);
    if (found && found->class == CONTENT_FOREIGN_IMAGE) {
        REPORT(reading, FINDING_WRONG_CONTENT, "it holds %s, not %s, and was not decoded",
               found->name, named->name);
        return 0;
    }
    if (found && found->class != CONTENT_IMAGE) {
        REPORT(reading, FINDING_BAD_IMAGE, "it holds %s, not an image", found->name);
        return 0;
    }
    struct image image;
    int result = image_verify(bytes->data, bytes->size, &image, reading->request);
    if (is_fault(result)) {
        bool is_bad = result == -EIO && !is_animated_webp(bytes);
        REPORT(reading, is_bad ? FINDING_BAD_IMAGE : FINDING_UNCHECKED_MEMBER, "%s",
               reading->request->error.text);
        return 0;
    }
    TRY(result);
    if (found != named)
        report_wrong_content(reading, named, found);
    if (image.is_cmyk)
        REPORT(reading, FINDING_CMYK_IMAGE, "it has four inks, not three colours");
    image_free(&image);
    remember_image(reading, sample);
    return 0;
}

/* A number in one place and a name in the other may well mean one class. */
static void compare_labels(struct reading *reading, uint32_t sample,
                           const struct json_document *document)
{
    const char *chosen = reading->check->settings.label;
    const char *key =
        chosen && text_starts_with(chosen, "json:") ? strchr(chosen, ':') + 1 : "label";
    const cJSON *node = json_get(document->root, key);
    const char *text = json_scalar_text(node);
    struct label label = index_sample_label(reading->open.index, sample);
    if (!text || label.kind == LABEL_NONE)
        return;
    double number;
    struct error ignored;
    bool is_number = json_to_double(document, node, &number, &ignored) == 0;
    SCOPED_FREE char *own = label.text ? xstrdup(label.text) : xformat("%u", label.number);
    char *end;
    double own_number = strtod(own, &end);
    bool own_is_number = !*end && isfinite(own_number);
    if (is_number ? own_is_number && own_number != number
                  : !own_is_number && strcmp(own, text) != 0) {
        struct place place = reading->place;
        uint32_t member = index_sample_field(reading->open.index, sample, "cls");
        place.member = member == NO_MEMBER ? place.member : member;
        findings_add(&reading->check->findings, FINDING_LABEL_MISMATCH, place,
                     "cls is %s, but the JSON's %s is %.255s", own, key, text);
    }
}

static void examine_json(struct reading *reading, uint32_t sample, const char *field)
{
    const struct buffer *bytes = &reading->bytes;
    SCOPED(json_free) struct json_document document = {0};
    struct error error;
    int result = json_parse(&document, "", bytes->data, bytes->size, &error);
    if (result == 0)
        result = content_check_json(bytes->data, bytes->size, &error);
    if (result)
        REPORT(reading, result == -EFBIG ? FINDING_UNCHECKED_MEMBER : FINDING_BAD_JSON, "%s",
               error.text);
    else if (strcasecmp(field, "json") == 0 && !shard_has_rows(reading->open.shard))
        compare_labels(reading, sample, &document);
}

static void examine_other(struct reading *reading, const struct content_type *named)
{
    const struct buffer *bytes = &reading->bytes;
    const struct content_type *found = content_type_of_bytes(bytes->data, bytes->size);
    if (named->class == CONTENT_TEXT) {
        size_t valid = text_utf8_span(bytes->data, bytes->size);
        if (valid < bytes->size)
            REPORT(reading, FINDING_WRONG_CONTENT, "byte %zu: it is not text in UTF-8", valid);
    } else if (found != named && bytes->size) {
        report_wrong_content(reading, named, found);
    }
}

/* Keeps the first `kept` bytes, and reads the rest only to see that it can be read. */
static int read_member(struct reading *reading, const struct shard_member *member, uint64_t kept)
{
    uint64_t size = member->size;
    buffer_truncate(&reading->bytes, 0);
    char *bytes = buffer_extend(&reading->bytes, kept + min_u64(size - kept, PIECE_BYTES));
    TRY(shard_read(member, bytes, kept, 0, reading->request));
    for (uint64_t offset = kept; offset < size; offset += PIECE_BYTES) {
        if (request_cancelled(reading->request))
            return -EINTR;
        TRY(shard_read(member, bytes + kept, min_u64(size - offset, PIECE_BYTES), offset,
                       reading->request));
    }
    buffer_truncate(&reading->bytes, kept);
    return 0;
}

static int examine_member(struct reading *reading, uint32_t sample, uint32_t member)
{
    const char *field = index_member_field(reading->open.index, member);
    const struct content_type *named = field ? content_type_of_field(field) : NULL;
    enum content_class class = named ? named->class : CONTENT_OTHER;
    bool needs_all = class == CONTENT_IMAGE || class == CONTENT_JSON || class == CONTENT_TEXT;
    uint64_t limit = class == CONTENT_IMAGE ? LIMIT_IMAGE_BYTES : LONGEST_TEXT;
    reading->place.member = member;
    struct shard_member resolved;
    TRY(shard_resolve(&reading->open, member, &resolved, reading->request));
    uint64_t size = resolved.size;
    int result = read_member(reading, &resolved,
                             needs_all && size <= limit ? size : min_u64(size, PIECE_BYTES));
    if (result == -EIO && shard_member_is_corrupt(&resolved)) {
        REPORT(reading, FINDING_CORRUPT_MEMBER, "it fails its CRC");
        return 0;
    }
    TRY(result);
    if (!named)
        return 0;

    if (needs_all && size > limit)
        REPORT(reading, FINDING_UNCHECKED_MEMBER, "its %s are past the limit of %s",
               text_of_size(size).text, text_of_size(limit).text);
    else if (class == CONTENT_IMAGE)
        return examine_image(reading, sample, named);
    else if (class == CONTENT_JSON)
        examine_json(reading, sample, field);
    else
        examine_other(reading, named);
    return 0;
}

/* It counts kept samples. With no selection, the last batch also takes members in no sample. */
static int examine_samples(struct reading *reading, uint32_t first, uint32_t end)
{
    const struct index *index = reading->open.index;
    const struct checked_shard *checked = &reading->check->shards[reading->place.shard];
    for (uint32_t kept = first; kept < end; kept++) {
        uint32_t sample = (uint32_t)picks_at(checked->picks, kept);
        struct member_range members = index_sample_members(index, sample);
        reading->has_image = false;
        for (uint32_t member = members.first; member < members.first + members.count; member++)
            TRY(examine_member(reading, sample, member));
    }
    if (end < checked->sample_count || checked->picks)
        return 0;
    struct member_range last =
        end ? index_sample_members(index, end - 1) : (struct member_range){0};
    for (uint32_t member = last.first + last.count; member < index->member_count; member++)
        TRY(examine_member(reading, NO_SAMPLE, member));
    return 0;
}

static uint32_t batch_size(const struct checked_shard *checked)
{
    return shard_has_rows(checked->shard) ? ROWS_IN_BATCH : SAMPLES_IN_BATCH;
}

static int examine_batch(void *context, size_t batch, struct request *request)
{
    const struct batches *batches = context;
    struct check *check = batches->check;
    size_t shard = SEARCH(i, check->shard_count, batches->starts[i] <= batch) - 1;
    const struct checked_shard *checked = &check->shards[shard];
    uint32_t first = (uint32_t)(batch - batches->starts[shard]) * batch_size(checked);
    uint32_t end = min_u64(first + batch_size(checked), checked->sample_count);
    progress_advance(&check->progress, end - first);
    if (checked->is_unreadable)
        return 0;

    struct reading reading = {check, .place = place_in_shard(check, shard, NOWHERE),
                              .request = request};
    int result = shard_open(checked->shard, &reading.open, request);
    if (result == 0) {
        result = examine_samples(&reading, first, end);
        shard_close(&reading.open);
    }
    fingerprints_absorb(&check->images, &reading.images);
    buffer_free(&reading.bytes);
    return check_note_unreadable(check, shard, result, request);
}

static void note_undecoded_fields(struct check *check, const struct checked_split *split)
{
    enum { MOST_NAMED = 8 };
    SCOPED(buffer_free) struct buffer names = {0};
    size_t count = 0;
    for (size_t i = 0; i < split->census.fields.count; i++) {
        const char *field = split->census.fields.items[i].name;
        const struct content_type *type = content_type_of_field(field);
        bool is_undecoded =
            !type || type->class == CONTENT_OTHER || type->class == CONTENT_FOREIGN_IMAGE;
        if (is_undecoded && count++ <= MOST_NAMED)
            buffer_printf(&names, "%s%s", count > 1 ? ", " : "",
                          count > MOST_NAMED ? "..." : field);
    }
    if (count)
        strings_add(&check->not_checked, xformat("the content of %s in %s: read, but not decoded",
                                                 names.data, split->name));
}

int check_contents(struct check *check, struct request *request)
{
    if (!check->settings.deep) {
        strings_add(&check->not_checked,
                    xstrdup("the content of members: --deep decodes images, parses JSON and finds "
                            "identical images"));
        return 0;
    }
    struct batches batches = {check, xcalloc(check->shard_count + 1, sizeof *batches.starts)};
    uint64_t samples = 0;
    for (size_t i = 0; i < check->shard_count; i++) {
        const struct checked_shard *checked = &check->shards[i];
        size_t count = max_u64(divide_up(checked->sample_count, batch_size(checked)), 1);
        batches.starts[i + 1] = batches.starts[i] + (checked->is_repeat ? 0 : count);
        samples += checked->is_repeat ? 0 : checked->sample_count;
    }
    progress_start(&check->progress, "Reading samples", samples);
    int result = threads_for_each(batches.starts[check->shard_count], core_count(), examine_batch,
                                  &batches, request);
    progress_finish(&check->progress);
    free(batches.starts);
    for (uint32_t i = 0; i < check->split_count; i++)
        note_undecoded_fields(check, &check->splits[i]);
    return result;
}
