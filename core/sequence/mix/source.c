#include "sequence/mix/source.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "store/location.h"

#define NOT_BROKEN SIZE_MAX

static int blame(const struct source *source, int result, struct error *error)
{
    if (is_fault(result))
        error_prefix(error, "source %zu (%s): ", source->number, source->name);
    return result;
}

static void lap_init(struct lap *lap, const struct split *split, size_t first_shard)
{
    lap->first_shard = first_shard;
    lap->shard_count = split->shard_count - first_shard;
    lap->starts = xcalloc(lap->shard_count + 1, sizeof *lap->starts);
    lap->broken_at = NOT_BROKEN;
    struct shard **shards = split->shards + first_shard;
    size_t counted = 0;
    for (; counted < lap->shard_count && shard_promised(shards[counted]) != COUNT_UNKNOWN;
         counted++)
        lap->starts[counted + 1] = lap->starts[counted] + shard_promised(shards[counted]);
    lap->counted = counted;
}

/* A damaged shard stands for the samples before the first that may lack a member. */
static int count_shard(struct shard *shard, uint64_t *length, bool *damaged,
                       struct request *request)
{
    int result = shard_length(shard, length, request);
    *damaged =
        result == 0 && shard_promised(shard) == COUNT_UNKNOWN && shard_summary(shard)->damaged;
    if (!*damaged)
        return result;
    struct open_shard open;
    result = shard_open(shard, &open, request);
    if (result)
        return result;
    uint32_t whole = 0;
    while (whole < open.index->sample_count && index_sample_is_whole(open.index, whole))
        whole++;
    shard_close(&open);
    *length = whole;
    return 0;
}

/* Threads that race here store the same values. */
static int lap_count_next(struct lap *lap, struct split *split, size_t counted,
                          struct request *request)
{
    if (request_cancelled(request))
        return -EINTR;
    struct shard *shard = split->shards[lap->first_shard + counted];
    uint64_t length = 0;
    bool damaged = false;
    int result = count_shard(shard, &length, &damaged, request);
    if (result)
        return result;
    if (damaged && !shard_may_be_skipped(shard))
        lap->broken_at = counted + 1;
    lap->starts[counted + 1] = lap->starts[counted] + length;
    atomic_compare_exchange_strong(&lap->counted, &counted, counted + 1);
    return 0;
}

/* Counts until the lap is known to hold sample `wanted`, or no more can be known. */
static int lap_reach(struct lap *lap, struct split *split, uint64_t wanted, struct supply *supply,
                     struct request *request)
{
    for (;;) {
        size_t counted = lap->counted;
        supply->samples = lap->starts[counted];
        supply->then = counted == lap->broken_at     ? SUPPLY_BROKEN
                       : counted == lap->shard_count ? SUPPLY_ENDS
                                                     : SUPPLY_GOES_ON;
        if (supply->samples > wanted || supply->then != SUPPLY_GOES_ON)
            return 0;
        int result = lap_count_next(lap, split, counted, request);
        if (result)
            return result;
    }
}

/* `sample` has been counted. */
static struct mix_cursor lap_find(const struct lap *lap, uint64_t sample)
{
    size_t low = 0, high = lap->counted;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (lap->starts[middle] <= sample)
            low = middle;
        else
            high = middle;
    }
    return (struct mix_cursor){.shard = lap->first_shard + low,
                               .example = sample - lap->starts[low]};
}

static int fail_broken(const struct source *source, const struct lap *lap, struct error *error)
{
    size_t position = lap->first_shard + lap->broken_at - 1;
    const struct shard *shard = source->split->shards[position];
    error_format(error,
                 "shard %zu, %s, is %s, and with no length for it in a manifest the stream cannot "
                 "go past it; restore it, or use --skip-bad-shards to go on without its lost "
                 "samples",
                 position, shard_name(shard),
                 shard_summary(shard)->missing ? "missing" : "damaged");
    return blame(source, -EIO, error);
}

