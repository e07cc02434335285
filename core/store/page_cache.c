/*
 * A large read by itself has RWF_DONTCACHE. A small read is cached as usual, since its neighbours
 * share its pages.
 *
 * The kernel's readahead is turned off around large reads: nobody might come for its pages, and
 * RWF_DONTCACHE drops a whole folio at the first touch. Two things take its place. A reader of
 * whole samples gets each with one wait. Ahead of a run of reads, pieces of the file are probed,
 * and those that were not cached are fetched, and dropped once the reader has moved on.
 */
#include "store/page_cache.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/uio.h>

#ifndef RWF_DONTCACHE
#define RWF_DONTCACHE 0x80
#endif

enum {
    LARGE_READ = 16 << 10,
    HUGE_READ = 512 << 10,  /* only the mount's own readahead asks for so much */
    FETCH_STEP = 128 << 10, /* the kernel may ignore the rest of a larger wish */
    RECENT_READS = 8,
    RUNS = 16,
    RUN_SLACK = 256 << 10, /* for headers, and for threads that overtake each other */
    PIECE = 1 << 20,
    PIECES_AHEAD = 4,
    PIECES_IN_USE = 6,
    PROBE_BYTES = 32 << 10, /* more than indexing leaves around a header */
};

/* Reads that lie close together. */
struct run {
    uint64_t start, end, bytes_read;
    bool has_small_read, has_large_read;
    uint64_t next_probe; /* a piece */
    uint64_t last_used;
};

struct page_cache {
    int descriptor;
    uint64_t size;
    atomic_bool lacks_dontcache, lacks_readahead;

    pthread_mutex_t lock; /* for the rest */
    struct run runs[RUNS];
    uint64_t reads;                        /* which serves as a clock */
    uint64_t expects_large, expects_whole; /* until when: large reads, and whole samples */
    struct range fetched[RUNS];            /* after the latest misses, and without RWF_DONTCACHE */
    size_t fetched_count;
    bool *is_ours;                  /* for each piece: it was not cached when probed */
    uint64_t in_use[PIECES_IN_USE]; /* pieces of ours, oldest first */
    size_t in_use_count;
};

struct page_cache *page_cache_create(int descriptor, uint64_t size)
{
    struct page_cache *cache = xcalloc(1, sizeof *cache);
    cache->descriptor = descriptor;
    cache->size = size;
    cache->expects_large = RECENT_READS;
    pthread_mutex_init(&cache->lock, NULL);
    return cache;
}

void page_cache_destroy(struct page_cache *cache)
{
    pthread_mutex_destroy(&cache->lock);
    free(cache->is_ours);
    free(cache);
}

/* Pages that lie partly outside the range stay. */
static void drop(const struct page_cache *cache, struct range range)
{
    if (range.start < range.end)
        posix_fadvise(cache->descriptor, (off_t)range.start, (off_t)(range.end - range.start),
                      POSIX_FADV_DONTNEED);
}

/* Does not wait. */
static void fetch(const struct page_cache *cache, struct range range)
{
    for (uint64_t at = range.start; at < range.end; at += FETCH_STEP)
        posix_fadvise(cache->descriptor, (off_t)at, (off_t)min_u64(FETCH_STEP, range.end - at),
                      POSIX_FADV_WILLNEED);
}

static void set_readahead(struct page_cache *cache, bool is_on)
{
    if (cache->lacks_readahead == is_on &&
        atomic_exchange(&cache->lacks_readahead, !is_on) == is_on)
        posix_fadvise(cache->descriptor, 0, 0, is_on ? POSIX_FADV_NORMAL : POSIX_FADV_RANDOM);
}

void page_cache_expect_reuse(struct page_cache *cache)
{
    set_readahead(cache, true);
}

static ssize_t read_with(const struct page_cache *cache, void *bytes, size_t size, uint64_t offset,
                         int flags)
{
    return preadv2(cache->descriptor, &(struct iovec){bytes, size}, 1, (off_t)offset, flags);
}

static struct range range_of_piece(const struct page_cache *cache, uint64_t piece)
{
    return (struct range){piece * PIECE, min_u64((piece + 1) * PIECE, cache->size)};
}

/* mincore and cachestat would not say, of a file that belongs to another user. */
static bool has_cached_end(const struct page_cache *cache, struct range range)
{
    char bytes[PROBE_BYTES];
    size_t size = min_u64(sizeof bytes, range.end - range.start);
    return read_with(cache, bytes, size, range.start, RWF_NOWAIT) == (ssize_t)size ||
           read_with(cache, bytes, size, range.end - size, RWF_NOWAIT) == (ssize_t)size;
}

static void fetch_ahead(struct page_cache *cache, struct run *run)
{
    uint64_t next = divide_up(run->end, PIECE), count = divide_up(cache->size, PIECE);
    uint64_t ahead = min_u64(divide_up(run->bytes_read / 4, PIECE), PIECES_AHEAD);
    if (!cache->is_ours)
        cache->is_ours = xcalloc(count, sizeof *cache->is_ours);
    run->next_probe = max_u64(run->next_probe, next);
    for (; run->next_probe < min_u64(next + ahead, count); run->next_probe++) {
        struct range piece = range_of_piece(cache, run->next_probe);
        if (cache->is_ours[run->next_probe] || !has_cached_end(cache, piece)) {
            cache->is_ours[run->next_probe] = true;
            fetch(cache, piece);
        }
    }
}

static bool is_ours(const struct page_cache *cache, uint64_t offset)
{
    return cache->is_ours && cache->is_ours[offset / PIECE];
}

