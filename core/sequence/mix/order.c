#include "sequence/mix/order.h"

#include "sequence/permutation.h"

enum { LAYOUTS_KEPT = 4 * MIX_MAX_SOURCES, LAYOUT_BYTES_KEPT = 64 << 20 };

/* What a permutation is for. It is part of the key. */
enum purpose { FOR_SHARDS, FOR_PASS, FOR_WINDOW };

struct order {
    const struct mix_plan *plan;
    const struct source *sources;
    struct cache *layouts; /* of passes whose shards are shuffled: where each shard starts */
};

struct pass {
    const struct mix_plan *plan;
    const struct source *source;
    uint64_t number;
    uint64_t skipped; /* the first pass lacks the samples before the cursor */
    uint64_t length;
};

struct order *order_create(const struct mix_plan *plan, const struct source *sources)
{
    struct order *order = xmalloc(sizeof *order);
    *order = (struct order){plan, sources,
                            cache_create("passes", LAYOUTS_KEPT, LAYOUT_BYTES_KEPT, free)};
    return order;
}

void order_destroy(struct order *order)
{
    if (order)
        cache_destroy(order->layouts);
    free(order);
}

static uint64_t key_of(const struct pass *pass, enum purpose purpose, uint64_t run, uint64_t window)
{
    uint128 seed = pass->plan->seed;
    uint64_t words[] = {
        (uint64_t)seed, (uint64_t)(seed >> 64), pass->source->number, pass->number, purpose, run,
        window};
    return permutation_key(words, COUNT_OF(words));
}

/* Where sample `index` of a pass lies among its samples, as they are laid out shard after shard. */
static uint64_t place_in_layout(const struct pass *pass, uint64_t index, struct window_reach *reach)
{
    uint64_t lanes = pass->plan->lanes, shuffle = pass->plan->shuffle;
    uint64_t run = index % lanes, step = index / lanes;
    uint64_t shortest = pass->length / lanes, longer_runs = pass->length % lanes;
    uint64_t run_start = run * shortest + min_u64(run, longer_runs);
    if (shuffle == SHUFFLE_ALL)
        return permutation_at(key_of(pass, FOR_PASS, 0, 0), pass->length, run_start + step);
    if (shuffle == SHUFFLE_NONE)
        return run_start + step;
    uint64_t window = step / shuffle, window_start = window * shuffle;
    uint64_t window_length = min_u64(shuffle, shortest + (run < longer_runs) - window_start);
    uint64_t place =
        permutation_at(key_of(pass, FOR_WINDOW, run, window), window_length, step % shuffle);
    *reach = (struct window_reach){(uint32_t)min_u64(place, UINT32_MAX),
                                   (uint32_t)min_u64(window_length - 1 - place, UINT32_MAX)};
    return run_start + window_start + place;
}

/* The samples of a shard that are in the pass, by their numbers in the source. */
static struct range samples_of(const struct pass *pass, size_t shard)
{
    const struct numbering *all = &pass->source->again;
    return (struct range){max_u64(all->starts[shard], pass->skipped),
                          max_u64(all->starts[shard + 1], pass->skipped)};
}

struct laid_shard {
    uint64_t end; /* in the layout */
    size_t shard;
};

static int lay_out_shards(void *context, struct cache_item *item, struct request *request)
{
    (void)request;
    const struct pass *pass = context;
    size_t count = pass->source->again.shard_count;
    struct laid_shard *layout = xcalloc(count, sizeof *layout);
    uint64_t key = key_of(pass, FOR_SHARDS, 0, 0), end = 0;
    for (size_t slot = 0; slot < count; slot++) {
        size_t shard = permutation_at(key, count, slot);
        struct range samples = samples_of(pass, shard);
        layout[slot] = (struct laid_shard){end += samples.end - samples.start, shard};
    }
    *item = (struct cache_item){layout, count * sizeof *layout};
    return 0;
}

/* Turns a place in the layout into the number of that sample in the source. */
static int find_in_layout(struct order *order, struct pass *pass, uint64_t place, uint64_t *sample,
                          struct request *request)
{
    size_t count = pass->source->again.shard_count;
    if (!plan_has_windows(order->plan) || count == 1) {
        *sample = pass->skipped + place;
        return 0;
    }
    SCOPED_ITEM item = NULL;
    TRY(cache_get(order->layouts, (struct cache_key){pass->source->number, pass->number},
                  lay_out_shards, pass, &item, request));
    const struct laid_shard *layout = item->value;
    const struct laid_shard *laid = &layout[SEARCH(slot, count, layout[slot].end <= place)];
    *sample = samples_of(pass, laid->shard).end - (laid->end - place);
    return 0;
}

int order_locate(struct order *order, size_t source_number, uint64_t number,
                 struct source_place *place, struct request *request)
{
    const struct source *source = &order->sources[source_number];
    uint64_t total = source_total(source), first_length = source_first_pass(source);
    struct pass pass = {order->plan, source, 0, total - first_length, first_length};
    if (number >= first_length) {
        pass = (struct pass){order->plan, source, 1 + (number - first_length) / total, 0, total};
        number = (number - first_length) % total;
    }
    uint64_t sample;
    struct window_reach window = {0, 0};
    TRY(find_in_layout(order, &pass, place_in_layout(&pass, number, &window), &sample, request));
    *place = (struct source_place){source_cursor_at(source, sample), pass.number, window};
    return 0;
}
