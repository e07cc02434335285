#include "dataset/split.h"

#include <assert.h>

#include "base/limits.h"
#include "base/text.h"

void split_finish(struct split *split)
{
    numbering_init(&split->numbering, split->shards, split->shard_count, DAMAGE_KEEPS_ALL);
    split->has_lengths = split->numbering.counted == split->shard_count;
}

void split_free(struct split *split)
{
    for (size_t i = 0; i < split->shard_count; i++)
        shard_destroy(split->shards[i]);
    numbering_free(&split->numbering);
    free(split->shards);
    free(split->name);
    free(split->source);
    free(split->source_by_names);
    free(split->shard_dir);
    free(split->label_source);
}

int split_length(struct split *split, uint64_t *length, struct request *request)
{
    struct supply supply;
    TRY(numbering_finish(&split->numbering, &supply, request));
    *length = supply.samples;
    if (*length <= LIMIT_SAMPLES)
        return 0;
    return FAIL(&request->error, EIO, "%s: the split %s is past the limit of %s samples",
                shard_name(split->shards[numbering_find(&split->numbering, LIMIT_SAMPLES)]),
                split->name, text_of_count(LIMIT_SAMPLES).text);
}

uint64_t split_shard_start(const struct split *split, size_t position)
{
    assert(position <= split->numbering.counted);
    return split->numbering.starts[position];
}

unsigned split_index_threads(const struct split *split)
{
    return shards_at_once(split->shards, split->shard_count);
}

bool split_has_only_rows(const struct split *split)
{
    for (size_t i = 0; i < split->shard_count; i++)
        if (!shard_has_rows(split->shards[i]))
            return false;
    return true;
}

static int summarize_shard(void *split, size_t position, struct request *request)
{
    return shard_summarize(((struct split *)split)->shards[position], request);
}

int split_require_whole(struct split *split, struct request *request)
{
    TRY(threads_for_each(split->shard_count, split_index_threads(split), summarize_shard, split,
                         request));
    for (size_t i = 0; i < split->shard_count; i++) {
        const struct shard *shard = split->shards[i];
        if (split_shard_is_short(shard) && !shard_may_be_skipped(shard))
            return FAIL(&request->error, EIO,
                        "%s: it %s, so the classes and labels of %s would be incomplete; "
                        "%s, or mount with --skip-bad-shards",
                        shard_name(shard),
                        shard_summary(shard)->damaged ? "is damaged" : "lacks samples", split->name,
                        shard_summary(shard)->advice);
    }
    uint64_t length;
    return split_length(split, &length, request);
}

bool split_shard_is_short(const struct shard *shard)
{
    const struct shard_summary *summary = shard_summary(shard);
    uint64_t promised = shard_promised(shard);
    return summary->damaged || (promised != COUNT_UNKNOWN && summary->sample_count < promised);
}

uint32_t split_samples_served(const struct shard *shard)
{
    return (uint32_t)min_u64(shard_summary(shard)->sample_count, shard_promised(shard));
}

int split_shard_width(const struct split *split)
{
    return text_padded_width(max_u64(split->shard_count, 1) - 1, 4);
}
