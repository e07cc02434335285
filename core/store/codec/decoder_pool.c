#include "store/codec/decoder_pool.h"

#include <assert.h>

struct decoder_pool {
    pthread_mutex_t lock;
    TAILQ_HEAD(, decoder) idle; /* the one that has waited longest comes first */
    size_t count, max_count, bytes, max_bytes;
};

struct decoder_pool *decoder_pool_create(size_t max_count, size_t max_bytes)
{
    struct decoder_pool *pool = xmalloc(sizeof *pool);
    *pool = (struct decoder_pool){PTHREAD_MUTEX_INITIALIZER, .max_count = max_count,
                                  .max_bytes = max_bytes};
    TAILQ_INIT(&pool->idle);
    return pool;
}

void decoder_pool_destroy(struct decoder_pool *pool)
{
    assert(pool->count == 0 && pool->bytes == 0); /* each store forgot its own when it closed */
    free(pool);
}

static size_t memory_of(const struct decoder *decoder)
{
    return sizeof *decoder + decoder->codec->memory(decoder->state);
}

static struct decoder *take_out(struct decoder_pool *pool, struct decoder *decoder)
{
    TAILQ_REMOVE(&pool->idle, decoder, link);
    pool->count--;
    pool->bytes -= memory_of(decoder);
    return decoder;
}

struct decoder *decoder_pool_take(struct decoder_pool *pool, const struct seek_table *table,
                                  uint64_t first, uint64_t last)
{
    LOCK_SCOPE(&pool->lock);
    struct decoder *furthest = NULL;
    for (struct decoder *each = TAILQ_FIRST(&pool->idle); each; each = TAILQ_NEXT(each, link)) {
        if (each->table == table && each->position >= first && each->position <= last) {
            furthest = each;
            first = each->position;
        }
    }
    return furthest ? take_out(pool, furthest) : NULL;
}

static struct decoder *take_surplus(struct decoder_pool *pool)
{
    LOCK_SCOPE(&pool->lock);
    if (pool->count > pool->max_count || (pool->bytes > pool->max_bytes && pool->count > 1))
        return take_out(pool, TAILQ_FIRST(&pool->idle));
    return NULL;
}

void decoder_pool_keep(struct decoder_pool *pool, struct decoder *decoder)
{
    pthread_mutex_lock(&pool->lock);
    TAILQ_INSERT_TAIL(&pool->idle, decoder, link);
    pool->count++;
    pool->bytes += memory_of(decoder);
    pthread_mutex_unlock(&pool->lock);
    while ((decoder = take_surplus(pool)))
        decoder_free(decoder);
}

void decoder_pool_forget(struct decoder_pool *pool, const struct seek_table *table)
{
    for (struct decoder *decoder; (decoder = decoder_pool_take(pool, table, 0, UINT64_MAX));)
        decoder_free(decoder);
}
