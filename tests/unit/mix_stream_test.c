/* Seeded random mixes of real shards, against a model that does one draw at a time. */
#include <ftw.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>

#include <cmocka.h>

#include "base/file.h"
#include "sequence/mix/checkpoint.h"
#include "sequence/mix/resume.h"
#include "sequence/mix/stream.h"
#include "sequence/rank.h"

enum { SEEDS = 400, MAX_SOURCES = 6, MAX_SHARDS = 5, READERS = 4 };

/* One file of each length serves as every shard of that length. */
static const uint64_t LENGTHS[] = {0, 1, 2, 31, 256, 512, 1000};

static char directory[] = "/tmp/shardfs-mix-XXXXXX";

struct place {
    size_t source;
    uint64_t shard, example;
};

struct trial {
    uint64_t random;
    size_t count;
    struct split splits[MAX_SOURCES], *pointers[MAX_SOURCES];
    uint64_t lengths[MAX_SOURCES][MAX_SHARDS], totals[MAX_SOURCES], starts[MAX_SOURCES];
    struct runtime *runtime;
    struct shard_pool *pool;
    struct mix *mix;

    struct place *expected;
    size_t length, capacity;
};

static uint64_t below(struct trial *trial, uint64_t bound)
{
    return generator_next_splitmix64(&trial->random) % bound;
}

static char *shard_path(uint64_t length)
{
    return xformat("%s/%d.jsonl", directory, (int)length);
}

static void make_source(struct trial *trial, size_t source, struct plan_source *given)
{
    struct split *split = trial->pointers[source] = &trial->splits[source];
    split->name = xstrdup("train");
    split->source = xformat("/source-%zu#train", source);
    split->shard_count = 1 + below(trial, MAX_SHARDS);
    split->shards = xcalloc(split->shard_count, sizeof(struct shard *));
    uint64_t promising = below(trial, 3); /* none, some or all of its shards have a length */
    size_t cursor_shard = below(trial, 2) ? 0 : below(trial, split->shard_count + 1);
    for (size_t i = 0; i < split->shard_count; i++) {
        bool needs_rows = i + 1 == split->shard_count && trial->totals[source] == 0;
        uint64_t length = LENGTHS[needs_rows + below(trial, COUNT_OF(LENGTHS) - needs_rows)];
        char *path = shard_path(length);
        split->shards[i] =
            shard_create(trial->pool, path, below(trial, 2) < promising ? length : COUNT_UNKNOWN);
        free(path);
        trial->lengths[source][i] = length;
        trial->totals[source] += length;
        trial->starts[source] += i < cursor_shard ? length : 0;
        if (i == cursor_shard)
            given->cursor.example = below(trial, length + 1);
    }
    split_finish(split);
    given->cursor.shard = cursor_shard;
    given->weight = below(trial, 5) ? (double)(1 + below(trial, 9)) / 10 : 0.02;
    trial->starts[source] += given->cursor.example;
}

static size_t model_pick(const struct mix_plan *plan, struct generator *generator)
{
    double fraction = (double)(generator_next(generator) >> 11) * 0x1p-53, sum = 0;
    size_t source = 0;
    while ((sum += plan->sources[source].weight) / plan_total_weight(plan) <= fraction)
        source++;
    return source;
}

static void run_model(struct trial *trial, const struct mix_plan *plan)
{
    struct generator generator = plan->generator;
    uint64_t next[MAX_SOURCES] = {0};
    size_t exhausted = 0, enough = plan->stop == STOP_FIRST_EXHAUSTED ? 1 : trial->count;
    for (size_t i = 0; i < trial->count; i++)
        exhausted += (next[i] = trial->starts[i]) == trial->totals[i];
    while (trial->length < plan->length && (plan->stop == STOP_NEVER || exhausted < enough)) {
        size_t source = model_pick(plan, &generator);
        if (plan->stop == STOP_WITHOUT_REPLACEMENT && next[source] == trial->totals[source])
            continue;
        struct place place = {.source = source, .example = next[source] % trial->totals[source]};
        while (place.example >= trial->lengths[source][place.shard])
            place.example -= trial->lengths[source][place.shard++];
        exhausted += ++next[source] == trial->totals[source];
        trial->expected =
            grow_array(trial->expected, trial->length, &trial->capacity, sizeof place);
        trial->expected[trial->length++] = place;
    }
}

