#include "sequence/mix/schedule.h"

#include "base/limits.h"
#include "sequence/mix/marks.h"

/* A slice is what is drawn between looks at the world: about a millisecond. */
enum { SLICE_DRAWS = 1 << 18, NEAR_POSITIONS = 1 << 15 };
enum { STRETCHES_KEPT = 256, STRETCH_BYTES_KEPT = 16 << 20, JUMPS_PER_STRETCH = 12 };

struct schedule {
    const struct mix_plan *plan;
    const struct picker *picker;
    struct source *sources;
    uint64_t limit;
    struct marks marks;
    struct cache *stretches; /* see draw_from_stretch() */

    _Atomic uint64_t settled;      /* this many positions are known to exist, and are marked */
    atomic_bool ended;             /* and there are no more */
    _Atomic uint64_t first_waste;  /* before this position, draw N fills position N */
    _Atomic uint64_t *wasted_from; /* by source: what it had given when its draws became waste */

    struct claims
        *turns; /* the fields below are for the thread that claims the unsettled positions */
    struct walk frontier;
    size_t due, due_end; /* the sources that must say whether they go on, before the next draw */
    size_t exhausted;
};

struct schedule *schedule_create(const struct mix_plan *plan, const struct picker *picker,
                                 struct source *sources)
{
    size_t count = plan->source_count;
    struct schedule *schedule = xcalloc(1, sizeof *schedule);
    schedule->plan = plan;
    schedule->picker = picker;
    schedule->sources = sources;
    schedule->limit = min_u64(plan->length, LIMIT_SAMPLES);
    schedule->first_waste = UINT64_MAX;
    schedule->wasted_from = xcalloc(count, sizeof *schedule->wasted_from);
    schedule->turns = claims_create(SIZE_MAX);

    schedule->frontier.generator = plan->generator;
    schedule->frontier.tallies = xcalloc(count, sizeof(struct tally));
    for (size_t i = 0; i < count; i++) {
        schedule->frontier.tallies[i] = (struct tally){.watch = NO_WATCH, .gives = 1};
        schedule->wasted_from[i] = NO_WATCH;
    }
    /* Under `never`, no position depends on where a source ends. */
    schedule->due_end = plan->stop == STOP_NEVER ? 0 : count;
    schedule->stretches = cache_create("stretches", STRETCHES_KEPT, STRETCH_BYTES_KEPT, free);
    marks_init(&schedule->marks, count, schedule->limit);
    marks_add(&schedule->marks, &schedule->frontier);
    return schedule;
}

void schedule_destroy(struct schedule *schedule)
{
    if (!schedule)
        return;
    cache_destroy(schedule->stretches);
    marks_free(&schedule->marks);
    claims_destroy(schedule->turns);
    free(schedule->frontier.tallies);
    free(schedule->wasted_from);
    free(schedule);
}

/* Moving the frontier */

/* Returns whether that ends the stream. */
static bool exhaust(struct schedule *schedule, size_t source)
{
    struct tally *tally = &schedule->frontier.tallies[source];
    tally->watch = NO_WATCH;
    if (schedule->plan->stop == STOP_WITHOUT_REPLACEMENT) {
        tally->gives = 0;
        schedule->wasted_from[source] = tally->taken;
        schedule->first_waste = min_u64(schedule->first_waste, schedule->frontier.position);
    }
    return ++schedule->exhausted == schedule->plan->source_count ||
           schedule->plan->stop == STOP_FIRST_EXHAUSTED;
}

enum step { STEP_GOES_ON, STEP_ENDED, STEP_NEEDS_COUNT };

/* Asks the sources that are due, without opening a shard. */
static enum step ask_due_sources(struct schedule *schedule)
{
    for (; schedule->due < schedule->due_end; schedule->due++) {
        size_t source = schedule->due;
        struct tally *tally = &schedule->frontier.tallies[source];
        struct supply supply = {0};
        struct request glance;
        request_init(&glance, false);
        if (!schedule->plan->sources[source].exhausted &&
            source_supply_or_fail(&schedule->sources[source], tally->taken, &supply, &glance))
            return STEP_NEEDS_COUNT;
        if (supply.samples > tally->taken)
            tally->watch = supply.samples;
        else if (exhaust(schedule, source))
            return STEP_ENDED;
    }
    return STEP_GOES_ON;
}

