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
    int result = json_get(item, "shard_idx") ? 0 : reading_require(reading, item, "data", 0, &data);
    if (result == 0 &&
        (cJSON_IsNull(data) || (cJSON_IsString(data) && strcmp(data->valuestring, "null") == 0))) {
        json_blame(reading->document, data, reading->error,
                   "no cursor, so this source starts at its first sample");
        log_warning("%s", reading->error->text);
    }
    if (result || !cJSON_IsString(data))
        return result ? result : resume_hf_read_cursor(reading, data, source);

    struct json_document nested;
    struct error cause;
    result =
        json_parse(&nested, "the cursor", data->valuestring, strlen(data->valuestring), &cause);
    if (result == 0)
        result = resume_hf_read_cursor(&(struct reading){&nested, &cause}, nested.root, source);
    json_free(&nested);
    return result ? READING_FAIL(reading, data, "%s", cause.text) : 0;
}

static int read_cursors(const struct reading *reading, struct mix_plan *plan)
{
    const cJSON *list;
    int result = reading_sources(reading, reading->document->root, "data", plan, &list);
    if (result)
        return result;
    size_t i = 0;
    for (const cJSON *item = list->child; item && result == 0; item = item->next, i++) {
        result = read_cursor(reading, item, &plan->sources[i]);
        if (result)
            error_prefix(reading->error, "source %zu: ", i);
    }
    return result;
}

static int read_weights(const struct reading *reading, struct mix_plan *plan)
{
    const cJSON *list;
    int result = reading_per_source(reading, reading->document->root, "probabilities", plan, &list);
    if (result)
        return result;
    struct plan_source *source = plan->sources;
    for (const cJSON *item = list->child; item && result == 0; item = item->next, source++)
        result = json_to_double(reading->document, item, &source->weight, reading->error);
    plan->has_weights = true;
    return result;
}

static int read_saved_source(const struct reading *reading, const cJSON *item,
                             struct plan_source *source)
{
    const cJSON *dataset, *exhausted, *shard_dir = json_get(item, "shard_dir");
    int result = reading_require(reading, item, "dataset", cJSON_String, &dataset);
    if (result == 0)
        result = reading_u64(reading, item, "shards", &source->shard_count);
    if (result == 0)
        result = reading_require(reading, item, "exhausted", 0, &exhausted);
    if (result == 0)
        result = reading_flag(reading, exhausted, &source->exhausted);
    if (result == 0 && shard_dir)
        result = json_expect(reading->document, shard_dir, cJSON_String, reading->error);
    if (result)
        return result;
    source->dataset = xstrdup(dataset->valuestring);
    source->shard_dir = shard_dir ? xstrdup(shard_dir->valuestring) : NULL;
    return 0;
}

static int read_saved_rules(const struct reading *reading, const cJSON *section,
                            struct mix_plan *plan)
{
    const cJSON *stop, *length;
    int result = reading_require(reading, section, "stop", cJSON_String, &stop);
    if (result == 0 && !plan_stop_from_name(stop->valuestring, &plan->stop))
        result = READING_FAIL(reading, stop, "expected " PLAN_STOP_NAMES);
    if (result == 0)
        result = reading_require(reading, section, "length", 0, &length);
    if (result || cJSON_IsNull(length))
        return result;
    result = json_to_u64(reading->document, length, &plan->length, reading->error);
    if (result == 0 && plan->length > LIMIT_SAMPLES)
        result = READING_FAIL(reading, length, "a stream holds at most 10^10 positions");
    return result;
}

static int read_saved_generator(const struct reading *reading, const cJSON *section,
                                struct mix_plan *plan)
{
    const cJSON *name, *numbers, *offset, *low_bits;
    int result = reading_require(reading, section, "generator", cJSON_String, &name);
    if (result)
        return result;
    if (strcmp(name->valuestring, generator_name(GENERATOR_SPLITMIX64)) == 0)
        return reading_require(reading, reading->document->root, "rng_state", 0, &low_bits);
    if (strcmp(name->valuestring, generator_name(GENERATOR_PCG64)) != 0)
        return READING_FAIL(reading, name, "expected SplitMix64 or PCG64");
    plan->has_generator = true;
    result = reading_require(reading, section, "pcg64", cJSON_Object, &numbers);
    if (result == 0)
        result = reading_require(reading, numbers, "offset", 0, &offset);
    return result ? result : reading_pcg64(reading, numbers, offset, &plan->generator);
}

/* The "shardfs" section of a checkpoint. */
static int read_saved(const struct reading *reading, const cJSON *section, struct mix_plan *plan)
{
    const cJSON *list;
    int result = reading_per_source(reading, section, "sources", plan, &list);
    if (result)
        return result;
    struct plan_source *source = plan->sources;
    for (const cJSON *item = list->child; item && result == 0; item = item->next, source++)
        result = read_saved_source(reading, item, source);
    if (result == 0)
        result = read_saved_rules(reading, section, plan);
    return result ? result : read_saved_generator(reading, section, plan);
}

static int check_version(const struct reading *reading, const cJSON *section)
{
    uint64_t version = 0;
    int result = reading_u64(reading, section, "version", &version);
    if (result == 0 && (version < 1 || version > CHECKPOINT_VERSION))
        return READING_FAIL(reading, json_get(section, "version"),
                            "this shardfs reads checkpoints of version %d, not %" PRIu64
                            "; install a newer one",
                            CHECKPOINT_VERSION, version);
    return result;
}

int resume_read(const struct json_document *document, struct mix_plan *plan, struct error *error)
{
    const struct reading *reading = &(struct reading){document, error};
    const cJSON *root = document->root, *section = json_get(root, "shardfs");
    int result = section ? check_version(reading, section) : 0;
    if (result)
        return result;
    if (!json_get(root, "data") && resume_hf_recognizes(root))
        return resume_hf_read(reading, plan);
    if (!json_get(root, "data"))
        return READING_FAIL(reading, NULL,
                            "this is not a resume file: expected an object with \"data\", "
                            "\"rng_state\" and \"probabilities\", or a Hugging Face state_dict()");

    result = read_cursors(reading, plan);
    if (result == 0 && json_get(root, "probabilities"))
        result = read_weights(reading, plan);
    if (result == 0 && json_get(root, "rng_state")) {
        uint64_t state = 0;
        result = reading_u64(reading, root, "rng_state", &state);
        plan->generator = (struct generator){.kind = GENERATOR_SPLITMIX64, .state = state};
        plan->has_generator = true;
    }
    return result == 0 && section ? read_saved(reading, section, plan) : result;
}

int resume_load(const char *path, struct mix_plan *plan, struct error *error)
{
    struct json_document document = {0};
    int result = json_load(&document, path, error);
    if (result == 0)
        result = resume_read(&document, plan, error);
    json_free(&document);
    return result;
}
