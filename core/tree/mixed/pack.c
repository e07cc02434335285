#include "tree/mixed/pack.h"

#include <inttypes.h>

#include "base/limits.h"
#include "sequence/prefetch/prefetch.h"
#include "tree/fields.h"
#include "tree/mixed/tar_header.h"

enum { LAYOUTS_KEPT = 1024, LAYOUT_BYTES_KEPT = 24 << 20 };

/* A member, with its header and padding or its line end. */
struct piece {
    uint64_t start, size;
    uint64_t position; /* of its sample */
    struct sample_ref sample;
    uint32_t nth; /* among its sample's members, which holds with and without a shard's cells */
    bool starts_sample;
};

struct layout {
    struct pack pack;
    bool is_costly; /* to read */
    struct piece *pieces;
    size_t count, capacity;
    uint64_t end; /* of the last piece */
};

static void free_layout(void *layout)
{
    free(((struct layout *)layout)->pieces);
    free(layout);
}

struct cache *pack_add_layout_cache(struct runtime *runtime)
{
    return runtime_add_cache(runtime, "mixed layouts", LAYOUTS_KEPT, LAYOUT_BYTES_KEPT,
                             free_layout);
}

static bool wants_cells(struct pack pack)
{
    return pack.is_tar && pack.fields->count && !fields_are_only_json(pack.fields);
}

static int add_sample(void *context, const struct batch_sample *sample, struct request *request)
{
    struct layout *layout = context;
    const struct index *index = sample->open.index;
    struct member_range members = index_sample_members(index, (uint32_t)sample->found.sample);
    if (shard_has_rows(sample->open.shard) && !wants_cells(layout->pack))
        members.count = 1;
    if (layout->count + members.count > LIMIT_MEMBERS)
        return FAIL(&request->error, EIO,
                    "%s: the tar that holds position %" PRIu64 " would have over %d members; read "
                    "by-index instead",
                    shard_name(sample->open.shard), sample->position, LIMIT_MEMBERS);
    layout->is_costly = layout->is_costly || shard_cost(&sample->open) != SHARD_CHEAP;
    size_t before = layout->count;
    for (uint32_t member = members.first; member < members.first + members.count; member++) {
        if (layout->pack.is_tar &&
            !fields_show(layout->pack.fields, index_member_field(index, member)))
            continue;
        struct shard_member resolved;
        TRY(shard_resolve(&sample->open, member, &resolved, request));
        struct piece piece = {layout->end,   resolved.size,          sample->position,
                              sample->found, member - members.first, layout->count == before};
        layout->pieces = grow_array(layout->pieces, layout->count, &layout->capacity, sizeof piece);
        layout->pieces[layout->count++] = piece;
        if (layout->pack.is_tar)
            layout->end += mixed_header_size(index_member_field(index, member)) + piece.size +
                           mixed_header_padding(piece.size);
        else
            layout->end += piece.size + 1;
    }
    /* A loader counts samples to know its position, so none may vanish. */
    if (layout->count == before)
        return fields_fail_none(&sample->open, (uint32_t)sample->found.sample, &request->error);
    return 0;
}

static int load_layout(void *context, struct cache_item *item, struct request *request)
{
    const struct pack *pack = context;
    struct layout *layout = xcalloc(1, sizeof *layout);
    layout->pack = *pack;
    int result =
        batch_visit(pack->batches, pack->batch, wants_cells(*pack), add_sample, layout, request);
    if (result) {
        free_layout(layout);
        return result;
    }
    *item = (struct cache_item){layout, sizeof *layout + layout->capacity * sizeof(struct piece)};
    return 0;
}

static struct cache_key key_of(struct pack pack)
{
    return (struct cache_key){(uintptr_t)pack.batches, pack.batch * 2 + pack.is_tar};
}

static int get_layout(struct pack pack, struct cache_item **item, struct request *request)
{
    return cache_get(pack.batches->layouts, key_of(pack), load_layout, &pack, item, request);
}

static void lay_out_ahead(const void *job, struct request *request)
{
    const struct pack *pack = job;
    SCOPED_ITEM item = NULL;
    if (batch_exists(pack->batches, pack->batch, request) == 0)
        get_layout(*pack, &item, request);
}

