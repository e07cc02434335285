#include "sequence/mix/checkpoint.h"

#include <inttypes.h>

#include "base/json_write.h"
#include "sequence/mix/resume.h"
#include "sequence/mix/stream.h"
#include "store/location.h"

static const char *hf_cursor_type(const struct source *source)
{
    return source_has_rows(source) ? "ArrowExamplesIterable" : "ExamplesIterable";
}

static void add_length(cJSON *parent, uint64_t length)
{
    if (length == MIX_NO_LENGTH)
        json_add(parent, "length", cJSON_CreateNull());
    else
        json_add_integer(parent, "length", length);
}

static cJSON *add_source(cJSON *list, const struct mix *mix, size_t source)
{
    const struct split *split = mix->sources[source].split;
    cJSON *item = json_add_object(list, NULL);
    json_add_text(item, "dataset", mix->sources[source].name);
    if (split->shard_dir) {
        char *without_secrets = location_for_display(split->shard_dir);
        json_add_text(item, "shard_dir", without_secrets);
        free(without_secrets);
    }
    json_add_integer(item, "shards", split->shard_count);
    return item;
}

void checkpoint_describe(const struct mix *mix, struct buffer *out)
{
    cJSON *root = cJSON_CreateObject();
    json_add_integer(root, "version", 1);
    cJSON *list = json_add_list(root, "sources");
    for (size_t i = 0; i < mix->plan.source_count; i++)
        json_add_double(add_source(list, mix, i), "weight", mix->plan.sources[i].weight);
    json_add_text(root, "generator", generator_name(mix->plan.generator.kind));
    json_add_text(root, "stop", plan_stop_name(mix->plan.stop));
    add_length(root, mix->plan.length);
    json_finish(root, out);
}

/* Our own form */

/* JSON in a string, spaced as Python's json.dumps() spaces it. */
static void add_cursor_text(cJSON *item, struct mix_cursor cursor, const char *type)
{
    struct buffer text = {0};
    buffer_printf(&text,
                  "{\"shard_idx\": %" PRIu64 ", \"shard_example_idx\": %" PRIu64 ", \"type\": ",
                  cursor.shard, cursor.example);
    json_finish(cJSON_CreateString(type), &text);
    text.data[text.size - 1] = '}';
    json_add_text(item, "data", text.data);
    buffer_free(&text);
}

static cJSON *add_pcg64(cJSON *parent, const char *key, const struct generator *generator)
{
    cJSON *numbers = json_add_object(parent, key);
    json_add_integer(numbers, "state", generator_batch_state(generator));
    json_add_integer(numbers, "inc", generator->increment);
    return numbers;
}

static void add_our_section(cJSON *root, const struct mix *mix, const struct mix_state *state)
{
    cJSON *section = json_add_object(root, "shardfs");
    json_add_integer(section, "version", CHECKPOINT_VERSION);
    cJSON *list = json_add_list(section, "sources");
    for (size_t i = 0; i < mix->plan.source_count; i++)
        json_add_bool(add_source(list, mix, i), "exhausted", state->sources[i].has_run_out);
    json_add_text(section, "stop", plan_stop_name(mix->plan.stop));
    add_length(section, state->length);
    json_add_text(section, "generator", generator_name(state->generator.kind));
    if (state->generator.kind == GENERATOR_PCG64)
        json_add_integer(add_pcg64(section, "pcg64", &state->generator), "offset",
                         state->generator.batch_offset);
}

static void fill_ours(cJSON *root, const struct mix *mix, const struct mix_state *state)
{
    cJSON *data = json_add_list(root, "data");
    json_add_integer(root, "rng_state", (uint64_t)state->generator.state);
    cJSON *weights = json_add_list(root, "probabilities");
    for (size_t i = 0; i < mix->plan.source_count; i++) {
        const struct plan_source *given = &mix->plan.sources[i];
        add_cursor_text(json_add_object(data, NULL), state->sources[i].cursor,
                        given->cursor_type ? given->cursor_type : hf_cursor_type(&mix->sources[i]));
        json_add_double(weights, NULL, given->weight);
    }
    add_our_section(root, mix, state);
}

