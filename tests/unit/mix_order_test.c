/*
 * Seeded random mixes with --shuffle and --lanes, against a model that writes each pass out in
 * full. All lengths are promised, so no shard is ever opened.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "base/log.h"
#include "sequence/mix/checkpoint.h"
#include "sequence/mix/resume.h"
#include "sequence/mix/stream.h"
#include "sequence/permutation.h"
#include "sequence/rank.h"

enum { SEEDS = 600, MAX_SOURCES = 5, MAX_SHARDS = 6, MAX_LANES = 64, MAX_SAMPLES = 6 * 400 };
enum { MAX_LENGTH = 30000, READERS = 3 };

struct model_source {
    struct split split;
    uint64_t starts[MAX_SHARDS + 1], total, cursor;
    uint64_t counts[MAX_LANES];
    uint32_t *given; /* all that it gives, pass after pass, by number in the source */
    size_t given_count, given_capacity;
    uint64_t passes;
};

struct step {
    uint32_t source, sample;
    uint64_t pass;
};

struct trial {
    uint64_t random;
    struct mix_plan rules; /* without sources */
    double weights[MAX_SOURCES];
    size_t count;
    struct model_source sources[MAX_SOURCES];
    struct split *splits[MAX_SOURCES];
    struct step steps[MAX_LENGTH];
    size_t length;
    struct mix *mix;
};

static struct shard_pool *pool;

static uint64_t below(struct trial *trial, uint64_t bound)
{
    return generator_next_splitmix64(&trial->random) % bound;
}

static void make_source(struct trial *trial, size_t number)
{
    static const uint64_t lengths[] = {0, 1, 2, 7, 64, 400};
    struct model_source *source = &trial->sources[number];
    struct split *split = trial->splits[number] = &source->split;
    split->name = xstrdup("train");
    split->source = xformat("/source-%zu#train", number);
    split->shard_count = 1 + below(trial, MAX_SHARDS);
    split->shards = xcalloc(split->shard_count, sizeof(struct shard *));
    for (size_t i = 0; i < split->shard_count; i++) {
        bool needs_rows = i + 1 == split->shard_count && source->total == 0;
        uint64_t length = lengths[needs_rows + below(trial, COUNT_OF(lengths) - needs_rows)];
        split->shards[i] = shard_create(pool, "/absent.jsonl", length);
        source->starts[i + 1] = source->total += length;
    }
    split_finish(split);
    trial->weights[number] = (double)(1 + below(trial, 9)) / 10;
}

static void permute(const struct trial *trial, size_t source, const uint64_t facts[3],
                    uint32_t *items, size_t count)
{
    uint128 seed = trial->rules.seed;
    uint64_t words[] = {(uint64_t)seed, (uint64_t)(seed >> 64),
                        source,         trial->sources[source].passes,
                        facts[0],       facts[1],
                        facts[2]};
    uint32_t before[MAX_SAMPLES];
    memcpy(before, items, count * sizeof *items);
    for (size_t i = 0; i < count; i++)
        items[i] = before[permutation_at(permutation_key(words, COUNT_OF(words)), count, i)];
}

static void write_out_pass(struct trial *trial, size_t number)
{
    struct model_source *source = &trial->sources[number];
    uint64_t shuffle = trial->rules.shuffle, lanes = trial->rules.lanes;
    uint32_t shards[MAX_SHARDS] = {0, 1, 2, 3, 4, 5}, layout[MAX_SAMPLES];
    size_t n = 0, run_starts[MAX_LANES + 1] = {0};
    if (plan_has_windows(&trial->rules))
        permute(trial, number, (uint64_t[]){0, 0, 0}, shards, source->split.shard_count);
    for (size_t i = 0; i < source->split.shard_count; i++)
        for (uint64_t at = source->starts[shards[i]]; at < source->starts[shards[i] + 1]; at++)
            if (source->passes || at >= source->cursor)
                layout[n++] = (uint32_t)at;
    if (shuffle == SHUFFLE_ALL)
        permute(trial, number, (uint64_t[]){1, 0, 0}, layout, n);
    for (size_t run = 0; run < lanes; run++) {
        size_t length = run < n ? divide_up(n - run, lanes) : 0;
        run_starts[run + 1] = run_starts[run] + length;
        for (size_t at = 0; at < length && plan_has_windows(&trial->rules); at += shuffle)
            permute(trial, number, (uint64_t[]){2, run, at / shuffle},
                    layout + run_starts[run] + at, min_u64(shuffle, length - at));
    }
    for (size_t i = 0; i < n; i++) {
        source->given = grow_array(source->given, source->given_count, &source->given_capacity,
                                   sizeof *source->given);
        source->given[source->given_count++] = layout[run_starts[i % lanes] + i / lanes];
    }
    source->passes++;
}

