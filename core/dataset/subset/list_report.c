/* Reads the errors in what `shardfs check --json` wrote. */
#include <string.h>
#include <xxhash.h>

#include "base/json.h"
#include "base/log.h"
#include "base/name_map.h"
#include "base/text.h"
#include "base/text_file.h"
#include "dataset/subset/sample_list.h"

#define SCHEMA "shardfs-check"

bool sample_list_is_json(const struct buffer *text)
{
    enum { BYTES_SEEN = 1024 };
    SCOPED(buffer_free) struct buffer start = {0};
    struct error ignored;
    buffer_append(&start, text->size ? text->data : "", min_u64(text->size, BYTES_SEEN));
    if (text_file_normalize(&start, "", NULL, &ignored))
        return false;
    const char *first = text_trim(start.data);
    return strstr(first, "\"" SCHEMA "\"") ||
           ((*first == '{' || *first == '[') && first[1 + strspn(first + 1, " \t\n")] == '"');
}

/* Warnings come last, and may be too many to parse. Only the layout that we write is cut. */
static void cut_warnings(struct buffer *text)
{
    const char *warning = strstr(text->data, "\",\"severity\":\"warning\",");
    const char *line = warning ? memrchr(text->data, '\n', (size_t)(warning - text->data)) : NULL;
    if (!line || !text_starts_with(line, "\n    {\"kind\":") ||
        strstr(warning, "\"severity\":\"error\"") || !text_ends_with_nocase(warning, "]\n}\n"))
        return;
    buffer_truncate(text, (size_t)(line - text->data) - (line[-1] == ','));
    buffer_append_text(text, "]}");
}

static enum verdict verdict_of(const char *kind)
{
    static const char *const damage[] = {"cut_shard", "unclosed_shard", "corrupt_shard",
                                         "wrong_count"};
    for (size_t i = 0; i < COUNT_OF(damage); i++)
        if (strcmp(kind, damage[i]) == 0)
            return VERDICT_DAMAGED;
    bool is_lost = strcmp(kind, "missing_shard") == 0 || strcmp(kind, "unreadable_shard") == 0;
    return is_lost ? VERDICT_UNREADABLE : VERDICT_NONE;
}

struct report_reader {
    struct sample_list *list;
    struct json_document document;
    struct name_map shards;
    size_t placeless; /* errors that no sample is to blame for */
};

static void end_reader(struct report_reader *reader)
{
    json_free(&reader->document);
    name_map_free(&reader->shards);
}

static const char *text_at(const cJSON *object, const char *key)
{
    return cJSON_GetStringValue(json_get(object, key));
}

static const char *after_last(const char *text, const char *marks)
{
    for (const char *mark; (mark = strpbrk(text, marks));)
        text = mark + 1;
    return text;
}

uint64_t sample_list_hash_file(const char *location)
{
    const char *file = after_last(location, "/");
    return XXH3_64bits(file, strlen(file));
}

/* A source outside the dataset has its DATASET for a split, and that ends with the split's name. */
static size_t shard_number(struct report_reader *reader, const char *location, const char *split)
{
    struct sample_list *list = reader->list;
    bool added;
    uint32_t *number = name_map_add(&reader->shards, 0, location, strlen(location), &added);
    if (!added)
        return *number;
    list->shards =
        grow_array(list->shards, list->shard_count, &list->shard_capacity, sizeof *list->shards);
    list->shards[list->shard_count] =
        (struct reported_shard){xstrdup(location), xstrdup(after_last(split, "#/")),
                                sample_list_hash_file(location), .verdict = VERDICT_BAD_SAMPLES};
    return *number = (uint32_t)list->shard_count++;
}

static int read_error(struct report_reader *reader, const cJSON *finding, struct error *error)
{
    struct sample_list *list = reader->list;
    const char *kind = text_at(finding, "kind"), *key = text_at(finding, "key");
    const char *location = text_at(finding, "location"), *split = text_at(finding, "split");
    enum verdict verdict = kind ? verdict_of(kind) : VERDICT_NONE;
    if (!location || !split || (!key && !verdict)) {
        reader->placeless++;
        return 0;
    }
    size_t number = shard_number(reader, location, split), line = (size_t)finding->valueint;
    struct reported_shard *shard = &list->shards[number];
    if (!key) {
        if (shard->verdict == VERDICT_BAD_SAMPLES)
            shard->row = sample_list_add_row(list, line, false);
        shard->verdict = (enum verdict)max_u64(shard->verdict, verdict);
        list->digest += XXH3_64bits_withSeed(kind, strlen(kind), shard->file);
        return 0;
    }
    const cJSON *node;
    uint64_t sample;
    TRY(json_require(&reader->document, finding, "sample", 0, &node, error));
    TRY(json_to_u64(&reader->document, node, &sample, error));
    if (sample >= NO_SAMPLE)
        return JSON_FAIL(&reader->document, node, error, "no shard has that many samples");
    sample_list_add(list, sample_list_add_row(list, line, false),
                    sample_list_report_scope(number, sample), key, strlen(key));
    list->digest += XXH3_64bits_withSeed(key, strlen(key), shard->file + sample);
    return 0;
}

static void warn_of_losses(const struct report_reader *reader)
{
    const struct sample_list *list = reader->list;
    size_t unreadable = 0;
    for (size_t i = 0; i < list->shard_count; i++)
        unreadable += list->shards[i].verdict == VERDICT_UNREADABLE;
    if (unreadable)
        log_warning("%s: it leaves out all of %s shard%s that could not be read", list->name,
                    text_of_count(unreadable).text, text_plural(unreadable));
    if (reader->placeless)
        log_warning("%s: excluding cannot mend %s error%s that no sample or shard is to blame for",
                    list->name, text_of_count(reader->placeless).text,
                    text_plural(reader->placeless));
}

int sample_list_read_report(struct sample_list *list, struct buffer *text, struct error *error)
{
    SCOPED(end_reader) struct report_reader reader = {.list = list};
    cut_warnings(text);
    TRY(json_parse_saved(&reader.document, list->name, text, error));
    const cJSON *root = reader.document.root, *findings, *number;
    const char *schema = text_at(root, "schema");
    if (!schema || strcmp(schema, SCHEMA) != 0)
        return FAIL(error, EINVAL,
                    "%s: JSON, but not a report of `shardfs check --json`; give that, or keys, one "
                    "a line",
                    list->name);
    uint64_t version;
    TRY(json_require(&reader.document, root, "version", 0, &number, error));
    TRY(json_to_u64(&reader.document, number, &version, error));
    if (version != 1)
        return FAIL(error, EINVAL, "%s: this shardfs reads reports of version 1; check again",
                    list->name);
    TRY(json_require(&reader.document, root, "findings", cJSON_Array, &findings, error));
    for (const cJSON *finding = findings->child; finding; finding = finding->next) {
        const cJSON *severity;
        TRY(json_require(&reader.document, finding, "severity", cJSON_String, &severity, error));
        if (strcmp(severity->valuestring, "error") == 0)
            TRY(read_error(&reader, finding, error));
        else if (strcmp(severity->valuestring, "warning") != 0)
            return JSON_FAIL(&reader.document, severity, error, "expected error or warning");
    }
    warn_of_losses(&reader);
    return 0;
}
