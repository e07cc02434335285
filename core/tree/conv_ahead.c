#include "tree/conv_ahead.h"

#include "base/threads.h"

enum { EXPECTED_SLOTS = 1024, MOST_AHEAD = 8 };

struct conv_ahead {
    struct runtime *runtime;
    unsigned depth, most_jobs;
    atomic_uint jobs;
    /* The files that readers would take next if they went in order. A lost one costs no byte. */
    atomic_uint_fast64_t expected[EXPECTED_SLOTS];
};

struct conv_ahead *conv_ahead_create(struct runtime *runtime)
{
    struct conv_ahead *ahead = xcalloc(1, sizeof *ahead);
    ahead->runtime = runtime;
    ahead->most_jobs = core_count();
    ahead->depth = (unsigned)min_u64(ahead->most_jobs, MOST_AHEAD);
    return ahead;
}

int conv_key_of(const struct conv_lens *lens, struct node image, struct result_key *key,
                struct request *request)
{
    struct member_ref member;
    int result = image.view->ops->member(image, &member, request);
    if (result == 0)
        *key = (struct result_key){member.shard, member.member, lens->layer, lens->kind};
    return result;
}

struct job {
    const struct conv_lens *lens;
    struct result_key key;
};

/* A failure is left for the reader to meet and log. */
static void compute(void *argument)
{
    struct job *job = argument;
    struct conv_ahead *ahead = job->lens->ahead;
    struct request request;
    struct cache_item *item;
    request_init(&request, true);
    request.cancelled = &ahead->runtime->stopping;
    if (!request_cancelled(&request) && !results_has(job->lens->results, &job->key) &&
        results_get(job->lens->results, &job->key, &item, &request) == 0)
        cache_release(item);
    ahead->jobs--;
    free(job);
}

static void submit(const struct conv_lens *lens, struct node image, struct request *request)
{
    struct result_key key;
    if (lens->ahead->jobs >= lens->ahead->most_jobs || conv_key_of(lens, image, &key, request) ||
        results_has(lens->results, &key))
        return;
    struct job *job = xmalloc(sizeof *job);
    *job = (struct job){lens, key};
    lens->ahead->jobs++;
    pool_submit(lens->ahead->runtime->ahead, compute, job);
}

static uint64_t mark_of(const struct conv_lens *lens, struct node image)
{
    return (node_inode(image) ^ (uint64_t)(uintptr_t)lens << 16) * 0x9e3779b97f4a7c15;
}

static atomic_uint_fast64_t *slot_of(const struct conv_lens *lens, uint64_t mark)
{
    return &lens->ahead->expected[(mark >> 40) % EXPECTED_SLOTS];
}

void conv_ahead_note_read(const struct conv_lens *lens, struct node image)
{
    struct request request;
    request_init(&request, false);
    uint64_t mark = mark_of(lens, image);
    bool in_order = atomic_compare_exchange_strong(slot_of(lens, mark), &mark, 0);
    for (unsigned step = 0; step < lens->ahead->depth; step++) {
        if (image.view->ops->next_image(image, &image, &request))
            return;
        if (step == 0)
            *slot_of(lens, mark_of(lens, image)) = mark_of(lens, image);
        if (!in_order)
            return;
        submit(lens, image, &request);
    }
}