static bool lane_is_through(const struct trial *trial, size_t number, uint64_t lane)
{
    const struct model_source *source = &trial->sources[number];
    return source->counts[lane] * trial->rules.lanes + lane >= source->total - source->cursor;
}

static bool model_has_ended(const struct trial *trial)
{
    size_t through = 0, empty = 0;
    for (size_t i = 0; i < trial->count; i++) {
        uint64_t lanes = 0;
        while (lanes < trial->rules.lanes && lane_is_through(trial, i, lanes))
            lanes++;
        through += lanes == trial->rules.lanes;
        empty += trial->sources[i].cursor == trial->sources[i].total;
    }
    if (trial->rules.stop == STOP_FIRST_EXHAUSTED)
        return trial->rules.lanes == 1 ? through : empty;
    return trial->rules.stop != STOP_NEVER && through == trial->count;
}

static size_t model_pick(struct trial *trial)
{
    double fraction = (double)(generator_next(&trial->rules.generator) >> 11) * 0x1p-53;
    double total = 0, sum = 0;
    for (size_t i = 0; i < trial->count; i++)
        total += trial->weights[i];
    size_t source = 0;
    while ((sum += trial->weights[source]) / total <= fraction)
        source++;
    return source;
}

static void run_model(struct trial *trial, uint64_t until)
{
    while (trial->length < until && !model_has_ended(trial)) {
        struct generator before = trial->rules.generator;
        size_t number = model_pick(trial);
        struct model_source *source = &trial->sources[number];
        uint64_t lane = trial->length % trial->rules.lanes, first = source->total - source->cursor;
        if (lane_is_through(trial, number, lane) && trial->rules.stop == STOP_FIRST_EXHAUSTED) {
            trial->rules.generator = before;
            return;
        }
        if (lane_is_through(trial, number, lane) && trial->rules.stop == STOP_WITHOUT_REPLACEMENT)
            continue;
        uint64_t j = source->counts[lane]++ * trial->rules.lanes + lane;
        while (source->given_count <= j)
            write_out_pass(trial, number);
        trial->steps[trial->length++] = (struct step){
            (uint32_t)number, source->given[j], j < first ? 0 : 1 + (j - first) / source->total};
    }
}

static struct mix *start(struct trial *trial, struct mix_plan *plan)
{
    struct mix *mix;
    struct request request;
    request_init(&request, true);
    assert_int_equal(mix_create(plan, trial->splits, &mix, &request), 0);
    assert_int_equal(mix_start(mix, &request), 0);
    return mix;
}

static void choose_rules(struct trial *trial, uint64_t seed)
{
    static const uint64_t lanes[] = {1, 2, 3, 8, MAX_LANES};
    static const uint64_t shuffles[] = {SHUFFLE_ALL, 1, 2, 5, 100, 20000, SHUFFLE_NONE};
    struct mix_plan *rules = &trial->rules;
    plan_init(rules);
    rules->stop = (enum mix_stop)(seed % 4);
    if (rules->stop != STOP_WITHOUT_REPLACEMENT)
        rules->lanes = lanes[below(trial, COUNT_OF(lanes))];
    rules->shuffle = shuffles[below(trial, COUNT_OF(shuffles) - (rules->lanes == 1))];
    rules->length =
        rules->stop == STOP_NEVER || below(trial, 4) == 0 ? below(trial, 9000) : MAX_LENGTH;
    rules->seed = (uint128)below(trial, 2) << 100 | seed;
    rules->generator =
        seed / 4 % 2 ? generator_from_seed(seed) : (struct generator){.state = trial->random};
}

