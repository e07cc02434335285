/* Samples in a numbered order: a split, a mix, or one rank's share of a mix. */
#pragma once

#include "shard/shard.h"

struct sample_ref {
    struct shard *shard;
    uint64_t sample; /* the shard may turn out to lack it */
};

struct sequence;

struct sequence_ops {
    /* Which sample is number `position`; -ENOENT past the end. Opens as few shards as it can. */
    int (*locate)(struct sequence *sequence, uint64_t position, struct sample_ref *sample,
                  struct request *request);

    /* Apart from locate, because it can be costly. */
    int (*length)(struct sequence *sequence, uint64_t *length, struct request *request);

    /*
     * Optional. Whether damage took samples that have no number, and would have stood from `first`
     * up to and including `last`. Those positions have been located.
     */
    bool (*has_gap)(struct sequence *sequence, uint64_t first, uint64_t last);
};

struct sequence {
    const struct sequence_ops *ops;
    bool shows_shard_times; /* else its files have the time of the mount */
};

/* Opens the sample's shard; -EIO if the shard lacks that sample. */
int sample_open(struct sample_ref sample, struct open_shard *open, struct request *request);
