#include "sequence/mix/stream.h"

#include <math.h>

#include "base/limits.h"

static int check_weights(const struct mix *mix, struct error *error)
{
    const struct mix_plan *plan = &mix->plan;
    for (size_t i = 0; i < plan->source_count; i++) {
        if (plan->sources[i].weight < 0)
            return FAIL(error, EINVAL,
                        "source %zu (%s): its probability, %g, is negative; give 0 or more", i,
                        mix->sources[i].name, plan->sources[i].weight);
    }
    double total = plan_total_weight(plan);
    if (total == 0)
        return FAIL(error, EINVAL, "the probabilities are all 0; give some source more");
    if (!isfinite(total))
        return FAIL(error, EINVAL, "the probabilities are too large to add up; scale them down");
    return 0;
}

static int check_it_ends(const struct mix *mix, struct error *error)
{
    const struct mix_plan *plan = &mix->plan;
    if (plan->stop == STOP_NEVER && plan->length == MIX_NO_LENGTH)
        return FAIL(error, EUSAGE, "--stop never needs --length, to say where the stream ends");
    if (plan->stop != STOP_ALL_EXHAUSTED && plan->stop != STOP_WITHOUT_REPLACEMENT)
        return 0;
    for (size_t i = 0; i < plan->source_count; i++) {
        if (!picker_width(&mix->picker, i) && !plan->sources[i].exhausted)
            return FAIL(error, EINVAL,
                        "source %zu (%s): with a probability of %g it is never drawn, so %s would "
                        "never end; give it more, or choose another --stop",
                        i, mix->sources[i].name, plan->sources[i].weight,
                        plan_stop_name(plan->stop));
    }
    return 0;
}

static int init_sources(struct mix *mix, struct split *const *splits, struct error *error)
{
    for (size_t i = 0; i < mix->plan.source_count; i++) {
        source_free(&mix->sources[i]);
        TRY(source_init(&mix->sources[i], i, splits[i], mix->plan.sources[i].cursor, error));
        mix->sequence.has_only_rows &= split_has_only_rows(splits[i]);
    }
    return 0;
}

static int locate(struct sequence *sequence, uint64_t position, struct sample_ref *sample,
                  struct request *request)
{
    struct mix *mix = CONTAINER_OF(sequence, struct mix, sequence);
    struct draw draw;
    struct mix_cursor place;
    TRY(schedule_draw(mix->schedule, position, &draw, request));
    struct source *source = &mix->sources[draw.source];
    TRY(source_locate(source, draw.taken, &place, request));
    *sample = (struct sample_ref){source->split->shards[place.shard], place.example,
                                  (uint32_t)draw.source, (uint32_t)place.shard};
    return 0;
}

static int holds(struct sequence *sequence, uint64_t count, struct request *request)
{
    return schedule_holds(CONTAINER_OF(sequence, struct mix, sequence)->schedule, count, request);
}

static int length_of(struct sequence *sequence, uint64_t *length, struct request *request)
{
    return mix_length(CONTAINER_OF(sequence, struct mix, sequence), length, request);
}

void mix_restart(struct mix *mix)
{
    schedule_destroy(mix->schedule);
    mix->schedule = schedule_create(&mix->plan, &mix->picker, mix->sources);
}

/* Moves the plan past the positions that were read after its state was taken. */
static int catch_up(struct mix *mix, struct split *const *splits, struct request *request)
{
    struct mix_plan *plan = &mix->plan;
    uint64_t length = plan->length;
    plan->length = plan->replay;
    mix_restart(mix);
    SCOPED(mix_state_free) struct mix_state state = {0};
    int result = mix_state(mix, plan->replay, &state, request);
    if (result == -ENOENT)
        return FAIL(&request->error, EINVAL,
                    "the resume file stands past the end of the stream under %s; give the "
                    "sources, --probabilities and --stop of the run that saved it",
                    plan_stop_name(plan->stop));
    TRY(result);
    for (size_t i = 0; i < plan->source_count; i++) {
        plan->sources[i].cursor = state.sources[i].cursor;
        plan->sources[i].exhausted = state.sources[i].has_run_out;
    }
    plan->generator = state.generator;
    plan->length = length;
    plan->replay = 0;
    return init_sources(mix, splits, &request->error);
}

int mix_create(struct mix_plan *plan, struct split *const *splits, struct mix **created,
               struct request *request)
{
    static const struct sequence_ops ops = {.locate = locate, .holds = holds, .length = length_of};
    struct mix *mix = *created = xcalloc(1, sizeof *mix);
    mix->plan = *plan;
    plan_init(plan);
    mix->sources = xcalloc(mix->plan.source_count, sizeof *mix->sources);
    mix->sequence = (struct sequence){&ops, .has_only_rows = true};
    TRY(init_sources(mix, splits, &request->error));
    TRY(check_weights(mix, &request->error));
    picker_init(&mix->picker, &mix->plan);
    TRY(check_it_ends(mix, &request->error));
    if (mix->plan.replay)
        TRY(catch_up(mix, splits, request));
    mix_restart(mix);
    return 0;
}