static void for_each_trial(void (*check)(struct trial *))
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        SCOPED_FREE struct trial *trial = xcalloc(1, sizeof *trial);
        trial->random = seed;
        trial->count = 1 + below(trial, MAX_SOURCES - 1);
        choose_rules(trial, seed);
        struct mix_plan plan = trial->rules;
        plan_add_sources(&plan, trial->count);
        for (size_t i = 0; i < trial->count; i++) {
            struct model_source *source = &trial->sources[i];
            make_source(trial, i);
            plan.sources[i].weight = trial->weights[i];
            if (below(trial, 2))
                continue;
            size_t shard = below(trial, source->split.shard_count);
            uint64_t example = below(trial, source->starts[shard + 1] - source->starts[shard] + 1);
            plan.sources[i].cursor = (struct mix_cursor){shard, example, 0};
            source->cursor = source->starts[shard] + example;
        }
        trial->mix = start(trial, &plan);
        check(trial);
        mix_free(trial->mix);
        for (size_t i = 0; i < trial->count; i++) {
            split_free(&trial->sources[i].split);
            free(trial->sources[i].given);
        }
    }
}

/* As a mount asks: first without blocking. */
static int step_at(const struct trial *trial, struct sequence *sequence, uint64_t position,
                   struct step *step)
{
    struct sample_ref found;
    struct request request;
    request_init(&request, false);
    int result = sequence->ops->locate(sequence, position, &found, &request);
    request.may_block = true;
    TRY(result == -EWOULDBLOCK ? sequence->ops->locate(sequence, position, &found, &request)
                               : result);
    const uint64_t *starts = trial->sources[found.source].starts + found.shard_number;
    *step = (struct step){found.source, (uint32_t)(starts[0] + found.sample), found.pass};
    return step->sample < starts[1] ? 0 : -ERANGE;
}

static bool agrees(const struct trial *trial, struct sequence *sequence, uint64_t position,
                   uint64_t in_model)
{
    struct step step;
    return step_at(trial, sequence, position, &step) == 0 &&
           memcmp(&step, &trial->steps[in_model], sizeof step) == 0;
}

static void check_rank(struct trial *trial, uint64_t from)
{
    uint64_t world = 1 + below(trial, 2) * below(trial, 9), number = below(trial, world);
    uint64_t length = (trial->length - from) / world, found;
    struct rank rank = rank_of(mix_sequence(trial->mix), number, world);
    for (uint64_t i = 0; i < min_u64(length, 150); i++) {
        uint64_t position = i < 40 ? i : i < 110 ? below(trial, length) : length - (i - 109);
        assert_true(agrees(trial, &rank.sequence, position, from + position * world + number));
    }
    struct request request;
    request_init(&request, true);
    assert_int_equal(step_at(trial, &rank.sequence, length, &(struct step){0}), -ENOENT);
    assert_int_equal(rank.sequence.ops->length(&rank.sequence, &found, &request), 0);
    assert_int_equal(found, length);
}

static int read_a_part(void *context, size_t reader, struct request *request)
{
    const struct trial *trial = context;
    for (uint64_t position = reader; position < trial->length; position += READERS)
        if (!agrees(trial, mix_sequence(trial->mix), position, position))
            return FAIL(&request->error, EIO, "position %d is wrong", (int)position);
    return 0;
}

static void check_stream(struct trial *trial)
{
    struct request request;
    request_init(&request, true);
    run_model(trial, trial->rules.length);
    threads_for_each(READERS, READERS, read_a_part, trial, &request);
    assert_string_equal(request.error.text, "");
    check_rank(trial, 0);
}

