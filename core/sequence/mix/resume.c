#include "sequence/mix/resume.h"

#include <inttypes.h>
#include <string.h>

#include "base/limits.h"
#include "base/log.h"
#include "sequence/mix/resume_parts.h"

/* An item's "data" is its cursor: JSON in a string, or else as it is. */
static int read_cursor(const struct reading *reading, const cJSON *item, struct plan_source *source)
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
        resume_hf_read_cursor(&(struct reading){&nested, &cause}, nested.root, source))
        return READING_FAIL(reading, data, "%s", cause.text);
    return 0;
}

static int read_cursors(const struct reading *reading, struct mix_plan *plan)
{
    const cJSON *list;
    TRY(reading_sources(reading, reading->document->root, "data", plan, &list));
    size_t i = 0;
    for (const cJSON *item = list->child; item; item = item->next, i++)
        TRY_PREFIXED(read_cursor(reading, item, &plan->sources[i]), reading->error,
                     "source %zu: ", i);
    return 0;
}

static int read_weights(const struct reading *reading, struct mix_plan *plan)
{
    const cJSON *list;
    TRY(reading_per_source(reading, reading->document->root, "probabilities", plan, &list));
    struct plan_source *source = plan->sources;
    for (const cJSON *item = list->child; item; item = item->next, source++)
        TRY(json_to_double(reading->document, item, &source->weight, reading->error));
    plan->has_weights = true;
    return 0;
}

static int read_saved_source(const struct reading *reading, const cJSON *item,
                             struct plan_source *source)
{
    const cJSON *dataset, *exhausted, *shard_dir = json_get(item, "shard_dir");
    TRY(reading_require(reading, item, "dataset", cJSON_String, &dataset));
    TRY(reading_u64(reading, item, "shards", &source->shard_count));
    TRY(reading_require(reading, item, "exhausted", 0, &exhausted));
    TRY(reading_flag(reading, exhausted, &source->exhausted));
    if (shard_dir) {
        TRY(json_expect(reading->document, shard_dir, cJSON_String, reading->error));
        source->shard_dir = xstrdup(shard_dir->valuestring);
    }
    source->dataset = xstrdup(dataset->valuestring);
    return 0;
}

static int read_saved_rules(const struct reading *reading, const cJSON *section,
                            struct mix_plan *plan)
{
    const cJSON *stop, *length;
    TRY(reading_require(reading, section, "stop", cJSON_String, &stop));
    if (!plan_stop_from_name(stop->valuestring, &plan->stop))
        return READING_FAIL(reading, stop, "expected " PLAN_STOP_NAMES);
    TRY(reading_require(reading, section, "length", 0, &length));
    if (cJSON_IsNull(length))
        return 0;
    TRY(json_to_u64(reading->document, length, &plan->length, reading->error));
    if (plan->length > LIMIT_SAMPLES)
        return READING_FAIL(reading, length, "a stream holds at most 10^10 positions");
    return 0;
}

static int read_saved_generator(const struct reading *reading, const cJSON *section,
                                struct mix_plan *plan)
{
    const cJSON *name, *numbers, *offset, *low_bits;
    TRY(reading_require(reading, section, "generator", cJSON_String, &name));
    if (strcmp(name->valuestring, generator_name(GENERATOR_SPLITMIX64)) == 0)
        return reading_require(reading, reading->document->root, "rng_state", 0, &low_bits);
    if (strcmp(name->valuestring, generator_name(GENERATOR_PCG64)) != 0)
        return READING_FAIL(reading, name, "expected SplitMix64 or PCG64");
    plan->has_generator = true;
    TRY(reading_require(reading, section, "pcg64", cJSON_Object, &numbers));
    TRY(reading_require(reading, numbers, "offset", 0, &offset));
    return reading_pcg64(reading, numbers, offset, &plan->generator);
}

/* The "shardfs" section of a checkpoint. */
static int read_saved(const struct reading *reading, const cJSON *section, struct mix_plan *plan)
{
    const cJSON *list;
    TRY(reading_per_source(reading, section, "sources", plan, &list));
    struct plan_source *source = plan->sources;
    for (const cJSON *item = list->child; item; item = item->next, source++)
        TRY(read_saved_source(reading, item, source));
    TRY(read_saved_rules(reading, section, plan));
    return read_saved_generator(reading, section, plan);
}

static int check_version(const struct reading *reading, const cJSON *section)
{
    uint64_t version = 0;
    TRY(reading_u64(reading, section, "version", &version));
    if (version < 1 || version > CHECKPOINT_VERSION)
        return READING_FAIL(reading, json_get(section, "version"),
                            "this shardfs reads checkpoints of version %d, not %" PRIu64
                            "; install a newer one",
                            CHECKPOINT_VERSION, version);
    return 0;
}

int resume_read(const struct json_document *document, struct mix_plan *plan, struct error *error)
{
    const struct reading *reading = &(struct reading){document, error};
    const cJSON *root = document->root, *section = json_get(root, "shardfs");
    if (section)
        TRY(check_version(reading, section));
    if (!json_get(root, "data") && resume_hf_recognizes(root))
        return resume_hf_read(reading, plan);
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
    return section ? read_saved(reading, section, plan) : 0;
}

int resume_load(const char *path, struct mix_plan *plan, struct error *error)
{
    SCOPED(json_free) struct json_document document = {0};
    TRY(json_load(&document, path, error));
    return resume_read(&document, plan, error);
}
