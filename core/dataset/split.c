#include "dataset/split.h"

#include "base/limits.h"
#include "base/text.h"
#include "store/location.h"

/* Holds the lock only to append, so a slow shard holds up nobody who needs an earlier one. */
static int count_next_shard(struct split *split, struct request *request)
{
    size_t position = split->counted;
    uint64_t length;
    if (position == split->shard_count)
        return 0;
    int result = shard_length(split->shards[position], &length, request);
    if (result)
        return result;
    if (split->starts[position] + length > LIMIT_SAMPLES)
        return FAIL(&request->error, EIO, "%s: the split %s is past the limit of %s samples",
                    shard_name(split->shards[position]), split->name,
                    text_of_count(LIMIT_SAMPLES).text);
    pthread_mutex_lock(&split->lock);
    if (split->counted == position) {
        split->starts[position + 1] = split->starts[position] + length;
        split->counted = position + 1;
    }
    pthread_mutex_unlock(&split->lock);
    return 0;
}

int split_shard_start(struct split *split, size_t position, uint64_t *start,
                      struct request *request)
{
    while (split->counted < position) {
        int result = request_cancelled(request) ? -EINTR : count_next_shard(split, request);
        if (result)
            return result;
    }
    *start = split->starts[position];
    return 0;
}

/* The first counted shard that ends at or after `sample`. */
static size_t first_ending_from(const struct split *split, uint64_t sample)
{
    size_t low = 0, high = split->counted;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (split->starts[middle + 1] < sample)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int locate(struct sequence *sequence, uint64_t position, struct sample_ref *sample,
                  struct request *request)
{
    struct split *split = CONTAINER_OF(sequence, struct split, sequence);
    for (size_t counted; split->starts[counted = split->counted] <= position;) {
        if (counted == split->shard_count)
            return -ENOENT;
        int result = request_cancelled(request) ? -EINTR : count_next_shard(split, request);
        if (result)
            return result;
    }
    size_t shard = first_ending_from(split, position + 1);
    *sample = (struct sample_ref){split->shards[shard], position - split->starts[shard]};
    return 0;
}

static int count_shard(void *context, size_t position, struct request *request)
{
    uint64_t length;
    return shard_length(((struct split *)context)->shards[position], &length, request);
}

static int length(struct sequence *sequence, uint64_t *total, struct request *request)
{
    struct split *split = CONTAINER_OF(sequence, struct split, sequence);
    int result = 0;
    if (split->counted < split->shard_count && !split->has_lengths)
        result = threads_for_each(split->shard_count, split_index_threads(split), count_shard,
                                  split, request);
    return result ? result : split_shard_start(split, split->shard_count, total, request);
}

/* A damaged shard with no promised count is numbered by what is whole; the gap follows that. */
static bool has_gap(struct sequence *sequence, uint64_t first, uint64_t last)
{
    const struct split *split = CONTAINER_OF(sequence, struct split, sequence);
    if (split->has_lengths)
        return false;
    for (size_t i = first_ending_from(split, first); i < split->counted; i++) {
        if (split->starts[i + 1] > last)
            break;
        if (shard_promised(split->shards[i]) == COUNT_UNKNOWN &&
            shard_summary(split->shards[i])->damaged)
            return true;
    }
    return false;
}

void split_finish(struct split *split)
{
    static const struct sequence_ops ops = {locate, length, has_gap};
    split->sequence = (struct sequence){.ops = &ops, .shows_shard_times = true};
    split->starts = xcalloc(split->shard_count + 1, sizeof *split->starts);
    split->has_lengths = true;
    for (size_t i = 0; i < split->shard_count; i++)
        split->has_lengths &= shard_promised(split->shards[i]) != COUNT_UNKNOWN;
    pthread_mutex_init(&split->lock, NULL);
}

void split_free(struct split *split)
{
    for (size_t i = 0; i < split->shard_count; i++)
        shard_destroy(split->shards[i]);
    if (split->starts)
        pthread_mutex_destroy(&split->lock);
    free(split->shards);
    free(split->starts);
    free(split->name);
    free(split->source);
    free(split->shard_dir);
    free(split->label_source);
}

static int summarize_shard(void *context, size_t position, struct request *request)
{
    return shard_summarize(((struct split *)context)->shards[position], request);
}

unsigned split_index_threads(const struct split *split)
{
    return split->shard_count ? location_parallelism(shard_location(split->shards[0]))
                              : core_count();
}

bool split_shard_is_short(const struct shard *shard)
{
    return shard_summary(shard)->damaged ||
           (shard_promised(shard) != COUNT_UNKNOWN &&
            shard_summary(shard)->sample_count < shard_promised(shard));
}

int split_index_all(struct split *split, struct request *request)
{
    return threads_for_each(split->shard_count, split_index_threads(split), summarize_shard, split,
                            request);
}

int split_require_whole(struct split *split, struct request *request)
{
    int result = split_index_all(split, request);
    for (size_t i = 0; i < split->shard_count && result == 0; i++) {
        const struct shard *shard = split->shards[i];
        if (split_shard_is_short(shard) && !shard_may_be_skipped(shard))
            result =
                FAIL(&request->error, EIO,
                     "%s: it %s, so the classes and labels of %s would be incomplete; "
                     "restore it, or mount with --skip-bad-shards",
                     shard_name(shard),
                     shard_summary(shard)->damaged ? "is damaged" : "lacks samples", split->name);
    }
    uint64_t total;
    return result ? result : split_shard_start(split, split->shard_count, &total, request);
}

uint32_t split_samples_served(const struct shard *shard)
{
    return (uint32_t)min_u64(shard_summary(shard)->sample_count, shard_promised(shard));
}

int split_shard_width(const struct split *split)
{
    return text_padded_width(split->shard_count ? split->shard_count - 1 : 0, 4);
}
