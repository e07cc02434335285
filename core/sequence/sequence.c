#include "sequence/sequence.h"

int sample_open(struct sample_ref sample, struct open_shard *open, struct request *request)
{
    return sample_open_for(sample, true, open, request);
}

int sample_open_for(struct sample_ref sample, bool wants_cells, struct open_shard *open,
                    struct request *request)
{
    int result = (wants_cells ? shard_open : shard_open_json)(sample.shard, open, request);
    if (result || sample.sample < open->index->sample_count)
        return result;
    /* The same text for every sample, so that the shard is one problem in the log. */
    const char *damage = index_damage(open->index);
    error_format(&request->error, "%s: it lacks the samples from number %u on: %s",
                 shard_name(sample.shard), open->index->sample_count,
                 damage ? damage : "the manifest promises more than it has");
    shard_close(open);
    return -EIO;
}
