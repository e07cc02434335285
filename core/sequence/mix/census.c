#include "sequence/mix/census.h"

#include <string.h>

#include "base/limits.h"
#include "sequence/mix/walk.h"

/* A slice is what is drawn between looks at the world: about a millisecond. */
enum { SLICE_DRAWS = 1 << 18 };

enum turn { FINDING_END, COUNTING };

struct census {
    const struct mix_plan *plan;
    const struct picker *picker;
    const struct source *sources;
    uint64_t limit;
    struct claims *turns;

    _Atomic uint64_t settled; /* this many positions are known to exist */
    atomic_bool ended;        /* and there are no more */

    /* For the thread whose turn is FINDING_END. */
    int64_t *left;   /* of the first pass, by source and then lane; below 0 in later passes */
    size_t unended;  /* how many of those are above 0 */
    size_t ended_by; /* the source that ended the stream under first_exhausted, or NO_SOURCE */

    /* For the thread whose turn is COUNTING. */
    uint64_t *counts; /* of the draws before `counted`, by source and then lane */
    uint64_t counted;
};

static size_t cell_count(const struct mix_plan *plan)
{
    return plan->source_count * plan->lanes;
}

static void note_what_is_left(struct census *census, size_t number, const struct source *source)
{
    const struct mix_plan *plan = census->plan;
    bool has_run_out = plan->sources[number].exhausted || source_first_pass(source) == 0;
    for (uint64_t lane = 0; lane < plan->lanes; lane++) {
        int64_t left =
            plan->sources[number].exhausted ? 0 : source_left_in_lane(source, plan, lane);
        census->left[number * plan->lanes + lane] = left;
        census->unended += left > 0;
        has_run_out |= left < 0;
    }
    if (has_run_out && plan->stop == STOP_FIRST_EXHAUSTED && census->ended_by == NO_SOURCE)
        census->ended_by = number;
}

struct census *census_create(const struct mix_plan *plan, const struct picker *picker,
                             const struct source *sources)
{
    struct census *census = xmalloc(sizeof *census);
    *census = (struct census){.plan = plan,
                              .picker = picker,
                              .sources = sources,
                              .limit = min_u64(plan->length, LIMIT_SAMPLES),
                              .turns = claims_create(SIZE_MAX),
                              .ended_by = NO_SOURCE,
                              .counts = xcalloc(cell_count(plan), sizeof *census->counts)};
    if (plan->stop == STOP_NEVER) {
        census->settled = census->limit;
        return census;
    }
    census->left = xcalloc(cell_count(plan), sizeof *census->left);
    for (size_t i = 0; i < plan->source_count; i++)
        note_what_is_left(census, i, &sources[i]);
    census->ended =
        plan->stop == STOP_FIRST_EXHAUSTED ? census->ended_by != NO_SOURCE : census->unended == 0;
    return census;
}

void census_destroy(struct census *census)
{
    if (!census)
        return;
    claims_destroy(census->turns);
    free(census->left);
    free(census->counts);
    free(census);
}

/* Goes through the draws in the order of their positions. */
struct sweep {
    const struct picker *picker;
    struct generator generator;
    uint64_t lane, lanes;
};

static struct sweep sweep_from(const struct census *census, uint64_t position)
{
    const struct mix_plan *plan = census->plan;
    return (struct sweep){census->picker, generator_skip(plan->generator, position),
                          plan_lane(plan, position), plan->lanes};
}

/* The cell of the next draw's source and lane. */
static inline size_t sweep_next(struct sweep *sweep)
{
    size_t cell =
        picker_pick(sweep->picker, generator_next(&sweep->generator)) * sweep->lanes + sweep->lane;
    if (++sweep->lane == sweep->lanes)
        sweep->lane = 0;
    return cell;
}

