/* Reads every sample's label from a field other than cls, whose labels the tar index holds. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "shard/state.h"

enum { LONGEST_LABEL_FILE = 1024, LONGEST_JSON = 16 << 20 };

static uint32_t find_field(const struct index *index, uint32_t sample, const char *field)
{
    uint32_t found = index_sample_field(index, sample, field);
    struct member_range members = index_sample_members(index, sample);
    for (uint32_t i = 0; i < members.count && found == NO_MEMBER; i++)
        if (strcasecmp(index_member_field(index, members.first + i), field) == 0)
            found = members.first + i;
    return found;
}

/* "a.b" is that key, or else "b" within "a". */
static const cJSON *find_key(const cJSON *object, const char *key)
{
    const cJSON *found = json_get(object, key);
    const char *dot = strchr(key, '.');
    if (found || !dot)
        return found;
    SCOPED_FREE char *outer = xstrndup(key, (size_t)(dot - key));
    found = json_get(object, outer);
    return found ? find_key(found, dot + 1) : NULL;
}

/* Text that is not JSON has no label; only lack of memory is a failure. */
static int label_in_json(struct index_writer *writer, const struct buffer *json, const char *key,
                         uint32_t *code)
{
    struct json_document document;
    struct error ignored;
    int result = json_parse(&document, "", json->data, json->size, &ignored);
    if (result)
        return result == -ENOMEM ? result : 0;
    const cJSON *value = find_key(document.root, key);
    const char *text = json_scalar_text(value);
    char whole[24];
    double number = 0;
    if (cJSON_IsBool(value)) {
        text = cJSON_IsTrue(value) ? "1" : "0";
    } else if (cJSON_IsNumber(value) && json_to_double(&document, value, &number, &ignored)) {
        text = NULL; /* NaN, which is how pandas writes "no label" */
    } else if (cJSON_IsNumber(value) && number > -0x1p53 && number < 0x1p53 &&
               number == (double)(int64_t)number) {
        snprintf(whole, sizeof whole, "%" PRId64, (int64_t)number); /* 3.0 is class 3 */
        text = whole;
    }
    *code = text ? index_writer_label(writer, text, strlen(text)) : 0;
    json_free(&document);
    return 0;
}

/* A field that is absent, empty or too long is no label. */
static int read_label(const struct open_shard *open, uint32_t sample, const char *source,
                      struct index_writer *writer, uint32_t *code, struct request *request)
{
    bool is_json = text_starts_with(source, "json:");
    uint32_t member = find_field(open->index, sample, is_json ? "json" : source);
    if (member == NO_MEMBER)
        return 0;
    SCOPED(buffer_free) struct buffer content = {0};
    uint64_t limit = is_json ? LONGEST_JSON : LONGEST_LABEL_FILE;
    struct shard_member found;
    TRY(is_json ? shard_resolve_key(open, member, source + strlen("json:"), &found, request)
                : shard_resolve(open, member, &found, request));
    if (!found.size || found.size > limit)
        return 0;
    TRY(shard_read(&found, buffer_extend(&content, found.size), found.size, 0, request));
    if (!is_json)
        *code = index_writer_label(writer, content.data, content.size);
    else if (label_in_json(writer, &content, source + strlen("json:"), code))
        return FAIL(&request->error, ENOMEM, "%s: not enough memory to read the label of sample %u",
                    shard_name(open->shard), sample);
    return 0;
}

int shard_scan_labels(const struct open_shard *open, const char *source,
                      struct index_writer *writer, struct request *request)
{
    index_writer_init(writer, INDEX_KIND_LABELS);
    for (uint32_t sample = 0; sample < open->index->sample_count; sample++) {
        uint32_t code = 0;
        TRY(read_label(open, sample, source, writer, &code, request));
        index_writer_add_labelled_sample(writer, code);
    }
    return 0;
}

static bool is_label(struct label label, const struct index_writer *writer, uint32_t code)
{
    if (label.kind == LABEL_NUMBER)
        return code == (LABEL_IS_NUMBER | label.number);
    const char *strings = writer->sections[SECTION_STRINGS].data;
    return !(code & LABEL_IS_NUMBER) && strcmp(strings + code, label.text ? label.text : "") == 0;
}

int shard_verify_label(const struct open_shard *open, const char *source, uint32_t sample,
                       struct request *request)
{
    struct shard *shard = open->shard;
    if (!shard->first.is_borrowed && !shard->has_borrowed_labels)
        return 0;
    SCOPED_SHARD labels = {0};
    TRY(shard_open_labels(shard, source, &labels, request));
    SCOPED(index_writer_free) struct index_writer writer;
    index_writer_init(&writer, INDEX_KIND_LABELS);
    uint32_t code = 0;
    TRY(read_label(open, sample, source, &writer, &code, request));
    if (is_label(index_sample_label(labels.index, sample), &writer, code))
        return 0;
    shard->file.contradicts_index = true;
    return FAIL(&request->error, EIO,
                "%s: sample %u does not have the label that its published index gives it; publish "
                "its index again",
                shard_name(shard), sample);
}