static void racing_readers_get_the_models_stream(void **state)
{
    (void)state;
    for_each_trial(check_stream);
}

/* This asks the order itself, and takes nothing from the model. */
static void check_passes(struct trial *trial)
{
    struct request request;
    request_init(&request, true);
    for (size_t i = 0; i < trial->count; i++) {
        const struct model_source *source = &trial->sources[i];
        for (uint64_t pass = 0, number = 0; pass < 3; pass++) {
            bool seen[MAX_SAMPLES] = {false};
            uint64_t first = pass ? 0 : source->cursor;
            for (uint64_t k = first; k < source->total; k++) {
                struct source_place place;
                assert_int_equal(order_locate(trial->mix->order, i, number++, &place, &request), 0);
                uint64_t sample = source->starts[place.cursor.shard] + place.cursor.example;
                assert_true(place.pass == pass && sample >= first && sample < source->total &&
                            !seen[sample]);
                seen[sample] = true;
            }
        }
    }
}

static void every_pass_is_a_permutation(void **state)
{
    (void)state;
    for_each_trial(check_passes);
}

static void load_checkpoint(struct trial *trial, uint64_t positions, struct mix_plan *plan)
{
    SCOPED(buffer_free) struct buffer text = {0};
    SCOPED(json_free) struct json_document document = {0};
    struct request request;
    request_init(&request, true);
    plan_init(plan);
    assert_int_equal(checkpoint_write(trial->mix, positions, &text, &request), 0);
    assert_int_equal(json_parse(&document, "", text.data, text.size, &request.error), 0);
    assert_int_equal(resume_read(&document, plan, &request.error), 0);
}

static void check_resumes(struct trial *trial)
{
    run_model(trial, trial->rules.length);
    for (uint64_t turn = 0, from = 0; turn < 4; turn++) {
        uint64_t left = trial->length - from, step = turn == 3 ? left : below(trial, left + 1);
        struct mix_plan plan;
        load_checkpoint(trial, below(trial, left + 1), &plan); /* so that counting goes back too */
        plan_free(&plan);
        load_checkpoint(trial, step, &plan);
        assert_int_equal(plan.samples_before, from += step);
        mix_free(trial->mix);
        trial->mix = start(trial, &plan);
        check_rank(trial, from);
    }
}

static void any_checkpoint_goes_on_in_the_stream_again_and_again_on_any_ranks(void **state)
{
    (void)state;
    for_each_trial(check_resumes);
}

/* The model keeps its counts, so to agree with it is to skip and repeat nothing. */
static void check_new_weights(struct trial *trial)
{
    struct mix_plan plan;
    run_model(trial, below(trial, min_u64(trial->rules.length, 3000) + 1));
    uint64_t from = trial->length;
    load_checkpoint(trial, from, &plan);
    make_source(trial, trial->count++);
    plan_add_sources(&plan, trial->count);
    for (size_t i = 0; i < trial->count; i++)
        plan.sources[i].weight = trial->weights[i] = (double)(1 + below(trial, 9));
    mix_free(trial->mix);
    trial->mix = start(trial, &plan);
    run_model(trial, trial->rules.length);
    check_rank(trial, from);
}

static void new_weights_and_a_new_source_skip_and_repeat_nothing(void **state)
{
    (void)state;
    for_each_trial(check_new_weights);
}

static int create_pool(void **state)
{
    log_hold_problems();
    *state = runtime_create("/absent", 0);
    pool = shard_pool_create(*state, &(struct shard_pool_settings){0});
    return 0;
}

static int destroy_pool(void **state)
{
    runtime_stop(*state);
    shard_pool_destroy(pool);
    runtime_destroy(*state);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(racing_readers_get_the_models_stream),
        cmocka_unit_test(every_pass_is_a_permutation),
        cmocka_unit_test(any_checkpoint_goes_on_in_the_stream_again_and_again_on_any_ranks),
        cmocka_unit_test(new_weights_and_a_new_source_skip_and_repeat_nothing),
    };
    return cmocka_run_group_tests(tests, create_pool, destroy_pool);
}
