/*
 * IterableDataset.state_dict() of one streaming dataset or of interleave_datasets, from `datasets`
 * 2.20 on, and the state of a StatefulDataLoader around either.
 */
#include <string.h>

#include "base/limits.h"
#include "sequence/mix/resume_parts.h"

/* Before 3.4 a state has no "type", so each kind is known by a key of its own. */
static const struct {
    const char *key, *cause;
} UNSUPPORTED[] = {
    {"_snapshot", "a StatefulDataLoader with workers, each of which has its own order"},
    {"num_examples_since_previous_state", "map() or filter()"},
    {"stepped", "split_dataset_by_node()"},
    {"skipped", "skip()"},
    {"taken", "take()"},
    {"num_taken", "take()"},
    {"repeat_index", "repeat()"},
    {"ex_iterable_idx",
     "shuffle(), concatenate_datasets(), or interleave_datasets() without probabilities"},
    {"bit_generator_state", "one interleave_datasets() inside another"},
    {"num_chunks_since_previous_state", "shuffle(), or another step that reads ahead"},
};

static int refuse(const struct resume_reader *reading, const cJSON *node)
{
    const char *cause = "something that we do not know";
    for (size_t i = COUNT_OF(UNSUPPORTED); i-- > 0;) {
        if (json_get(node, UNSUPPORTED[i].key))
            cause = UNSUPPORTED[i].cause;
    }
    const char *type = json_scalar_text(json_get(node, "type"));
    return READING_FAIL(reading, node,
                        "cannot continue this state%s%.80s, which comes from %s; save the "
                        "state_dict() of a plain streaming dataset, or of interleave_datasets(..., "
                        "probabilities=...) itself over such datasets",
                        type ? " of " : "", type ? type : "", cause);
}

static bool is_rebatched(const cJSON *node)
{
    return json_get(node, "num_chunks_since_previous_state");
}

static bool is_cursor(const cJSON *node)
{
    return json_get(node, "shard_idx") || json_get(node, "shard_example_idx");
}

static const cJSON *live_state(const cJSON *rebatched)
{
    const cJSON *live = json_get(rebatched, "examples_iterable");
    return live ? live : json_get(rebatched, "ex_iterable");
}

/* A rebatching wrapper stands for an earlier state and the samples read since. */
static int unwrap(const struct resume_reader *reading, const cJSON **node, uint64_t *since)
{
    const cJSON *wrapper = *node, *previous = json_get(wrapper, "previous_state");
    uint64_t cropped = 0;
    TRY(reading_u64(reading, wrapper, "num_chunks_since_previous_state", since));
    if (json_get(wrapper, "cropped_chunk_length"))
        TRY(reading_u64(reading, wrapper, "cropped_chunk_length", &cropped));
    if (cropped)
        return READING_FAIL(reading, wrapper,
                            "cannot continue a state that was saved in the middle of a batch "
                            "(cropped_chunk_length is not 0); read it one sample at a time");
    if (*since > LIMIT_SAMPLES)
        return READING_FAIL(reading, wrapper, "num_chunks_since_previous_state is out of range");
    *node = previous && !cJSON_IsNull(previous) ? previous : live_state(wrapper);
    return *node ? 0 : READING_FAIL(reading, wrapper, "\"previous_state\" is missing");
}

int resume_hf_read_cursor(const struct resume_reader *reading, const cJSON *node,
                          struct plan_source *source)
{
    if (cJSON_IsNull(node))
        return 0;
    if (is_rebatched(node))
        TRY(unwrap(reading, &node, &source->cursor.ahead));
    TRY(json_expect(reading->document, node, cJSON_Object, reading->error));
    if (!is_cursor(node))
        return refuse(reading, node);
    const cJSON *type = json_get(node, "type");
    if (cJSON_IsString(type))
        source->cursor_type = xstrdup(type->valuestring);
    TRY(reading_u64(reading, node, "shard_idx", &source->cursor.shard));
    return reading_u64(reading, node, "shard_example_idx", &source->cursor.example);
}

static int read_generator(const struct resume_reader *reading, const cJSON *state,
                          struct generator *generator)
{
    const cJSON *saved, *name, *numbers, *offset;
    TRY(reading_require(reading, state, "bit_generator_state", cJSON_Object, &saved));
    TRY(reading_require(reading, saved, "bit_generator", cJSON_String, &name));
    if (strcmp(name->valuestring, "PCG64") != 0)
        return READING_FAIL(reading, name,
                            "cannot continue the generator %.40s; seed interleave_datasets() "
                            "with a number, which gives PCG64",
                            name->valuestring);
    TRY(reading_require(reading, saved, "state", cJSON_Object, &numbers));
    TRY(reading_require(reading, state, "bit_generator_index_offset", 0, &offset));
    return reading_pcg64(reading, numbers, offset, generator);
}