/* A reader that has come from its file before this one will go on to its next. */
static void prepare_next(struct pack pack)
{
    struct pack next = pack;
    next.batch += pack.batches->batching.workers;
    if (ahead_note_read(pack.ahead, pack.batches, key_of(pack).low, key_of(next).low))
        ahead_submit(pack.ahead, lay_out_ahead, &next, sizeof next);
}

static uint64_t size_of(const struct layout *layout)
{
    return layout->end + (layout->pack.is_tar ? TAR_END_BYTES : 0);
}

int pack_size(struct pack pack, uint64_t *size, struct request *request)
{
    SCOPED_ITEM item = NULL;
    TRY(get_layout(pack, &item, request));
    *size = size_of(item->value);
    return 0;
}

/* Writes what surrounds the member, and says which of its bytes go where. */
static struct member_part frame_piece(struct pack pack, const struct piece *piece,
                                      const struct index *index, const struct reading *window)
{
    uint64_t at = piece->start;
    uint32_t member =
        index_sample_members(index, (uint32_t)piece->sample.sample).first + piece->nth;
    if (pack.is_tar) {
        at = mixed_header_put(window, at, piece->position, index_member_field(index, member),
                              piece->size);
        window_fill(window, at + piece->size, 0, mixed_header_padding(piece->size));
    } else {
        window_fill(window, at + piece->size, '\n', 1);
    }
    struct overlap data = window_overlap(window, at, piece->size);
    return (struct member_part){member, data.bytes, data.size, data.inset};
}

static int compare_pieces(const void *left, const void *right)
{
    const struct piece *a = left, *b = right;
    if (a->sample.shard != b->sample.shard)
        return shard_serial(a->sample.shard) < shard_serial(b->sample.shard) ? -1 : 1;
    return (a->start > b->start) - (a->start < b->start);
}

static void read_ahead(struct pack pack, const struct layout *layout, size_t first, size_t count,
                       struct request *request)
{
    struct batching batching = pack.batches->batching;
    struct sequence_read read = {
        .positions = {layout->pieces[first].position,
                      layout->pieces[first + count - 1].position + 1},
        .interleaved = batching.workers > 1 ? (uint64_t)batching.workers * batching.batch_size : 0,
        .is_costly = layout->is_costly};
    prefetch_note_read(pack.batches->sequence, read, request);
}

/* Shard by shard, since the samples that a mix takes from one lie side by side in it. */
static int put_pieces(struct pack pack, const struct layout *layout, const struct reading *window,
                      struct request *request)
{
    size_t first = SEARCH(i, layout->count, layout->pieces[i].start <= window->offset) - 1;
    size_t count =
        SEARCH(i, layout->count, layout->pieces[i].start < window->offset + window->size) - first;
    read_ahead(pack, layout, first, count, request);
    SCOPED_FREE struct piece *pieces = xcalloc(count, sizeof *pieces);
    SCOPED_FREE struct member_part *parts = xcalloc(count, sizeof *parts);
    memcpy(pieces, layout->pieces + first, count * sizeof *pieces);
    qsort(pieces, count, sizeof *pieces, compare_pieces);
    for (size_t next = 0; next < count;) {
        if (request_cancelled(request))
            return -EINTR;
        SCOPED_SHARD open = {0};
        TRY(sample_open_for(pieces[next].sample, wants_cells(pack), &open, request));
        size_t used = 0;
        for (; next < count && pieces[next].sample.shard == open.shard; next++) {
            parts[used] = frame_piece(pack, &pieces[next], open.index, window);
            used += parts[used].size != 0;
        }
        TRY(shard_read_parts(&open, parts, used, request));
    }
    for (const struct piece *piece = pieces; piece < pieces + count; piece++)
        if (piece->starts_sample && piece->start >= window->offset)
            sequence_count_served(pack.batches->sequence, &piece->sample);
    if (pack.is_tar)
        window_fill(window, layout->end, 0, TAR_END_BYTES);
    return 0;
}

int pack_read(struct pack pack, struct reading *reading, struct request *request)
{
    SCOPED_ITEM item = NULL;
    TRY(get_layout(pack, &item, request));
    if (!reading_limit(reading, size_of(item->value)))
        return 0;
    if (reading->offset == 0)
        prepare_next(pack);
    return put_pieces(pack, item->value, reading, request);
}
