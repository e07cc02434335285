/* Reads a cell in the cheapest way that its index knows. */
#include <string.h>
#include <xxhash.h>

#include "format/parquet/cells.h"
#include "format/parquet/cursor.h"
#include "store/blocks/cache.h"

enum {
    QUICK_BYTES = 1 << 20,  /* a thread that must not wait reads no more than this */
    LARGE_BYTES = 16 << 20, /* might leave the memory of the block cache while it is being read */
};

struct cell_read {
    struct parquet_shard *shard;
    const struct index_cell *cell;
    struct wanted wanted;
    struct request *request;
};

/* Only verified bytes are kept under it, so it holds from one mount to the next. */
static struct cache_key key_of(const struct parquet_shard *shard, const struct index_cell *cell)
{
    const uint64_t *content = shard->reader->index->header->identity.content;
    uint64_t facts[] = {content[0], content[1], cell->row, cell->column, cell->hash, cell->size};
    return block_key_of(facts, sizeof facts);
}

static bool is_intact(const struct index_cell *cell, struct cell content)
{
    return content.bytes && content.size == cell->size &&
           XXH3_64bits(content.bytes, content.size) == cell->hash;
}

static void keep(const struct parquet_shard *shard, const struct index_cell *cell,
                 struct cell content, bool to_disk)
{
    struct block_writer writer = {
        .cache = shard->shared->blocks, .key = key_of(shard, cell), .to_disk = to_disk};
    block_writer_add(&writer, content.bytes, content.size);
    block_writer_finish(&writer, true);
}

static int fail_changed(const struct cell_read *read)
{
    return FAIL(&read->request->error, EBADMSG,
                "it is not what was indexed; restore the shard, or index it again");
}

static int deliver(const struct cell_read *read, struct cell content)
{
    const struct wanted *wanted = &read->wanted;
    if (!is_intact(read->cell, content))
        return fail_changed(read);
    memcpy(wanted->bytes, content.bytes + wanted->offset, wanted->size);
    if (wanted->size < content.size)
        keep(read->shard, read->cell, content, content.size > LARGE_BYTES);
    return 0;
}

static int read_stored(const struct cell_read *read)
{
    const struct index_cell *cell = read->cell;
    struct error *error = &read->request->error;
    SCOPED(arena_free) struct arena arena = {.limit = UINT32_MAX};
    uint8_t *stored, *part;
    TRY(arena_allocate(&arena, (uint64_t)SNAPPY_PREAMBLE_BYTES + cell->stored_size, &stored,
                       error));
    stored += SNAPPY_PREAMBLE_BYTES;
    TRY(store_read(read->shard->reader->store, stored, cell->stored_size, cell->offset,
                   read->request));
    if (cell->way == CELL_IN_PLACE)
        return deliver(read, (struct cell){stored, cell->stored_size});

    TRY(arena_allocate(&arena, cell->part_size, &part, error));
    TRY(parquet_decompress(PARQUET_SNAPPY,
                           snappy_add_preamble(stored, cell->stored_size, cell->part_size), part,
                           cell->part_size, error));
    return deliver(read, (struct cell){part + cell->part_offset, cell->size});
}

/* A page that does not stay in its cache is used up while we hold it. */
static void keep_cells_of_repeated_page(const struct cell_read *read, struct cursor *cursor)
{
    const struct section *section = &read->shard->reader->index->sections[SECTION_CELLS];
    const struct index_cell *cells = section->items;
    struct range rows = cursor->repeat.rows;
    for (size_t i = SEARCH(n, section->count, cells[n].row < rows.start);
         i < section->count && cells[i].row < rows.end; i++) {
        struct cell content;
        if (cells[i].column == read->cell->column &&
            cursor_read(cursor, cells[i].row, &content, read->request) == 0 &&
            is_intact(&cells[i], content))
            keep(read->shard, &cells[i], content, true);
    }
}