void mix_free(struct mix *mix)
{
    if (!mix)
        return;
    schedule_destroy(mix->schedule);
    picker_free(&mix->picker);
    for (size_t i = 0; i < mix->plan.source_count; i++)
        source_free(&mix->sources[i]);
    free(mix->sources);
    plan_free(&mix->plan);
    free(mix);
}

const struct mix_plan *mix_plan(const struct mix *mix)
{
    return &mix->plan;
}

size_t mix_source_count(const struct mix *mix)
{
    return mix->plan.source_count;
}

struct split *mix_source_split(const struct mix *mix, size_t source)
{
    return mix->sources[source].split;
}

const char *mix_source_name(const struct mix *mix, size_t source)
{
    return mix->sources[source].name;
}

bool mix_has_hf_state(const struct mix *mix)
{
    return mix->plan.generator.kind == GENERATOR_PCG64;
}

bool mix_length_needs_scan(const struct mix *mix)
{
    for (size_t i = 0; i < mix->plan.source_count && mix->plan.stop != STOP_NEVER; i++) {
        const struct numbering *pass = &mix->sources[i].first;
        if (!mix->plan.sources[i].exhausted && pass->counted < pass->shard_count)
            return true;
    }
    return false;
}

struct sequence *mix_sequence(struct mix *mix)
{
    return &mix->sequence;
}

int mix_length(struct mix *mix, uint64_t *length, struct request *request)
{
    return schedule_length(mix->schedule, length, request);
}

int mix_state(struct mix *mix, uint64_t positions, struct mix_state *state, struct request *request)
{
    const struct mix_plan *plan = &mix->plan;
    SCOPED_FREE uint64_t *taken = xcalloc(plan->source_count, sizeof *taken);
    *state = (struct mix_state){.sources = xcalloc(plan->source_count, sizeof *state->sources)};
    state->length = plan->length == MIX_NO_LENGTH ? MIX_NO_LENGTH : plan->length - positions;
    TRY(schedule_state(mix->schedule, positions, taken, &state->generator, request));
    for (size_t i = 0; i < plan->source_count; i++) {
        TRY(source_state(&mix->sources[i], taken[i], &state->sources[i], request));
        state->sources[i].has_run_out |= plan->sources[i].exhausted;
    }
    return 0;
}

int mix_check_cursor(struct mix *mix, size_t source, struct request *request)
{
    struct supply supply;
    return source_supply(&mix->sources[source], 0, &supply, request);
}

int mix_source_progress(struct mix *mix, size_t source, struct mix_progress *progress,
                        struct request *request)
{
    struct supply supply;
    *progress = (struct mix_progress){.share = mix->plan.sources[source].weight /
                                               plan_total_weight(&mix->plan)};
    TRY(source_length(&mix->sources[source], &progress->length, request));
    TRY(source_supply(&mix->sources[source], progress->length, &supply, request));
    progress->done = progress->length - supply.samples;
    return 0;
}

static int find_exhausted_at_start(struct mix *mix, size_t *source, struct request *request)
{
    for (*source = 0; *source < mix->plan.source_count; ++*source) {
        struct supply supply = {0};
        if (!mix->plan.sources[*source].exhausted)
            TRY(source_supply(&mix->sources[*source], 0, &supply, request));
        if (supply.samples == 0)
            return 0;
    }
    return -ENOENT;
}

static void destroy_schedule(struct schedule **schedule)
{
    schedule_destroy(*schedule);
}

int mix_first_exhausted(struct mix *mix, size_t *source, uint64_t *positions,
                        struct request *request)
{
    struct mix_plan plan = mix->plan;
    plan.stop = STOP_FIRST_EXHAUSTED;
    plan.length = MIX_NO_LENGTH;
    SCOPED(destroy_schedule)
    struct schedule *schedule = schedule_create(&plan, &mix->picker, mix->sources);
    TRY(schedule_length(schedule, positions, request));
    if (*positions == LIMIT_SAMPLES)
        return -ENOENT;
    if (*positions == 0)
        return find_exhausted_at_start(mix, source, request);
    struct draw last;
    TRY(schedule_draw(schedule, *positions - 1, &last, request));
    *source = last.source;
    return 0;
}

int mix_counts(struct mix *mix, uint64_t positions, uint64_t *counts, struct request *request)
{
    struct generator generator;
    return schedule_state(mix->schedule, positions, counts, &generator, request);
}