static int fail_empty(const struct source *source, struct error *error)
{
    return blame(source, FAIL(error, EIO, "it holds no samples; take it out of the mix"), error);
}

static int fail_cursor(const struct source *source, const char *cause, struct error *error)
{
    const struct mix_cursor *cursor = &source->cursor;
    error_format(error,
                 "its cursor (shard_idx %" PRIu64 ", shard_example_idx %" PRIu64 ") is out of "
                 "range: %s; give the sources that the resume file was saved from, in the same "
                 "order",
                 cursor->shard, cursor->example, cause);
    return blame(source, -EIO, error);
}

/* `counted` is of the first lap, and reaches past the cursor if it can. */
static int check_cursor(const struct source *source, struct supply counted, struct error *error)
{
    const struct lap *lap = &source->first;
    const struct mix_cursor *cursor = &source->cursor;
    bool beyond_shard = lap->shard_count && cursor->example > lap->starts[1];
    bool beyond_end = cursor->example + cursor->ahead > counted.samples;
    if (counted.then == SUPPLY_ENDS && counted.samples == 0 && lap->first_shard == 0)
        return fail_empty(source, error);
    if (!beyond_shard && !beyond_end)
        return 0;
    if (counted.then == SUPPLY_BROKEN && (!beyond_shard || lap->broken_at == 1))
        return fail_broken(source, lap, error);

    char *cause =
        beyond_shard
            ? xformat("%s holds %s sample%s", shard_name(source->split->shards[cursor->shard]),
                      text_of_count(lap->starts[1]).text, text_plural(lap->starts[1]))
            : xformat("%s more were read from there, which is past the end",
                      text_of_count(cursor->ahead).text);
    int result = fail_cursor(source, cause, error);
    free(cause);
    return result;
}

int source_supply(struct source *source, uint64_t taken, struct supply *supply,
                  struct request *request)
{
    /* The cursor's own shard first: a cursor far out of range must not start a scan. */
    struct lap *lap = &source->first;
    int result = 0;
    if (lap->shard_count && lap->counted == 0)
        result = lap_count_next(lap, source->split, 0, request);
    uint64_t passed = source->cursor.example + source->cursor.ahead;
    bool in_shard = !lap->shard_count || source->cursor.example <= lap->starts[1];
    if (result == 0)
        result = lap_reach(lap, source->split, in_shard ? passed + taken : 0, supply, request);
    if (result)
        return blame(source, result, &request->error);
    result = check_cursor(source, *supply, &request->error);
    supply->samples -= passed;
    return result;
}

int source_supply_or_fail(struct source *source, uint64_t taken, struct supply *supply,
                          struct request *request)
{
    int result = source_supply(source, taken, supply, request);
    if (result == 0 && supply->samples <= taken && supply->then == SUPPLY_BROKEN)
        return fail_broken(source, &source->first, &request->error);
    return result;
}

/* Counts from the source's start, as far as sample `wanted` or else to the end. */
static int count_again(struct source *source, uint64_t wanted, uint64_t *samples,
                       struct request *request)
{
    struct supply supply;
    int result = lap_reach(&source->again, source->split, wanted, &supply, request);
    if (result)
        return blame(source, result, &request->error);
    if (supply.samples <= wanted && supply.then == SUPPLY_BROKEN)
        return fail_broken(source, &source->again, &request->error);
    *samples = supply.samples;
    return supply.samples ? 0 : fail_empty(source, &request->error);
}

int source_length(struct source *source, uint64_t *length, struct request *request)
{
    return count_again(source, UINT64_MAX, length, request);
}

int source_locate(struct source *source, uint64_t taken, struct mix_cursor *place,
                  struct request *request)
{
    struct supply supply;
    int result = source_supply_or_fail(source, taken, &supply, request);
    if (result)
        return result;
    if (taken < supply.samples) {
        *place = lap_find(&source->first, source->cursor.example + source->cursor.ahead + taken);
        return 0;
    }
    uint64_t repeated = taken - supply.samples, samples = 1;
    result = count_again(source, repeated, &samples, request);
    if (result == 0)
        *place = lap_find(&source->again, repeated % samples);
    return result;
}