static void drop_oldest_piece(struct page_cache *cache)
{
    drop(cache, range_of_piece(cache, cache->in_use[0]));
    cache->is_ours[cache->in_use[0]] = false;
    cache->in_use_count--;
    for (size_t i = 0; i < cache->in_use_count; i++)
        cache->in_use[i] = cache->in_use[i + 1];
}

static void use_piece(struct page_cache *cache, uint64_t piece)
{
    for (size_t i = 0; i < cache->in_use_count; i++)
        if (cache->in_use[i] == piece)
            return;
    if (cache->in_use_count == PIECES_IN_USE)
        drop_oldest_piece(cache);
    cache->in_use[cache->in_use_count++] = piece;
}

static struct run *run_near(struct page_cache *cache, uint64_t offset)
{
    struct run *oldest = cache->runs;
    for (struct run *run = cache->runs; run < cache->runs + RUNS; run++) {
        if (run->last_used && offset + RUN_SLACK >= run->end && offset <= run->end + RUN_SLACK)
            return run;
        oldest = run->last_used < oldest->last_used ? run : oldest;
    }
    *oldest = (struct run){.start = offset, .end = offset};
    return oldest;
}

static bool is_most_of(uint64_t bytes, struct range range)
{
    return bytes >= (range.end - range.start) / 4 * 3;
}

/* A run that skips much, as one over labels does, leaves what it skips for other readers. */
static void follow_run(struct page_cache *cache, struct range read, struct range sample)
{
    uint64_t size = read.end - read.start;
    struct run *run = run_near(cache, read.start);
    run->last_used = ++cache->reads;
    run->end = max_u64(run->end, read.end);
    run->bytes_read += size;
    run->has_small_read |= size < LARGE_READ;
    run->has_large_read |= size >= LARGE_READ;
    if (run->has_small_read && run->has_large_read && is_most_of(run->bytes_read, sample))
        cache->expects_whole = cache->reads + RECENT_READS;
    if (size < HUGE_READ && run->bytes_read / 2 >= PIECE &&
        is_most_of(run->bytes_read, (struct range){run->start, run->end}))
        fetch_ahead(cache, run);
}

/* The part of a large read that was fetched for it, which is then no longer ours. */
static struct range take_fetched(struct page_cache *cache, struct range read)
{
    for (struct range *fetched = cache->fetched; fetched < cache->fetched + RUNS; fetched++) {
        struct range both = {max_u64(read.start, fetched->start), min_u64(read.end, fetched->end)};
        if (both.start < both.end && both.end - both.start >= LARGE_READ / 2) {
            if (is_most_of(both.end - both.start, *fetched))
                *fetched = (struct range){0};
            return both;
        }
    }
    return (struct range){0};
}

static void note_hit(struct page_cache *cache, struct range read, struct range sample)
{
    pthread_mutex_lock(&cache->lock);
    follow_run(cache, read, sample);
    if (is_ours(cache, read.start))
        use_piece(cache, read.start / PIECE);
    while (cache->in_use_count && read.end + LARGE_READ >= cache->size)
        drop_oldest_piece(cache);
    struct range fetched = take_fetched(cache, read);
    pthread_mutex_unlock(&cache->lock);
    drop(cache, fetched);
}

static void note_fetched(struct page_cache *cache, struct range range)
{
    pthread_mutex_lock(&cache->lock);
    cache->fetched[cache->fetched_count++ % RUNS] = range;
    pthread_mutex_unlock(&cache->lock);
}

enum method { READ_AS_USUAL, READ_UNCACHED, READ_WITH_SAMPLE };

static enum method choose_method(struct page_cache *cache, struct range read, struct range sample)
{
    bool is_large = read.end - read.start >= LARGE_READ;
    enum method method = is_large ? READ_UNCACHED : READ_AS_USUAL;
    pthread_mutex_lock(&cache->lock);
    if (is_large)
        cache->expects_large = cache->reads + RECENT_READS;
    if (cache->reads < cache->expects_whole && sample.end - sample.start <= HUGE_READ)
        method = READ_WITH_SAMPLE;
    if (is_ours(cache, read.start))
        method = READ_AS_USUAL;
    set_readahead(cache, cache->reads >= cache->expects_large);
    pthread_mutex_unlock(&cache->lock);
    return method;
}

ssize_t page_cache_read_once(struct page_cache *cache, void *bytes, size_t size, uint64_t offset,
                             struct range sample, bool may_block)
{
    struct range read = {offset, offset + size};
    enum method method = choose_method(cache, read, sample);
    int flags = may_block ? 0 : RWF_NOWAIT;
    if (method == READ_UNCACHED && !cache->lacks_dontcache)
        flags |= RWF_DONTCACHE;
    ssize_t got = read_with(cache, bytes, size, offset, flags);
    if (got < 0 && errno == EOPNOTSUPP && flags & RWF_DONTCACHE) {
        cache->lacks_dontcache = true;
        got = read_with(cache, bytes, size, offset, flags &= ~RWF_DONTCACHE);
    }
    if (got == (ssize_t)size) {
        /* The other fields then need no waiting thread. */
        if (method == READ_WITH_SAMPLE && may_block)
            read_with(cache, &(char){0}, 1, sample.end - 1, 0);
        note_hit(cache, read, sample);
    } else if (got >= 0 || errno == EAGAIN) {
        struct range missed = {offset + (got > 0 ? (uint64_t)got : 0), read.end};
        if (method == READ_WITH_SAMPLE) {
            missed = (struct range){got > 0 ? missed.start : sample.start, sample.end};
            fetch(cache, sample);
        }
        if (method != READ_AS_USUAL && !(flags & RWF_DONTCACHE))
            note_fetched(cache, missed);
    }
    return got;
}