static void settle_slice(struct census *census)
{
    uint64_t position = census->settled, end = min_u64(position + SLICE_DRAWS, census->limit);
    struct sweep sweep = sweep_from(census, position);
    bool needs_all = census->plan->stop == STOP_ALL_EXHAUSTED, ended = false;
    while (position < end && !ended) {
        size_t cell = sweep_next(&sweep);
        if (!needs_all && census->left[cell] == 0) {
            census->ended_by = cell / sweep.lanes;
            ended = true;
        } else {
            position++;
            ended = --census->left[cell] == 0 && needs_all && --census->unended == 0;
        }
    }
    census->settled = position;
    census->ended = ended;
}

static bool is_decided(const struct census *census, uint64_t positions)
{
    return census->ended || census->settled >= positions;
}

int census_holds(struct census *census, uint64_t positions, struct request *request)
{
    if (positions > census->limit)
        return -ENOENT;
    while (!is_decided(census, positions)) {
        if (!request->may_block)
            return -EWOULDBLOCK;
        if (request_cancelled(request))
            return -EINTR;
        /* The claim is on all unsettled positions, so a thread stops waiting once its own is
         * settled. */
        struct claim claim;
        struct range unsettled = {min_u64(census->settled, positions - 1), UINT64_MAX};
        TRY(claim_part(census->turns, &claim, (struct cache_key){FINDING_END, 0}, unsettled,
                       positions - 1, request));
        if (!is_decided(census, positions))
            settle_slice(census);
        claim_end(&claim, 0, request);
    }
    return census->settled >= positions ? 0 : -ENOENT;
}

int census_length(struct census *census, uint64_t *length, struct request *request)
{
    int result = census_holds(census, census->limit, request);
    *length = census->settled;
    return result == -ENOENT ? 0 : result;
}

bool census_exhaustion(const struct census *census, struct exhaustion *exhaustion)
{
    if (!census->ended || census->ended_by == NO_SOURCE)
        return false;
    *exhaustion = (struct exhaustion){.source = census->ended_by};
    const int64_t *left = census->left + census->ended_by * census->plan->lanes;
    for (uint64_t lane = 0; lane < census->plan->lanes; lane++) {
        int64_t at_start =
            source_left_in_lane(&census->sources[census->ended_by], census->plan, lane);
        exhaustion->available += at_start > 0 ? (uint64_t)at_start : 0;
        exhaustion->unread += left[lane] > 0 ? (uint64_t)left[lane] : 0;
    }
    return true;
}

/* Counts a slice of the draws between `counted` and `positions`, or takes them back. */
static void count_slice(struct census *census, uint64_t positions)
{
    bool goes_back = positions < census->counted;
    uint64_t distance = goes_back ? census->counted - positions : positions - census->counted;
    if (distance > positions) {
        memset(census->counts, 0, cell_count(census->plan) * sizeof *census->counts);
        census->counted = 0;
        return;
    }
    uint64_t draws = min_u64(distance, SLICE_DRAWS), change = goes_back ? UINT64_MAX : 1;
    struct sweep sweep = sweep_from(census, census->counted - (goes_back ? draws : 0));
    uint64_t *restrict counts = census->counts;
    for (uint64_t i = 0; i < draws; i++)
        counts[sweep_next(&sweep)] += change;
    census->counted += draws * change;
}

int census_counts(struct census *census, uint64_t positions, uint64_t *counts,
                  struct request *request)
{
    const struct mix_plan *plan = census->plan;
    if (plan->source_count == 1) {
        for (uint64_t first = 0; first < plan->lanes; first++)
            counts[plan_lane(plan, first)] = share_of_lane(positions, first, plan->lanes);
        return 0;
    }
    struct claim claim;
    TRY(claim_whole(census->turns, &claim, (struct cache_key){COUNTING, 0}, request));
    while (census->counted != positions && !request_cancelled(request))
        count_slice(census, positions);
    memcpy(counts, census->counts, cell_count(plan) * sizeof *counts);
    return claim_end(&claim, census->counted == positions ? 0 : -EINTR, request);
}