static int read_interleaving(const struct resume_reader *reading, const cJSON *state,
                             struct mix_plan *plan)
{
    if (!json_get(state, "bit_generator_state"))
        return refuse(reading, state);
    const cJSON *cursors, *flags;
    TRY(read_generator(reading, state, &plan->generator));
    TRY(reading_sources(reading, state, "previous_states", plan, &cursors));
    TRY(reading_per_source(reading, state, "is_exhausted", plan, &flags));
    plan->has_generator = true;
    const cJSON *cursor = cursors->child, *flag = flags->child;
    for (size_t i = 0; cursor; i++, cursor = cursor->next, flag = flag->next) {
        struct plan_source *source = &plan->sources[i];
        TRY_PREFIXED(reading_flag(reading, flag, &source->exhausted), reading->error,
                     "source %zu: ", i);
        TRY_PREFIXED(resume_hf_read_cursor(reading, cursor, source), reading->error,
                     "source %zu: ", i);
    }
    return 0;
}

/* The samples that the sources of an interleaving have given since each last started. */
static uint64_t batches_of(const struct resume_reader *reading, const cJSON *state)
{
    uint64_t total = 0, batches;
    const cJSON *cursor;
    cJSON_ArrayForEach (cursor, json_get(state, "previous_states")) {
        if (reading_u64(reading, cursor, "batch_idx", &batches) == 0)
            total += batches;
    }
    return total;
}

/*
 * A wrapper also holds the state at the moment of saving, but that goes stale in a run that was
 * itself resumed. When it is exactly `replay` samples on, take it: it spares the replay, which is
 * right only with the probabilities of the run.
 */
static void prefer_live_state(const struct resume_reader *reading, const cJSON *wrapper,
                              struct mix_plan *plan)
{
    struct error ignored;
    struct resume_reader quietly = {reading->document, &ignored};
    const cJSON *live = live_state(wrapper), *previous = json_get(wrapper, "previous_state");
    struct mix_plan other;
    plan_init(&other);
    if (live && read_interleaving(&quietly, live, &other) == 0 &&
        other.source_count == plan->source_count &&
        other.generator.state == generator_skip(plan->generator, plan->replay).state &&
        batches_of(&quietly, live) == batches_of(&quietly, previous) + plan->replay) {
        plan_free(plan);
        *plan = other;
    } else {
        plan_free(&other);
    }
}

bool resume_hf_recognizes(const cJSON *root)
{
    for (size_t i = 0; i < COUNT_OF(UNSUPPORTED); i++) {
        if (json_get(root, UNSUPPORTED[i].key))
            return true;
    }
    return live_state(root) || is_cursor(root) || json_get(root, "dataset_state");
}

/* One source is always drawn, so any generator will do. */
static int read_single(const struct resume_reader *reading, const cJSON *state,
                       struct mix_plan *plan)
{
    plan_add_sources(plan, 1);
    plan->generator = generator_from_seed(0);
    plan->has_generator = true;
    return resume_hf_read_cursor(reading, state, &plan->sources[0]);
}

/* A loader with no workers fetches nothing ahead, so its dataset's state is its own. */
static int leave_loader(const struct resume_reader *reading, const cJSON **state)
{
    const cJSON *inner = json_get(*state, "dataset_state");
    if (cJSON_IsNull(inner))
        return READING_FAIL(reading, inner,
                            "cannot continue this StatefulDataLoader, whose dataset saved no "
                            "state; it must be a streaming dataset of Hugging Face");
    if (inner)
        *state = inner;
    return 0;
}

int resume_hf_read(const struct resume_reader *reading, struct mix_plan *plan)
{
    const cJSON *state = reading->document->root;
    TRY(leave_loader(reading, &state));
    if (json_get(state, "epoch")) {
        uint64_t epoch = 0;
        TRY(reading_u64(reading, state, "epoch", &epoch));
        if (epoch)
            return READING_FAIL(reading, json_get(state, "epoch"),
                                "cannot continue an epoch after 0, for which set_epoch() shuffles "
                                "the shards; start a new mix with --seed");
        if (json_get(state, "examples_iterable"))
            state = json_get(state, "examples_iterable");
    }
    const cJSON *wrapper = state;
    uint64_t since = 0;
    if (is_rebatched(wrapper))
        TRY(unwrap(reading, &state, &since));
    if (is_cursor(state))
        return read_single(reading, wrapper, plan);
    plan->replay = since;
    TRY(read_interleaving(reading, state, plan));
    if (plan->replay)
        prefer_live_state(reading, wrapper, plan);
    return 0;
}
