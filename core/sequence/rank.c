#include "sequence/rank.h"

#include <inttypes.h>
#include <string.h>

#include "base/limits.h"
#include "base/log.h"
#include "base/text.h"

/* A round counts only if the last rank has its sample too. */
static int holds(struct sequence *sequence, uint64_t count, struct request *request)
{
    const struct rank *rank = CONTAINER_OF(sequence, struct rank, sequence);
    if (count > LIMIT_SAMPLES)
        return -ENOENT;
    return rank->whole->ops->holds(rank->whole, count * rank->world, request);
}

static int locate(struct sequence *sequence, uint64_t position, struct sample_ref *sample,
                  struct request *request)
{
    const struct rank *rank = CONTAINER_OF(sequence, struct rank, sequence);
    TRY(holds(sequence, position + 1, request));
    return rank->whole->ops->locate(rank->whole, position * rank->world + rank->number, sample,
                                    request);
}

static int length(struct sequence *sequence, uint64_t *count, struct request *request)
{
    const struct rank *rank = CONTAINER_OF(sequence, struct rank, sequence);
    TRY(rank->whole->ops->length(rank->whole, count, request));
    *count /= rank->world;
    return 0;
}

static void count_served(struct sequence *sequence, const struct sample_ref *sample)
{
    sequence_count_served(CONTAINER_OF(sequence, struct rank, sequence)->whole, sample);
}

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
    while (b) {
        uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

struct rank rank_of(struct sequence *whole, uint64_t number, uint64_t world)
{
    static const struct sequence_ops ops = {locate, holds, length, NULL, count_served};
    struct rank rank = {*whole, whole, number, world};
    rank.sequence.ops = &ops;
    uint64_t groups = common_divisor(world, whole->ahead.lanes); /* of ranks that share lanes */
    rank.sequence.ahead.lanes /= groups;
    rank.sequence.ahead.stride *= world / groups;
    return rank;
}

bool rank_parse(const char *text, uint64_t *number, uint64_t *world)
{
    const char *rest = text_read_padded(text, 1, number);
    if (!rest || !text_starts_with(rest, "-of-"))
        return false;
    rest = text_read_padded(rest + strlen("-of-"), 1, world);
    return rest && !*rest && *number < *world && *world <= RANK_MAX_WORLD;
}

void rank_warn_if_wasteful(const struct sequence *whole, uint64_t world)
{
    if (!whole->lanes || whole->lanes % world == 0 || world > LIMIT_LANES)
        return;
    uint64_t fitting = world;
    while (fitting % whole->lanes && fitting <= LIMIT_LANES)
        fitting += world;
    if (fitting > LIMIT_LANES)
        fitting = world;
    log_warning("%" PRIu64 " ranks do not divide %u lane%s: the stream is the same, but each rank "
                "fetches more than its share of remote or compressed shards; a run that starts "
                "with --lanes %" PRIu64 " would fit",
                world, whole->lanes, text_plural(whole->lanes), fitting);
}