static int read_from_page(const struct cell_read *read)
{
    struct parquet_shard *shard = read->shard;
    const struct index_cell *cell = read->cell;
    SCOPED_ITEM item = NULL;
    TRY(parquet_map_get(shard, &item, read->request));
    struct parquet_map *map = item->value;
    if (cell->column >= map->footer.schema.column_count)
        return fail_changed(read);
    SCOPED(cursor_close)
    struct cursor cursor = {
        .chunk = {shard, map, parquet_group_of(shard, cell->row), cell->column}};
    struct cell content;
    TRY(cursor_read(&cursor, cell->row, &content, read->request));
    TRY(deliver(read, content));
    keep_cells_of_repeated_page(read, &cursor);
    return 0;
}

static bool read_kept(struct cell_read *read)
{
    return block_cache_read(read->shard->shared->blocks, key_of(read->shard, read->cell),
                            &read->wanted, read->request->may_block);
}

static int read_media(struct cell_read *read)
{
    const struct index_cell *cell = read->cell;
    bool is_quick = cell->way != CELL_IN_PAGE && cell->stored_size <= QUICK_BYTES &&
                    cell->part_size <= QUICK_BYTES;
    if (is_quick && read->wanted.size == cell->size)
        return read_stored(read);
    if (is_quick) { /* the disk has nothing that would be cheaper */
        bool is_kept = block_cache_read(read->shard->shared->blocks, key_of(read->shard, cell),
                                        &read->wanted, false);
        return is_kept ? 0 : read_stored(read);
    }
    if (read_kept(read))
        return 0;
    if (!read->request->may_block)
        return -EWOULDBLOCK;
    struct claim turn;
    TRY(claim_whole(read->shard->shared->turns, &turn, key_of(read->shard, cell), read->request));
    CLAIM_SCOPE(&turn);
    if (read_kept(read))
        return 0;
    return cell->way == CELL_IN_PAGE ? read_from_page(read) : read_stored(read);
}

int parquet_cell_read(struct parquet_shard *shard, const struct index_cell *cell, void *bytes,
                      size_t size, uint64_t offset, struct request *request)
{
    struct cell_read read = {shard, cell, {bytes, size, offset}, request};
    int result = 0;
    char text[LABEL_TEXT_BYTES];
    if (cell->way != CELL_NUMBER && cell->way != CELL_NEGATIVE_NUMBER)
        result = read_media(&read);
    else if (table_label_text(cell, text) == cell->size)
        memcpy(bytes, text + offset, size);
    else
        result = fail_changed(&read);
    if (result == -EBADMSG || result == -ENOMEM)
        error_prefix(&request->error,
                     "%s: cannot read a file in row %u: ", shard->reader->store->name, cell->row);
    return result;
}

int parquet_cells_prefetch(struct parquet_shard *shard, struct range rows, struct request *request)
{
    enum { NEAR_BYTES = 32 << 10 }; /* so close that one request is cheaper than two */
    const struct section *section = &shard->reader->index->sections[SECTION_CELLS];
    const struct index_cell *cells = section->items;
    struct store *store = shard->reader->store;
    struct range joined = {0, 0};
    uint32_t fetched_group = UINT32_MAX;
    for (size_t i = SEARCH(n, section->count, cells[n].row < rows.start);
         i < section->count && cells[i].row < rows.end; i++) {
        const struct index_cell *cell = &cells[i];
        uint32_t group = parquet_group_of(shard, cell->row);
        if (cell->way == CELL_IN_PAGE && cell->size && group != fetched_group) {
            fetched_group = group;
            TRY(parquet_fetch_pages(shard, group, rows, request));
        }
        if (!cell->stored_size || !range_fits(cell->offset, cell->stored_size, store->size))
            continue;
        if (!joined.end || cell->offset < joined.start || cell->offset > joined.end + NEAR_BYTES) {
            TRY(store_prefetch(store, joined, request));
            joined = (struct range){cell->offset, cell->offset};
        }
        joined.end = max_u64(joined.end, cell->offset + cell->stored_size);
    }
    return store_prefetch(store, joined, request);
}