static void for_each_trial(void (*check)(struct trial *))
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct trial trial = {.random = seed, .runtime = runtime_create(directory, 1 << 20)};
        struct mix_plan plan;
        struct request request;
        trial.pool = shard_pool_create(trial.runtime, &(struct shard_pool_settings){0});
        trial.count = 1 + below(&trial, MAX_SOURCES);
        plan_init(&plan);
        plan_add_sources(&plan, trial.count);
        for (size_t i = 0; i < trial.count; i++)
            make_source(&trial, i, &plan.sources[i]);
        plan.stop = (enum mix_stop)(seed % 4);
        if (plan.stop == STOP_NEVER || below(&trial, 4) == 0)
            plan.length = below(&trial, 6000);
        plan.generator =
            seed / 4 % 2 ? generator_from_seed(seed) : (struct generator){.state = trial.random};
        run_model(&trial, &plan);
        request_init(&request, true);
        assert_int_equal(mix_create(&plan, trial.pointers, &trial.mix, &request), 0);

        check(&trial);

        runtime_stop(trial.runtime);
        mix_free(trial.mix);
        for (size_t i = 0; i < trial.count; i++)
            split_free(&trial.splits[i]);
        shard_pool_destroy(trial.pool);
        runtime_destroy(trial.runtime);
        free(trial.expected);
    }
}

/* As a mount asks: first without blocking. */
static bool holds(struct sequence *sequence, uint64_t position, const struct place *expected)
{
    struct sample_ref origin;
    struct request request;
    request_init(&request, false);
    int result = sequence->ops->locate(sequence, position, &origin, &request);
    request.may_block = true;
    if (result == -EWOULDBLOCK)
        result = sequence->ops->locate(sequence, position, &origin, &request);
    if (!expected)
        return result == -ENOENT;
    return result == 0 && origin.source == expected->source &&
           origin.shard_number == expected->shard && origin.sample == expected->example;
}

/* A rank of `mix` against the model from position `from`: both ends, and some between. */
static void check_rank(struct trial *trial, struct mix *mix, uint64_t from, uint64_t world)
{
    struct request request;
    uint64_t rank = below(trial, world), length = (trial->length - from) / world, found;
    struct rank share = rank_of(mix_sequence(mix), rank, world);
    for (uint64_t i = 0; i < min_u64(length, 300); i++) {
        uint64_t position = i < 50 ? i : i < 250 ? below(trial, length) : length - (i - 249);
        assert_true(
            holds(&share.sequence, position, &trial->expected[from + position * world + rank]));
    }
    assert_true(holds(&share.sequence, length, NULL));
    request_init(&request, true);
    assert_int_equal(share.sequence.ops->length(&share.sequence, &found, &request), 0);
    assert_int_equal(found, length);
}

static int read_a_part(void *context, size_t reader, struct request *request)
{
    const struct trial *trial = context;
    for (uint64_t position = reader; position < trial->length; position += READERS) {
        if (!holds(mix_sequence(trial->mix), position, &trial->expected[position]))
            return FAIL(&request->error, EIO, "position %d is wrong", (int)position);
    }
    return 0;
}

static void check_stream(struct trial *trial)
{
    struct request request;
    request_init(&request, true);
    threads_for_each(READERS, READERS, read_a_part, trial, &request);
    assert_string_equal(request.error.text, "");
    check_rank(trial, trial->mix, 0, 1);
}

static void racing_readers_get_the_models_stream(void **state)
{
    (void)state;
    for_each_trial(check_stream);
}