/* One slice of the way to the first mark at or after `wanted`. */
static enum step advance(struct schedule *schedule, uint64_t wanted)
{
    struct walk *walk = &schedule->frontier;
    uint64_t stride = schedule->marks.stride, last_draw = walk->draws + SLICE_DRAWS;
    uint64_t goal = min_u64(divide_up(wanted, stride) * stride, schedule->limit);
    enum step step = STEP_GOES_ON;
    while (walk->position < goal && walk->draws < last_draw &&
           (step = ask_due_sources(schedule)) == STEP_GOES_ON) {
        uint64_t next_mark = (walk->position / stride + 1) * stride;
        if (walk_run(walk, schedule->picker, min_u64(next_mark, goal), last_draw - walk->draws)) {
            schedule->due = walk->last;
            schedule->due_end = walk->last + 1;
        }
        if (walk->position == next_mark)
            marks_add(&schedule->marks, walk);
    }
    schedule->settled = walk->position;
    schedule->ended = step == STEP_ENDED;
    return step;
}

static bool is_decided(const struct schedule *schedule, uint64_t wanted)
{
    return schedule->settled >= wanted || schedule->ended;
}

static int count_at_cursor(void *context, size_t source, struct request *request)
{
    struct schedule *schedule = context;
    struct supply supply;
    if (schedule->plan->sources[source].exhausted)
        return 0;
    return source_supply_or_fail(&schedule->sources[source], 0, &supply, request);
}

/* Before the first draw every source is due, so their shards are opened side by side. */
static int count_further(struct schedule *schedule, struct draw due, struct request *request)
{
    struct supply supply;
    if (due.taken)
        return source_supply_or_fail(&schedule->sources[due.source], due.taken, &supply, request);
    return threads_for_each(schedule->plan->source_count, MIX_OPENING_THREADS, count_at_cursor,
                            schedule, request);
}

/* The claim is on all unsettled positions, so a thread stops waiting once its own is settled. */
static int take_turn(struct schedule *schedule, uint64_t wanted, struct request *request)
{
    struct claim claim;
    struct range unsettled = {min_u64(schedule->settled, wanted - 1), UINT64_MAX};
    TRY(claim_part(schedule->turns, &claim, (struct cache_key){0}, unsettled, wanted - 1, request));
    struct draw due = {.source = NO_SOURCE};
    if (!is_decided(schedule, wanted) && advance(schedule, wanted) == STEP_NEEDS_COUNT &&
        !is_decided(schedule, wanted))
        due = (struct draw){schedule->due, schedule->frontier.tallies[schedule->due].taken};
    claim_end(&claim, 0, request);
    return due.source == NO_SOURCE ? 0 : count_further(schedule, due, request);
}

/* Moves the frontier until `wanted` positions are settled; -ENOENT if the stream ends first. */
static int settle(struct schedule *schedule, uint64_t wanted, struct request *request)
{
    if (wanted > schedule->limit)
        return -ENOENT;
    for (bool is_first = true; !is_decided(schedule, wanted); is_first = false) {
        if (!request->may_block && (!is_first || wanted > schedule->settled + NEAR_POSITIONS))
            return -EWOULDBLOCK;
        int result = request_cancelled(request) ? -EINTR : take_turn(schedule, wanted, request);
        if (result)
            return result == -ENOENT ? -EIO : result;
    }
    return schedule->settled >= wanted ? 0 : -ENOENT;
}

int schedule_holds(struct schedule *schedule, uint64_t positions, struct request *request)
{
    if (schedule->plan->stop == STOP_NEVER)
        return positions <= schedule->limit ? 0 : -ENOENT;
    return settle(schedule, positions, request);
}

int schedule_length(struct schedule *schedule, uint64_t *length, struct request *request)
{
    int result = schedule_holds(schedule, schedule->limit, request);
    *length = result ? schedule->settled : schedule->limit;
    return result == -ENOENT ? 0 : result;
}

/* Behind the frontier */

static void waste_if_spent(struct tally *tally)
{
    if (tally->taken == tally->watch)
        *tally = (struct tally){.taken = tally->taken, .watch = NO_WATCH, .gives = 0};
}

static void walk_free(struct walk *walk)
{
    free(walk->tallies);
}

static struct walk walk_from_mark(const struct schedule *schedule, uint64_t mark)
{
    const struct marks *marks = &schedule->marks;
    struct walk walk = {.position = mark * marks->stride, .draws = marks_draws(marks, mark)};
    walk.generator = generator_skip(schedule->plan->generator, walk.draws);
    walk.tallies = xcalloc(marks->source_count, sizeof *walk.tallies);
    for (size_t i = 0; i < marks->source_count; i++) {
        walk.tallies[i] = (struct tally){marks_taken(marks, mark, i), schedule->wasted_from[i], 1};
        waste_if_spent(&walk.tallies[i]);
    }
    return walk;
}

