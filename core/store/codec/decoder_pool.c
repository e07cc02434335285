#include "store/codec/decoder_pool.h"

enum { IDLE_DECODERS = 256, IDLE_BYTES = 512 << 20 };

struct decoder_pool {
    pthread_mutex_t lock;
    pthread_cond_t returned;
    TAILQ_HEAD(lease_list, decoder_lease) leases; /* least recently used first */
    size_t idle_count, idle_bytes;
};

struct decoder_pool *decoder_pool_create(void)
{
    struct decoder_pool *pool = xcalloc(1, sizeof *pool);
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->returned, NULL);
    TAILQ_INIT(&pool->leases);
    return pool;
}

void decoder_pool_destroy(struct decoder_pool *pool)
{
    pthread_mutex_destroy(&pool->lock);
    pthread_cond_destroy(&pool->returned);
    free(pool);
}

static struct decoder_lease *find_nearest(struct decoder_pool *pool, const struct store *owner,
                                          uint64_t point, uint64_t offset)
{
    struct decoder_lease *nearest = NULL, *lease;
    TAILQ_FOREACH(lease, &pool->leases, link)
    {
        if (lease->owner == owner && lease->range.start <= offset && lease->range.end >= point &&
            (!nearest || lease->range.end > nearest->range.end))
            nearest = lease;
    }
    return nearest;
}

static void leave_idle(struct decoder_pool *pool, const struct decoder_lease *lease)
{
    pool->idle_count--;
    pool->idle_bytes -= lease->memory;
}

int decoder_pool_take(struct decoder_pool *pool, const struct store *owner, uint64_t point,
                      struct range needed, struct decoder_lease **lease, struct request *request)
{
    int result = 0;
    pthread_mutex_lock(&pool->lock);
    struct decoder_lease *nearest = find_nearest(pool, owner, point, needed.start);
    if (nearest && nearest->is_busy) {
        result = threads_wait(&pool->returned, &pool->lock, request);
        nearest = NULL;
    } else if (nearest) {
        leave_idle(pool, nearest);
    } else {
        nearest = xmalloc(sizeof *nearest);
        *nearest = (struct decoder_lease){.owner = owner, .range.start = point};
        TAILQ_INSERT_TAIL(&pool->leases, nearest, link);
    }
    if (nearest) {
        nearest->is_busy = true;
        nearest->range.end = needed.end;
    }
    pthread_mutex_unlock(&pool->lock);
    *lease = nearest;
    return result;
}

/* Frees the idle decoders of `owner`, and the oldest while there are too many. Unlocks. */
static void trim_and_unlock(struct decoder_pool *pool, const struct store *owner)
{
    struct lease_list ended = TAILQ_HEAD_INITIALIZER(ended);
    struct decoder_lease *lease, *next;
    for (lease = TAILQ_FIRST(&pool->leases); lease; lease = next) {
        next = TAILQ_NEXT(lease, link);
        bool too_many = pool->idle_count > IDLE_DECODERS ||
                        (pool->idle_bytes > IDLE_BYTES && pool->idle_count > 1);
        if (lease->is_busy || !(too_many || lease->owner == owner))
            continue;
        leave_idle(pool, lease);
        TAILQ_REMOVE(&pool->leases, lease, link);
        TAILQ_INSERT_TAIL(&ended, lease, link);
    }
    pthread_mutex_unlock(&pool->lock);
    for (lease = TAILQ_FIRST(&ended); lease; lease = next) {
        next = TAILQ_NEXT(lease, link);
        decoder_free(lease->decoder);
        free(lease);
    }
}

void decoder_pool_return(struct decoder_pool *pool, struct decoder_lease *lease)
{
    const struct decoder *decoder = lease->decoder;
    pthread_mutex_lock(&pool->lock);
    TAILQ_REMOVE(&pool->leases, lease, link);
    if (decoder) {
        lease->is_busy = false;
        lease->range = (struct range){decoder->position, decoder->position};
        lease->memory = sizeof *decoder + decoder->codec->memory(decoder->state);
        pool->idle_count++;
        pool->idle_bytes += lease->memory;
        TAILQ_INSERT_TAIL(&pool->leases, lease, link);
    } else {
        free(lease);
    }
    pthread_cond_broadcast(&pool->returned);
    trim_and_unlock(pool, NULL);
}

void decoder_pool_forget(struct decoder_pool *pool, const struct store *owner)
{
    pthread_mutex_lock(&pool->lock);
    trim_and_unlock(pool, owner);
}
