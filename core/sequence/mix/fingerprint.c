#include "sequence/mix/fingerprint.h"

#include <string.h>
#include <xxhash.h>

#include "store/location.h"

uint64_t fingerprint_names(const struct split *split)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < split->shard_count; i++) {
        SCOPED_FREE char *name = location_file_name(shard_location(split->shards[i]));
        hash = XXH3_64bits_withSeed(name, strlen(name), hash);
    }
    return hash;
}

bool fingerprint_cuts_at_last_dot(const struct split *split)
{
    for (size_t i = 0; i < split->shard_count; i++)
        if (shard_cuts_at_last_dot(split->shards[i]))
            return true;
    return false;
}

int fingerprint_check_keys(const struct saved_fingerprint *saved, const struct split *split,
                           struct error *error)
{
    if (saved->cuts_at_last_dot == fingerprint_cuts_at_last_dot(split))
        return 0;
    return FAIL(error, EINVAL,
                "its keys were cut at another dot when the checkpoint was saved, so samples would "
                "be skipped or repeated; %s --key last-dot, or start a new run",
                saved->cuts_at_last_dot ? "give" : "leave out");
}

uint64_t fingerprint_lengths(const struct numbering *numbering)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < numbering->shard_count; i++) {
        uint64_t length = numbering->starts[i + 1] - numbering->starts[i];
        hash = XXH3_64bits_withSeed(&length, sizeof length, hash);
        if (numbering->subset)
            hash = picks_hash(numbering_picks(numbering, i), hash);
    }
    return hash;
}

int fingerprint_check_names(const struct saved_fingerprint *saved, const struct split *split,
                            struct error *error)
{
    if (!saved->has_names || saved->names == fingerprint_names(split))
        return 0;
    return FAIL(error, EINVAL,
                "its shards have other file names, or another order, than when the checkpoint was "
                "saved, " FINGERPRINT_ADVICE ". If they were only renamed, remove this source's "
                "\"names\" from the checkpoint");
}

int fingerprint_check_lengths(const struct saved_fingerprint *saved,
                              const struct numbering *numbering, struct error *error)
{
    if (!saved->has_lengths || saved->lengths == fingerprint_lengths(numbering))
        return 0;
    return FAIL(error, EINVAL, "%s than when the checkpoint was saved, " FINGERPRINT_ADVICE,
                numbering->subset ? "the subset keeps other samples of it"
                                  : "its shards have other lengths");
}