static struct mix *resume(struct trial *trial, const struct buffer *checkpoint, bool is_hf,
                          uint64_t from)
{
    const struct mix_plan *first = mix_plan(trial->mix);
    struct json_document document;
    struct mix_plan plan;
    struct mix *mix;
    struct request request;
    request_init(&request, true);
    plan_init(&plan);
    assert_int_equal(json_parse(&document, "", checkpoint->data, checkpoint->size, &request.error),
                     0);
    assert_int_equal(resume_read(&document, &plan, &request.error), 0);
    json_free(&document);
    if (is_hf) {
        for (size_t i = 0; i < trial->count; i++)
            plan.sources[i].weight = first->sources[i].weight;
        plan.stop = first->stop;
        plan.length = first->length == MIX_NO_LENGTH ? MIX_NO_LENGTH : first->length - from;
    }
    assert_int_equal(mix_create(&plan, trial->pointers, &mix, &request), 0);
    return mix;
}

static void check_resumes(struct trial *trial)
{
    struct mix *mix = trial->mix;
    struct request request;
    uint64_t from = 0;
    request_init(&request, true);
    for (int turn = 0; turn < 5; turn++) {
        uint64_t left = trial->length - from, step = turn == 4 ? left : below(trial, left + 1);
        bool is_hf = mix_plan(mix)->generator.kind == GENERATOR_PCG64 && below(trial, 2);
        struct buffer checkpoint = {0};
        assert_int_equal(checkpoint_write(mix, left + 1, &checkpoint, &request), -ENOENT);
        assert_int_equal(
            (is_hf ? checkpoint_write_hf : checkpoint_write)(mix, step, &checkpoint, &request), 0);
        if (mix != trial->mix)
            mix_free(mix);
        from += step;
        mix = resume(trial, &checkpoint, is_hf, from);
        buffer_free(&checkpoint);
        check_rank(trial, mix, from, 1 + below(trial, 2) * below(trial, 9));
    }
    mix_free(mix);
}

static void checkpoints_go_on_in_the_models_stream_on_any_ranks(void **state)
{
    (void)state;
    for_each_trial(check_resumes);
}

/* Without a length, a shard is needed from the cursor's up to the next that holds a sample. */
static void check_laziness(struct trial *trial)
{
    const struct mix_plan *plan = mix_plan(trial->mix);
    if (trial->length == 0 || plan->stop == STOP_ALL_EXHAUSTED || plan->stop == STOP_NEVER)
        return;
    uint64_t position = below(trial, trial->length), taken[MAX_SOURCES] = {0};
    assert_true(holds(mix_sequence(trial->mix), position, &trial->expected[position]));
    for (uint64_t i = 0; i <= position; i++)
        taken[trial->expected[i].source]++;
    for (size_t source = 0; source < trial->count; source++) {
        uint64_t start = 0;
        for (size_t i = 0; i < trial->splits[source].shard_count; i++) {
            const struct shard *shard = trial->splits[source].shards[i];
            if (shard_promised(shard) != COUNT_UNKNOWN || i < plan->sources[source].cursor.shard ||
                start > trial->starts[source] + taken[source])
                assert_null(shard_summary(shard));
            start += trial->lengths[source][i];
        }
    }
}

static void a_position_opens_no_shard_that_it_does_not_depend_on(void **state)
{
    (void)state;
    for_each_trial(check_laziness);
}

static int write_shards(void **state)
{
    (void)state;
    int result = mkdtemp(directory) ? 0 : -1;
    for (size_t i = 0; i < COUNT_OF(LENGTHS) && result == 0; i++) {
        struct buffer rows = {0};
        struct error error;
        char *path = shard_path(LENGTHS[i]);
        for (uint64_t row = 0; row < LENGTHS[i]; row++)
            buffer_append_text(&rows, "{}\n");
        result = file_replace(path, rows.data, rows.size, &error);
        buffer_free(&rows);
        free(path);
    }
    return result;
}

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static int remove_shards(void **state)
{
    (void)state;
    return nftw(directory, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(racing_readers_get_the_models_stream),
        cmocka_unit_test(checkpoints_go_on_in_the_models_stream_on_any_ranks),
        cmocka_unit_test(a_position_opens_no_shard_that_it_does_not_depend_on),
    };
    return cmocka_run_group_tests(tests, write_shards, remove_shards);
}