/* The form of `datasets` 5 */

static cJSON *hf_cursor(uint64_t shard, uint64_t example, const char *type)
{
    cJSON *cursor = cJSON_CreateObject();
    json_add_integer(cursor, "shard_idx", shard);
    json_add_integer(cursor, "shard_example_idx", example);
    json_add_text(cursor, "type", type);
    return cursor;
}

/* `inner` and then `samples` more. Takes `inner`. */
static cJSON *hf_rebatched(cJSON *inner, uint64_t samples)
{
    cJSON *wrapper = cJSON_CreateObject();
    json_add(wrapper, "examples_iterable", inner);
    json_add(wrapper, "previous_state", cJSON_Duplicate(inner, true));
    json_add_integer(wrapper, "batch_idx", samples);
    json_add_integer(wrapper, "num_chunks_since_previous_state", samples);
    json_add_integer(wrapper, "cropped_chunk_length", 0);
    json_add_text(wrapper, "type", "RebatchedArrowExamplesIterable");
    return wrapper;
}

static cJSON *hf_source(const struct mix *mix, size_t source, const struct source_state *state)
{
    struct mix_cursor cursor = state->cursor;
    bool starts_again = state->is_at_end && mix->plan.stop != STOP_WITHOUT_REPLACEMENT;
    if (starts_again || (cursor.shard == 0 && cursor.example == 0))
        return cJSON_CreateNull();
    const char *type = hf_cursor_type(&mix->sources[source]);
    /* Rows resume at whole tables only, so name the shard's start and have the rest read past. */
    return mix->has_only_rows ? hf_rebatched(hf_cursor(cursor.shard, 0, type), cursor.example)
                              : hf_cursor(cursor.shard, cursor.example, type);
}

static void fill_hf(cJSON *root, const struct mix *mix, const struct mix_state *state)
{
    cJSON *mixer = cJSON_CreateObject(), *generator = json_add_object(mixer, "bit_generator_state");
    json_add_text(generator, "bit_generator", "PCG64");
    add_pcg64(generator, "state", &state->generator);
    json_add_integer(generator, "has_uint32", 0);
    json_add_integer(generator, "uinteger", 0);
    json_add_integer(mixer, "bit_generator_index_offset", state->generator.batch_offset);
    cJSON *cursors = json_add_list(mixer, "previous_states");
    cJSON *flags = json_add_list(mixer, "is_exhausted");
    for (size_t i = 0; i < mix->plan.source_count; i++) {
        json_add(cursors, NULL, hf_source(mix, i, &state->sources[i]));
        json_add_bool(flags, NULL, state->sources[i].has_run_out);
    }
    json_add_text(mixer, "type", "RandomlyCyclingMultiSourcesExamplesIterable");
    json_add(root, "examples_iterable", mix->has_only_rows ? hf_rebatched(mixer, 0) : mixer);
    json_add_integer(root, "epoch", 0);
}

static int write_state(struct mix *mix, uint64_t positions,
                       void (*fill)(cJSON *, const struct mix *, const struct mix_state *),
                       struct buffer *out, struct request *request)
{
    struct mix_state state;
    int result = mix_state(mix, positions, &state, request);
    if (result == 0) {
        cJSON *root = cJSON_CreateObject();
        fill(root, mix, &state);
        json_finish(root, out);
    }
    free(state.sources);
    return result;
}

int checkpoint_write(struct mix *mix, uint64_t positions, struct buffer *out,
                     struct request *request)
{
    return write_state(mix, positions, fill_ours, out, request);
}

int checkpoint_write_hf(struct mix *mix, uint64_t positions, struct buffer *out,
                        struct request *request)
{
    return write_state(mix, positions, fill_hf, out, request);
}
