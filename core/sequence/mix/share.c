#include "sequence/mix/share.h"

#include "base/limits.h"

int share_has_position(const struct share *share, uint64_t position, struct request *request)
{
    if (position >= LIMIT_SAMPLES)
        return -ENOENT;
    /* A round counts only if the last rank has its sample too. */
    return mix_has_position(share->mix, (position + 1) * share->world - 1, request);
}

int share_locate(const struct share *share, uint64_t position, struct mix_origin *origin,
                 struct request *request)
{
    int result = share_has_position(share, position, request);
    return result ? result
                  : mix_locate(share->mix, position * share->world + share->rank, origin, request);
}

int share_length(const struct share *share, uint64_t *length, struct request *request)
{
    int result = mix_length(share->mix, length, request);
    *length /= share->world;
    return result;
}

static int locate(struct sequence *sequence, uint64_t position, struct sample_ref *sample,
                  struct request *request)
{
    struct mix_origin origin;
    int result =
        share_locate(CONTAINER_OF(sequence, struct share, sequence), position, &origin, request);
    if (result == 0)
        *sample = origin.sample;
    return result;
}

static int length(struct sequence *sequence, uint64_t *count, struct request *request)
{
    return share_length(CONTAINER_OF(sequence, struct share, sequence), count, request);
}

void share_init(struct share *share, struct mix *mix, uint64_t rank, uint64_t world)
{
    static const struct sequence_ops ops = {.locate = locate, .length = length};
    *share = (struct share){.sequence = {.ops = &ops}, .mix = mix, .rank = rank, .world = world};
}
