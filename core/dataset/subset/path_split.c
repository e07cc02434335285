#include "dataset/subset/path_split.h"

#include <string.h>

#include "base/log.h"
#include "dataset/split_words.h"

/* Every mount pays for the warning, so it looks at only so many samples of a shard. */
enum { SAMPLES_SEEN = 256 };

const char *path_split_of(const char *key)
{
    while (*key) {
        char name[NAME_MAX + 1];
        size_t length = strcspn(key, "/");
        *(char *)mempcpy(name, key, min_u64(length, NAME_MAX)) = '\0';
        struct named_splits named = split_words_find(name, SPLIT_WORDS_ALL);
        if (named.split && !named.rival)
            return named.split;
        key += length + (key[length] == '/');
    }
    return NULL;
}

bool path_split_warn_if_several(struct shard *shard)
{
    struct request glance;
    request_init(&glance, false);
    SCOPED_SHARD open = {0};
    if (shard_has_rows(shard) || shard_open(shard, &open, &glance))
        return false;
    uint64_t count = open.index->sample_count, seen = min_u64(count, SAMPLES_SEEN);
    const char *first = NULL;
    for (uint64_t i = 0; i < seen && seen > 1; i++) {
        struct key_room room;
        uint32_t sample = (uint32_t)(i * (count - 1) / (seen - 1));
        const char *split = path_split_of(index_sample_key(open.index, sample, &room));
        if (split && first && split != first) {
            log_warning("%s: its paths name both %s and %s, but all its samples are in one split; "
                        "--split-by path parts them",
                        shard_name(shard), first, split);
            return true;
        }
        first = first ? first : split;
    }
    return false;
}