/* After `repeated` samples from its start, which is at least one. */
static int state_when_repeating(struct source *source, uint64_t repeated,
                                struct source_state *state, struct request *request)
{
    struct supply supply;
    int result = lap_reach(&source->again, source->split, repeated, &supply, request);
    state->is_at_end =
        supply.then == SUPPLY_ENDS && supply.samples && repeated % supply.samples == 0;
    return blame(source, result, &request->error);
}

int source_state(struct source *source, uint64_t taken, struct source_state *state,
                 struct request *request)
{
    /* Damage right after the last sample taken does not stop a checkpoint. */
    struct supply supply;
    int result = source_supply(source, taken, &supply, request);
    if (result)
        return result;
    state->has_run_out = state->is_at_end = supply.then == SUPPLY_ENDS && taken >= supply.samples;
    state->cursor = source->cursor;
    if (taken) {
        result = source_locate(source, taken - 1, &state->cursor, request);
        state->cursor.example++;
    } else if (source->cursor.ahead) {
        state->cursor = lap_find(&source->first, source->cursor.example + source->cursor.ahead - 1);
        state->cursor.example++;
    }
    if (result == 0 && taken > supply.samples)
        result = state_when_repeating(source, taken - supply.samples, state, request);
    return result;
}

/* The next "::" that joins two locations, which one in an IPv6 address does not. */
static const char *find_joint(const char *text)
{
    const char *joint = strstr(text, "::");
    while (joint && !location_is_absolute(joint + 2))
        joint = strstr(joint + 1, "::");
    return joint;
}

char *source_public_name(const char *dataset, const char *split_name)
{
    const char *mark = split_name ? strrchr(dataset, '#') : NULL;
    if (!mark || strcmp(mark + 1, split_name) != 0)
        mark = dataset + strlen(dataset);
    char *locations = xstrndup(dataset, (size_t)(mark - dataset));
    struct buffer name = {0};
    for (const char *part = locations, *joint; part; part = joint ? joint + 2 : NULL) {
        joint = find_joint(part);
        char *location = xstrndup(part, joint ? (size_t)(joint - part) : strlen(part));
        char *shown = location_for_display(location);
        buffer_printf(&name, "%s%s", shown, joint ? "::" : mark);
        free(shown);
        free(location);
    }
    free(locations);
    return buffer_take(&name);
}

int source_init(struct source *source, size_t number, struct split *split, struct mix_cursor cursor,
                struct error *error)
{
    *source = (struct source){.number = number, .split = split, .cursor = cursor};
    source->name = source_public_name(split->source, split->name);
    if (cursor.shard > split->shard_count ||
        (cursor.shard == split->shard_count && cursor.example)) {
        char *cause = xformat("the source has %s shard%s", text_of_count(split->shard_count).text,
                              text_plural(split->shard_count));
        int result = fail_cursor(source, cause, error);
        free(cause);
        return result;
    }
    lap_init(&source->first, split, cursor.shard);
    lap_init(&source->again, split, 0);
    if (source->again.counted == split->shard_count && !source->again.starts[split->shard_count])
        return fail_empty(source, error);

    /* Whatever is wrong and shows without opening a shard. */
    struct request glance;
    struct supply supply;
    request_init(&glance, false);
    int result = source_supply(source, 0, &supply, &glance);
    return is_fault(result) ? FAIL(error, EINVAL, "%s", glance.error.text) : 0;
}

void source_free(struct source *source)
{
    free(source->name);
    free(source->first.starts);
    free(source->again.starts);
}

bool source_has_rows(const struct source *source)
{
    for (size_t i = 0; i < source->split->shard_count; i++) {
        if (!shard_has_rows(source->split->shards[i]))
            return false;
    }
    return true;
}

bool source_is_counted(const struct source *source)
{
    return source->first.counted == source->first.shard_count;
}
