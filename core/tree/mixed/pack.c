#include "tree/mixed/pack.h"

#include <inttypes.h>

#include "base/limits.h"
#include "base/threads.h"
#include "tree/by_index.h"
#include "tree/mixed/tar_header.h"

/* A member, with its header and padding or its line end. */
struct piece {
    uint64_t start, size;
    struct shard *shard;
    uint32_t member;
    uint32_t slot; /* its sample's number in the batch */
};

struct layout {
    bool is_tar;
    struct piece *pieces;
    size_t count, capacity;
    uint64_t end; /* of the last piece */
};

void mixed_pack_free_layout(void *layout)
{
    free(((struct layout *)layout)->pieces);
    free(layout);
}

static int add_sample(void *context, const struct batch_sample *sample, struct request *request)
{
    struct layout *layout = context;
    const struct index *index = sample->open.index;
    struct member_range members =
        index_sample_members(index, (uint32_t)sample->origin.sample.sample);
    if (layout->count + members.count > LIMIT_MEMBERS)
        return FAIL(&request->error, EIO,
                    "%s: the tar that holds position %" PRIu64 " would have over %d members; read "
                    "by-index instead",
                    shard_name(sample->open.shard), sample->position, LIMIT_MEMBERS);
    for (uint32_t member = members.first; member < members.first + members.count; member++) {
        struct piece piece = {.start = layout->end,
                              .shard = sample->open.shard,
                              .member = member,
                              .slot = sample->position % SAMPLES_PER_DIRECTORY};
        struct shard_member resolved;
        TRY(shard_resolve(&sample->open, member, &resolved, request));
        piece.size = resolved.size;
        layout->end += piece.size;
        layout->end += layout->is_tar ? mixed_header_size(index_member_field(index, member)) +
                                            mixed_header_padding(piece.size)
                                      : 1;
        layout->pieces = grow_array(layout->pieces, layout->count, &layout->capacity, sizeof piece);
        layout->pieces[layout->count++] = piece;
    }
    return 0;
}

static int load_layout(void *context, struct cache_item *item, struct request *request)
{
    const struct pack *pack = context;
    struct layout *layout = xcalloc(1, sizeof *layout);
    layout->is_tar = pack->is_tar;
    int result = mixed_batches_visit(&pack->share->share, pack->batch, add_sample, layout, request);
    if (result) {
        mixed_pack_free_layout(layout);
        return result;
    }
    *item = (struct cache_item){layout, sizeof *layout + layout->capacity * sizeof(struct piece)};
    return 0;
}

static struct cache_key key_of(struct pack pack, uint64_t batch)
{
    return (struct cache_key){(uintptr_t)pack.share, batch * 2 + pack.is_tar};
}

static int get_layout(struct pack pack, struct cache_item **item, struct request *request)
{
    return cache_get(pack.share->layouts, key_of(pack, pack.batch), load_layout, &pack, item,
                     request);
}

/* A failure is left for the reader to meet. */
static void lay_out_ahead(void *argument)
{
    struct pack *pack = argument;
    struct request request;
    struct cache_item *item;
    request_init(&request, true);
    request.cancelled = &pack->share->runtime->stopping;
    if (share_has_position(&pack->share->share, pack->batch * SAMPLES_PER_DIRECTORY, &request) ==
            0 &&
        get_layout(*pack, &item, &request) == 0)
        cache_release(item);
    free(pack);
}

/* A reader that has come from the file before this one will go on to the next. */
static void prepare_next(struct pack pack)
{
    struct cache *layouts = pack.share->layouts;
    if (!pack.batch || !cache_has(layouts, key_of(pack, pack.batch - 1)) ||
        cache_has(layouts, key_of(pack, pack.batch + 1)))
        return;
    struct pack *next = xmalloc(sizeof *next);
    *next = (struct pack){pack.share, pack.batch + 1, pack.is_tar};
    pool_submit(pack.share->runtime->ahead, lay_out_ahead, next);
}

int mixed_pack_size(struct pack pack, uint64_t *size, struct request *request)
{
    struct cache_item *item;
    int result = get_layout(pack, &item, request);
    if (result)
        return result;
    *size = ((const struct layout *)item->value)->end + (pack.is_tar ? TAR_END_BYTES : 0);
    cache_release(item);
    return 0;
}

/* The last piece that starts at or before `offset`. */
static size_t find_piece(const struct layout *layout, uint64_t offset)
{
    size_t low = 0, high = layout->count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (layout->pieces[middle].start <= offset)
            low = middle;
        else
            high = middle;
    }
    return low;
}

/* Writes what surrounds the member, and says which of its bytes go where. */
static struct member_part frame_piece(struct pack pack, const struct piece *piece,
                                      const struct index *index, const struct window *window)
{
    uint64_t at = piece->start;
    if (pack.is_tar) {
        at = mixed_header_put(window, at, pack.batch * SAMPLES_PER_DIRECTORY + piece->slot,
                              index_member_field(index, piece->member), piece->size);
        window_fill(window, at + piece->size, 0, mixed_header_padding(piece->size));
    } else {
        window_fill(window, at + piece->size, '\n', 1);
    }
    struct overlap data = window_overlap(window, at, piece->size);
    return (struct member_part){piece->member, data.bytes, data.size, data.inset};
}

static int compare_pieces(const void *left, const void *right)
{
    const struct piece *a = left, *b = right;
    if (a->shard != b->shard)
        return shard_serial(a->shard) < shard_serial(b->shard) ? -1 : 1;
    return (a->start > b->start) - (a->start < b->start);
}

/* Shard by shard, since the samples that a mix takes from one lie side by side in it. */
static int put_pieces(struct pack pack, const struct layout *layout, const struct window *window,
                      struct request *request)
{
    size_t first = find_piece(layout, window->start);
    size_t count = find_piece(layout, window->end - 1) + 1 - first;
    struct piece *pieces = xcalloc(count, sizeof *pieces);
    struct member_part *parts = xcalloc(count, sizeof *parts);
    qsort(memcpy(pieces, layout->pieces + first, count * sizeof *pieces), count, sizeof *pieces,
          compare_pieces);
    int result = 0;
    for (size_t next = 0; next < count && result == 0;) {
        struct open_shard open;
        result =
            request_cancelled(request) ? -EINTR : shard_open(pieces[next].shard, &open, request);
        if (result)
            break;
        size_t used = 0;
        for (; next < count && pieces[next].shard == open.shard; next++) {
            parts[used] = frame_piece(pack, &pieces[next], open.index, window);
            used += parts[used].size != 0;
        }
        result = shard_read_parts(&open, parts, used, request);
        shard_close(&open);
    }
    if (pack.is_tar)
        window_fill(window, layout->end, 0, TAR_END_BYTES);
    free(parts);
    free(pieces);
    return result;
}

int mixed_pack_read(struct pack pack, void *bytes, size_t size, uint64_t offset,
                    struct request *request)
{
    struct cache_item *item;
    int result = get_layout(pack, &item, request);
    if (result)
        return result;
    if (offset == 0)
        prepare_next(pack);
    result = put_pieces(pack, item->value, &(struct window){bytes, offset, offset + size}, request);
    cache_release(item);
    return result;
}
