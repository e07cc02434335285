#include "sequence/mix/resume.h"

#include <string.h>

#include "base/log.h"
#include "sequence/mix/resume_parts.h"
#include "sequence/mix/selected.h"

/* An item's "data" is its cursor: JSON in a string, or else as it is. */
static int read_cursor(const struct resume_reader *reading, const cJSON *item,
                       struct plan_source *source)
{
    const cJSON *data = item;
    if (!json_get(item, "shard_idx"))
        TRY(reading_require(reading, item, "data", 0, &data));
    const char *text = cJSON_GetStringValue(data);
    if (cJSON_IsNull(data) || (text && strcmp(text, "null") == 0)) {
        json_blame(reading->document, data, reading->error,
                   "no cursor, so this source starts at its first sample");
        log_warning("%s", reading->error->text);
    }
    if (!text)
        return resume_hf_read_cursor(reading, data, source);

    SCOPED(json_free) struct json_document nested = {0};
    struct error cause;
    if (json_parse(&nested, "the cursor", text, strlen(text), &cause) ||
        resume_hf_read_cursor(&(struct resume_reader){&nested, &cause}, nested.root, source))
        return READING_FAIL(reading, data, "%s", cause.text);
    return 0;
}

static int read_cursors(const struct resume_reader *reading, struct mix_plan *plan)
{
    const cJSON *list;
    TRY(reading_sources(reading, reading->document->root, "data", plan, &list));
    size_t i = 0;
    for (const cJSON *item = list->child; item; item = item->next, i++)
        TRY_PREFIXED(read_cursor(reading, item, &plan->sources[i]), reading->error,
                     "source %zu: ", i);
    return 0;
}

static int read_weights(const struct resume_reader *reading, struct mix_plan *plan)
{
    const cJSON *list;
    TRY(reading_per_source(reading, reading->document->root, "probabilities", plan, &list));
    struct plan_source *source = plan->sources;
    for (const cJSON *item = list->child; item; item = item->next, source++)
        TRY(json_to_double(reading->document, item, &source->weight, reading->error));
    plan->has_weights = true;
    return 0;
}

static int read_version_3(const struct resume_reader *reading, const cJSON *section,
                          struct mix_plan *plan)
{
    const cJSON *state, *inner;
    if (plan->saved_digest)
        return READING_FAIL(reading, section, "a state cannot hold a second selection");
    TRY(selected_read(reading->document, section, plan, reading->error));
    TRY(reading_require(reading, section, "state", cJSON_Object, &state));
    TRY(reading_require(reading, state, "shardfs", cJSON_Object, &inner));
    struct json_document within = {(cJSON *)state, reading->document->name};
    return resume_read(&within, plan, reading->error);
}

int resume_read(const struct json_document *document, struct mix_plan *plan, struct error *error)
{
    const struct resume_reader *reading = &(struct resume_reader){document, error};
    const cJSON *root = document->root, *section = json_get(root, "shardfs");
    uint64_t version = 0;
    if (section)
        TRY(resume_saved_version(reading, section, &version));
    if (version == 3)
        return read_version_3(reading, section, plan);
    if (version == 2)
        return resume_saved_read_2(reading, section, plan);
    if (!json_get(root, "data") && resume_hf_recognizes(root)) {
        TRY(resume_hf_read(reading, plan));
        plan->is_hf_state = true;
        return 0;
    }
    if (!json_get(root, "data"))
        return READING_FAIL(reading, NULL,
                            "this is not a resume file: expected an object with \"data\", "
                            "\"rng_state\" and \"probabilities\", or a Hugging Face state_dict()");

    TRY(read_cursors(reading, plan));
    if (json_get(root, "probabilities"))
        TRY(read_weights(reading, plan));
    if (json_get(root, "rng_state")) {
        uint64_t state = 0;
        TRY(reading_u64(reading, root, "rng_state", &state));
        plan->generator = (struct generator){.kind = GENERATOR_SPLITMIX64, .state = state};
        plan->has_generator = true;
    }
    return section ? resume_saved_read_1(reading, section, plan) : 0;
}
