/* Any bytes, as Parquet, give a sound index, and each row is JSON or an error that says why. */
#include "base/text.h"
#include "format/parquet/cells.h"
#include "format/parquet/records.h"
#include "fuzz.h"
#include "memory_store.h"

enum { MAX_ROWS = 100, SMALL_LIMIT = 1 << 18 };

/* The real limits would let a few bytes of input take seconds and gigabytes. */
static struct parquet_shared *shared_by_inputs(void)
{
    static struct parquet_shared *shared;
    if (!shared) {
        fuzz_pool()->runtime->max_cache_items = 16;
        shared = FORMAT_PARQUET.create(fuzz_pool()->runtime, fuzz_pool()->stores);
        shared->max_page_bytes = shared->max_row_bytes = SMALL_LIMIT;
    }
    return shared;
}

static bool read_row(struct records *records, uint32_t row, struct buffer *text)
{
    records->request = fuzz_request();
    return fuzz_accepted(records_append_json(records, row, text), records->request);
}

/* A row must be the same whether its reader comes from the row before it or from nowhere. */
static void read_rows(struct parquet_shard *shard, uint32_t group, uint32_t first, uint32_t end)
{
    SCOPED(records_close) struct records in_order = {.shard = shard, .group = group};
    for (uint32_t row = first; row < end; row++) {
        SCOPED(records_close) struct records alone = {.shard = shard, .group = group};
        SCOPED(buffer_free) struct buffer text = {0};
        SCOPED(buffer_free) struct buffer again = {0};
        bool is_good = read_row(&in_order, row, &text);
        assert(read_row(&alone, row, &again) == is_good);
        if (!is_good)
            continue;
        assert(text.size == again.size && memcmp(text.data, again.data, text.size) == 0);
        assert(text_utf8_span(text.data, text.size) == text.size);
        assert(text.data[0] == '{' && text.data[text.size - 1] == '}');
    }
}

/* Each cell that was indexed must read back with its hash, in the way that the index says. */
static void read_cells(struct format_reader *reader)
{
    struct request *request = fuzz_request();
    SCOPED(index_writer_free) struct index_writer writer;
    SCOPED(buffer_free) struct buffer file = {0};
    struct index index;
    index_writer_init_from(&writer, reader->index);
    if (!fuzz_accepted(parquet_add_cells(reader, &writer, request), request))
        return;
    index_writer_finish(&writer, &reader->index->header->identity, &file);
    int result = index_parse(&index, file.data, file.size, &request->error);
    const struct index_cell *cells = index.sections[SECTION_CELLS].items;
    for (size_t i = 0; result == 0 && i < index.sections[SECTION_CELLS].count; i++) {
        SCOPED_FREE char *bytes = xmalloc(cells[i].size + 1);
        if (cells[i].size)
            result = parquet_cell_read(reader->state, &cells[i], bytes, cells[i].size, 0, request);
    }
    assert(result == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct memory_store memory = memory_store_of(bytes, size);
    struct request *request = fuzz_request();
    SCOPED(index_writer_free) struct index_writer writer;
    SCOPED(buffer_free) struct buffer file = {0};
    struct index index;
    index_writer_init(&writer, FORMAT_PARQUET.index_kind);
    int result = FORMAT_PARQUET.scan(shared_by_inputs(), &memory.store, &writer, request);
    assert(result == 0);
    index_writer_finish(&writer, &(struct shard_identity){.size = size}, &file);
    result = index_parse(&index, file.data, file.size, &request->error);
    assert(result == 0);

    SCOPED(format_close)
    struct format_reader reader = {
        .format = &FORMAT_PARQUET, .index = &index, .file = &memory.store};
    result = format_open(&reader, shared_by_inputs(), fuzz_pool()->stores, &request->error);
    assert(result == 0);
    struct parquet_shard *shard = reader.state;
    for (uint32_t group = 0; group < min_u64(shard->group_count, 2); group++) {
        uint32_t first = shard->groups[group].first_row, end = shard->groups[group + 1].first_row;
        read_rows(shard, group, end - min_u64(end - first, MAX_ROWS), end);
    }
    if (index.sample_count <= MAX_ROWS)
        read_cells(&reader);
    return 0;
}
