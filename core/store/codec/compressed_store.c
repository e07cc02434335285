#include "store/codec/compressed_store.h"

#include <inttypes.h>

#include "store/codec/decoder_pool.h"
#include "store/stores.h"

enum {
    OUTPUT_BYTES = 128 << 10,
    LONG_SPAN = 8 << 20, /* between seek points; what is that costly to get again goes to disk */
};

struct compressed_store {
    struct store store;
    struct stores *stores;
    struct store *compressed;
    struct seek_table table;
    struct cache_key key;
};

static bool span_is_long(const struct compressed_store *self, const struct seek_point *point)
{
    const struct seek_point *next = seek_table_next(&self->table, point);
    return (next ? next->decompressed : self->store.size) - point->decompressed > LONG_SPAN;
}

/* The compressed bytes from `point` to the point after `end`, if one request can bring them. */
static struct range compressed_range(const struct compressed_store *self,
                                     const struct seek_point *point, uint64_t end)
{
    const struct seek_point *next =
        seek_table_next(&self->table, seek_table_find(&self->table, end - 1));
    struct range range = {
        point->compressed - point->compressed % SEEK_PIECE_BYTES,
        divide_up(next ? next->compressed : self->compressed->size, SEEK_PIECE_BYTES) *
            SEEK_PIECE_BYTES};
    return range.end - range.start <= STORE_NEAR_BYTES ? range : (struct range){0, 0};
}

static int fail_to_fit(const struct compressed_store *self, uint64_t offset,
                       struct request *request)
{
    return FAIL(&request->error, EIO,
                "%s: its index does not fit it at decompressed byte %" PRIu64 "; index it again",
                self->store.name, offset);
}

static int decode_until(struct compressed_store *self, struct decoder *decoder, uint64_t end,
                        struct block_writer *writer)
{
    struct output out = {.bytes = xmalloc(OUTPUT_BYTES)};
    enum decode_event event = DECODE_MORE;
    uint64_t start = writer->position = decoder->position;
    while (decoder->position < end && event < DECODE_END) {
        out.size = 0;
        out.capacity = min_u64(OUTPUT_BYTES, end - decoder->position);
        event = decoder_pool_run(self->stores->decoders, decoder, &out);
        block_writer_add(writer, out.bytes, out.size);
    }
    self->stores->bytes_decompressed += decoder->position - start;
    block_writer_finish(writer, decoder->position == self->store.size);
    free(out.bytes);
    if (decoder->failure)
        return decoder->failure;
    return decoder->position == end ? 0 : fail_to_fit(self, decoder->position, decoder->request);
}

/* Takes over `decoder`, and starts one at `point` if that is NULL. */
static int decode(struct compressed_store *self, struct decoder *decoder,
                  const struct seek_point *point, uint64_t end, struct wanted *wanted,
                  struct request *request)
{
    if (!decoder) {
        int result = decoder_start(self->compressed, self->table.header->codec, &self->table, point,
                                   &decoder, request);
        if (result)
            return result == -EINVAL ? fail_to_fit(self, point->decompressed, request) : result;
    }
    struct block_writer writer = {.cache = self->stores->blocks,
                                  .key = self->key,
                                  .to_disk = span_is_long(self, point),
                                  .wanted = wanted};
    decoder->request = request;
    decoder->near = compressed_range(self, point, end);
    int result = decode_until(self, decoder, end, &writer);
    if (result || end == self->store.size)
        decoder_pool_free(self->stores->decoders, decoder);
    else
        decoder_pool_keep(self->stores->decoders, decoder);
    return result;
}

/*
 * Decodes the blocks of `wanted`, or waits while another thread comes nearer to them. A failure is
 * not remembered, since the rest of the store may be sound.
 */
static int advance(struct compressed_store *self, struct wanted *wanted, struct request *request)
{
    struct stores *stores = self->stores;
    uint64_t offset = wanted->offset, start = block_floor(offset);
    uint64_t end = min_u64(block_ceiling(offset + wanted->size), self->store.size);
    const struct seek_point *point = seek_table_find(&self->table, start);
    struct claim claim;
    TRY(claim_part(stores->claims, &claim, self->key, (struct range){point->decompressed, end},
                   start, request));

    /* Another thread may have passed this place since we looked. */
    block_cache_read(stores->blocks, self->key, wanted, true);
    if (wanted->offset != offset)
        return claim_end(&claim, 0, request);

    uint64_t from = claim.range.start;
    struct decoder *decoder = decoder_pool_take(stores->decoders, &self->table, from, start);
    if (!decoder && from > point->decompressed) {
        /* A busy decoder is going to stop at `from`. Claiming its last byte waits for it. */
        claim_end(&claim, 0, request);
        TRY(claim_part(stores->claims, &claim, self->key, (struct range){from - 1, from}, from - 1,
                       request));
        return claim_end(&claim, 0, request);
    }
    CLAIM_SCOPE(&claim);
    claim_update(&claim, (struct range){decoder ? decoder->position : from, end});
    return decode(self, decoder, point, end, wanted, request);
}

static int compressed_read(struct store *store, void *bytes, size_t size, uint64_t offset,
                           struct request *request)
{
    struct compressed_store *self = CONTAINER_OF(store, struct compressed_store, store);
    struct wanted wanted = {bytes, size, offset};
    while (!block_cache_read(self->stores->blocks, self->key, &wanted, request->may_block)) {
        if (!request->may_block)
            return -EWOULDBLOCK;
        TRY(advance(self, &wanted, request));
    }
    return 0;
}

static void compressed_close(struct store *store)
{
    struct compressed_store *self = CONTAINER_OF(store, struct compressed_store, store);
    decoder_pool_forget(self->stores->decoders, &self->table);
    free(self);
}

static const struct store_ops compressed_ops = {.read = compressed_read, .close = compressed_close};

int compressed_store_open(struct stores *stores, struct store *compressed, const void *table,
                          size_t size, struct store **store, struct error *error)
{
    struct seek_table parsed;
    if (!seek_table_parse(&parsed, table, size))
        return FAIL(error, EIO, "%s: the seek points in its index are unusable", compressed->name);
    struct compressed_store *self = xmalloc(sizeof *self);
    *self = (struct compressed_store){.store = *compressed,
                                      .stores = stores,
                                      .compressed = compressed,
                                      .table = parsed,
                                      .key = {parsed.header->key[0], parsed.header->key[1]}};
    self->store.ops = &compressed_ops;
    self->store.size = parsed.header->size;
    *store = &self->store;
    return 0;
}

void compressed_store_set_apart(struct store *store, uint64_t mark)
{
    CONTAINER_OF(store, struct compressed_store, store)->key.low ^= mark;
}
