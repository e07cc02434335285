#include "store/http/readahead.h"

#include "store/blocks/cache.h"

enum {
    STEPS_TO_TRUST = 3,
    GROWTH = 4, /* the window is this many times what the reader has read in order */
    PIECES_PER_WINDOW = 8,
    SMALLEST_PIECE = 256 << 10,
    LARGEST_WINDOW = 32 << 20,
    ACTIVE_SECONDS = 30,
};

static bool is_trusted(const struct readahead_stream *stream, double now)
{
    return stream->steps >= STEPS_TO_TRUST && now - stream->used < ACTIVE_SECONDS;
}

/* Once bytes are on their way, skips among them cost nothing, and loader workers do skip. */
static bool continues(const struct readahead_stream *stream, uint64_t start)
{
    return start >= stream->start && start <= max_u64(stream->end, stream->fetched);
}

static bool lags_behind(const struct readahead_stream *stream, uint64_t start)
{
    return stream->credit && stream->fetched && start < stream->start &&
           stream->start - start < LARGEST_WINDOW;
}

/* Random reads must not push out the streams that matter. */
static bool is_better_victim(const struct readahead_stream *stream,
                             const struct readahead_stream *victim, double now)
{
    if (is_trusted(stream, now) != is_trusted(victim, now))
        return is_trusted(victim, now);
    return stream->used < victim->used;
}

static struct readahead_plan plan_for(struct readahead_stream *stream, uint64_t share)
{
    uint64_t window = min_u64(GROWTH * stream->credit, LARGEST_WINDOW);
    window = min_u64(window, share);
    uint64_t piece = max_u64(block_floor(window / PIECES_PER_WINDOW), SMALLEST_PIECE);
    uint64_t start = max_u64(stream->end, stream->fetched), limit = stream->end + window;
    uint64_t pieces = limit > start ? (limit - start) / piece : 0;
    if (pieces)
        stream->fetched = start + pieces * piece;
    return (struct readahead_plan){{start, start + pieces * piece}, piece};
}

/* A reader that skips more than it reads soon has no window left. */
static void step(struct readahead_stream *stream, uint64_t start, uint64_t end, double now)
{
    uint64_t skipped = start > stream->end ? start - stream->end : 0;
    stream->credit += end - stream->end - skipped;
    stream->credit -= min_u64(skipped, stream->credit);
    stream->steps = stream->credit ? stream->steps + 1 : 0;
    stream->start = start;
    stream->end = end;
    stream->used = now;
}

struct readahead_plan readahead_note(struct readahead *readahead, const void *object,
                                     struct range near, uint64_t budget)
{
    uint64_t start = block_floor(near.start), end = block_ceiling(near.end), trusted = 0;
    LOCK_SCOPE(&readahead->lock);
    double now = clock_seconds();
    struct readahead_stream *found = NULL, *leader = NULL, *victim = readahead->streams;
    for (size_t i = 0; i < READAHEAD_STREAMS; i++) {
        struct readahead_stream *stream = &readahead->streams[i];
        trusted += is_trusted(stream, now);
        if (stream->object == object && continues(stream, start))
            found = found && found->steps >= stream->steps ? found : stream;
        else if (stream->object == object && lags_behind(stream, start))
            leader = stream;
        else if (is_better_victim(stream, victim, now))
            victim = stream;
    }
    if (leader && leader->last_late != start) {
        leader->last_late = start;
        leader->credit += end - start;
    }
    if (!found)
        *victim = (struct readahead_stream){
            .object = object, .start = start, .end = end, .credit = end - start, .used = now};
    if (!found || end <= found->end)
        return (struct readahead_plan){0};
    step(found, start, end, now);
    if (found->steps < STEPS_TO_TRUST)
        return (struct readahead_plan){0};
    return plan_for(found, budget / max_u64(trusted, 1));
}
