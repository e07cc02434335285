#include "fuse/usage.h"

#include <string.h>
#include <time.h>

#include "base/name_map.h"
#include "store/location.h"

enum { PATIENCE_NANOSECONDS = 250 * 1000 * 1000, SECOND = 1000 * 1000 * 1000 };

struct measured {
    const struct shard *shard;
    atomic_uint_fast64_t bytes;
};

struct usage {
    struct workspace *workspace;
    pthread_mutex_t lock;
    pthread_cond_t finished;
    bool is_started, is_finished;
    struct measured *shards;
    size_t count, capacity;
};

static void usage_free(void *pointer)
{
    struct usage *usage = pointer;
    free(usage->shards);
    free(usage);
}

struct usage *usage_create(struct workspace *workspace)
{
    struct usage *usage = tree_own(workspace->tree, xmalloc(sizeof *usage), usage_free);
    *usage =
        (struct usage){workspace, PTHREAD_MUTEX_INITIALIZER, .finished = PTHREAD_COND_INITIALIZER};
    return usage;
}

/* A file may be in several splits and sources. */
static void list_shards(struct usage *usage)
{
    SCOPED(split_list_free) struct split_list splits = workspace_splits(usage->workspace);
    SCOPED(name_map_free) struct name_map seen = {0};
    for (size_t i = 0; i < splits.count; i++) {
        for (size_t k = 0; k < splits.items[i]->shard_count; k++) {
            const struct shard *shard = splits.items[i]->shards[k];
            bool added;
            name_map_add(&seen, 0, shard_location(shard), strlen(shard_location(shard)), &added);
            if (!added)
                continue;
            usage->shards =
                grow_array(usage->shards, usage->count, &usage->capacity, sizeof *usage->shards);
            usage->shards[usage->count++] = (struct measured){.shard = shard};
        }
    }
}

static int measure_shard(void *context, size_t number, struct request *request)
{
    struct usage *usage = context;
    const char *location = shard_location(usage->shards[number].shard);
    struct store_entry entry;
    if (!location_is_costly(location) &&
        store_probe(usage->workspace->shards->stores, location, &entry, request) == 0)
        usage->shards[number].bytes = entry.size;
    return 0;
}

static void measure(const void *job, struct request *request)
{
    struct usage *usage = *(struct usage *const *)job;
    threads_for_each(usage->count, 1, measure_shard, usage, request);
    LOCK_SCOPE(&usage->lock);
    usage->is_finished = true;
    pthread_cond_broadcast(&usage->finished);
}

static void start_measuring(struct usage *usage)
{
    LOCK_SCOPE(&usage->lock);
    if (usage->is_started)
        return;
    if (!usage->shards)
        list_shards(usage);
    usage->is_started =
        ahead_submit(usage->workspace->runtime->ahead, measure, &usage, sizeof(struct usage *));
    struct timespec end;
    clock_gettime(CLOCK_REALTIME, &end);
    end.tv_nsec += PATIENCE_NANOSECONDS;
    end = (struct timespec){end.tv_sec + end.tv_nsec / SECOND, end.tv_nsec % SECOND};
    while (usage->is_started && !usage->is_finished &&
           pthread_cond_timedwait(&usage->finished, &usage->lock, &end) == 0)
        continue;
}

uint64_t usage_bytes(struct usage *usage)
{
    start_measuring(usage);
    uint64_t total = 0;
    for (size_t i = 0; i < usage->count; i++) {
        const struct shard_summary *summary = shard_summary(usage->shards[i].shard);
        total += summary ? summary->size : usage->shards[i].bytes;
    }
    return total;
}