/* `until` is settled. */
static int replay(const struct schedule *schedule, struct walk *walk, uint64_t until,
                  const struct request *request)
{
    while (walk->position < until) {
        if (walk_run(walk, schedule->picker, until, SLICE_DRAWS))
            waste_if_spent(&walk->tallies[walk->last]);
        else if (walk->position < until && !request->may_block)
            return -EWOULDBLOCK;
        else if (request_cancelled(request))
            return -EINTR;
    }
    return 0;
}

/* The settled positions from one mark up to the next. */
struct stretch {
    const struct schedule *schedule;
    uint64_t mark, count;
};

static int load_stretch(void *context, struct cache_item *item, struct request *request)
{
    const struct stretch *stretch = context;
    SCOPED(walk_free) struct walk walk = walk_from_mark(stretch->schedule, stretch->mark);
    SCOPED_FREE struct draw *draws = xcalloc(stretch->count, sizeof *draws);
    for (uint64_t i = 0; i < stretch->count; i++) {
        TRY(replay(stretch->schedule, &walk, walk.position + 1, request));
        draws[i] = (struct draw){walk.last, walk.tallies[walk.last].taken - 1};
    }
    *item = (struct cache_item){STEAL(draws), stretch->count * sizeof *draws};
    return 0;
}

/*
 * Once draws are wasted a position cannot be jumped to, and near the end it may take hundreds of
 * them. Readers mostly go in order, so a whole stretch is replayed once and kept.
 */
static int draw_from_stretch(const struct schedule *schedule, uint64_t position, struct draw *draw,
                             struct request *request)
{
    uint64_t stride = schedule->marks.stride, mark = position / stride;
    struct stretch stretch = {schedule, mark, min_u64(schedule->settled - mark * stride, stride)};
    SCOPED_ITEM item = NULL;
    TRY(cache_get(schedule->stretches, (struct cache_key){mark, stretch.count}, load_stretch,
                  &stretch, &item, request));
    *draw = ((const struct draw *)item->value)[position % stride];
    return 0;
}

/* With no wasted draws, jump to the position and count its source alone, to the nearer mark. */
static struct draw draw_by_jump(const struct schedule *schedule, uint64_t position)
{
    const struct marks *marks = &schedule->marks;
    const struct picker *picker = schedule->picker;
    struct generator here = generator_skip(schedule->plan->generator, position), next = here;
    size_t source = picker_pick(picker, generator_next(&next));

    uint64_t mark = position / marks->stride, since = position % marks->stride;
    uint64_t until = marks->stride - since;
    if (until < since && position + until <= schedule->settled &&
        position + until <= schedule->first_waste)
        return (struct draw){source, marks_taken(marks, mark + 1, source) -
                                         walk_count(here, picker, source, until)};
    struct generator at_mark = generator_skip(schedule->plan->generator, position - since);
    return (struct draw){source, marks_taken(marks, mark, source) +
                                     walk_count(at_mark, picker, source, since)};
}

/* A stretch costs as much as a dozen jumps, so it pays for a thread that keeps going up one. */
static bool goes_in_order(const struct schedule *schedule, uint64_t position)
{
    static _Thread_local uint64_t last, steps;
    if (position != last)
        steps = position - last <= schedule->marks.stride / JUMPS_PER_STRETCH ? steps + 1 : 0;
    last = position;
    return steps >= JUMPS_PER_STRETCH;
}

/* With one source that never ends, nothing need be drawn to know a position. */
static bool is_foregone(const struct schedule *schedule)
{
    return schedule->plan->source_count == 1 && schedule->plan->stop == STOP_NEVER;
}

int schedule_draw(struct schedule *schedule, uint64_t position, struct draw *draw,
                  struct request *request)
{
    if (position >= schedule->limit)
        return -ENOENT;
    if (!is_foregone(schedule))
        TRY(settle(schedule, position + 1, request));
    if (schedule->plan->source_count == 1) {
        *draw = (struct draw){0, position};
        return 0;
    }
    if (position >= schedule->first_waste || goes_in_order(schedule, position))
        return draw_from_stretch(schedule, position, draw, request);
    *draw = draw_by_jump(schedule, position);
    return 0;
}

int schedule_state(struct schedule *schedule, uint64_t positions, uint64_t *taken,
                   struct generator *generator, struct request *request)
{
    if (is_foregone(schedule)) {
        taken[0] = positions;
        *generator = generator_skip(schedule->plan->generator, positions);
        return schedule_holds(schedule, positions, request);
    }
    TRY(settle(schedule, positions, request));
    SCOPED(walk_free)
    struct walk walk = walk_from_mark(schedule, positions / schedule->marks.stride);
    TRY(replay(schedule, &walk, positions, request));
    for (size_t i = 0; i < schedule->plan->source_count; i++)
        taken[i] = walk.tallies[i].taken;
    *generator = generator_skip(schedule->plan->generator, walk.draws);
    return 0;
}
