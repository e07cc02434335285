#include "format/parquet/rows.h"

#include <string.h>

#include "format/parquet/records.h"
#include "store/blocks/cache.h"

enum {
    RUN_STORED_BYTES = 128 << 10,
    MAX_RUN_ROWS = 4096,
};

struct run {
    struct cache_key text; /* in the block cache */
    uint64_t starts[];     /* of each row, and one more; a row that is bad is empty */
};

/* A run's rows, and what a reader wants of one of them. */
struct making {
    struct records *records;
    uint32_t first_row, end_row;
    bool to_disk;
    uint32_t wanted_row;
    struct wanted *wanted; /* its offset counts from the row's start; may be NULL */
};

static uint32_t rows_in_runs_of(const struct index_row_group *group)
{
    uint64_t rows = group[1].first_row - group->first_row;
    uint64_t fitting = RUN_STORED_BYTES * rows / max_u64(group->end - group->start, 1);
    return (uint32_t)max_u64(min_u64(fitting, MAX_RUN_ROWS), 1);
}

static struct making run_around(struct records *records, uint32_t row)
{
    const struct index_row_group *group = &records->shard->groups[records->group];
    uint32_t length = rows_in_runs_of(group), first = row - (row - group->first_row) % length;
    return (struct making){.records = records,
                           .first_row = first,
                           .end_row = (uint32_t)min_u64(first + length, group[1].first_row)};
}

static struct cache_key key_of(const struct making *making)
{
    return (struct cache_key){making->records->shard->serial, making->first_row};
}

static uint64_t size_in(const struct run *run, uint32_t number)
{
    return run->starts[number + 1] - run->starts[number];
}

static int fail_changed(const struct records *records, uint32_t row)
{
    return FAIL(&records->request->error, EIO, "%s: row %u is not what it was when first read",
                records->shard->reader->store->name, row);
}

/* Leaves `text` empty for a bad row. */
static int make_row(struct records *records, uint32_t row, struct buffer *text)
{
    const uint32_t *sizes = records->shard->row_sizes;
    if (request_cancelled(records->request))
        return -EINTR;
    buffer_truncate(text, 0);
    int result = records_append_json(records, row, text);
    if (result == 0 && sizes && sizes[row] != text->size) {
        records->shard->reader->file->contradicts_index = true;
        result = FAIL(&records->request->error, EBADMSG,
                      "%s: row %u is not what its index describes; restore the shard, or publish "
                      "its index again",
                      records->shard->reader->store->name, row);
    }
    if (result)
        buffer_truncate(text, 0);
    return result;
}

/* A new run learns where its rows start. An old one, whose text was lost, must come out the same.
 */
static int add_rows(const struct making *making, struct run *run, bool is_new,
                    struct block_writer *writer)
{
    SCOPED(buffer_free) struct buffer text = {0};
    struct wanted *wanted = making->wanted;
    for (uint32_t row = making->first_row, number = 0; row < making->end_row; row++, number++) {
        if (!is_new && !size_in(run, number))
            continue;
        int result = make_row(making->records, row, &text);
        if (result && (result != -EBADMSG || !is_new))
            return result;
        if (is_new)
            run->starts[number + 1] = run->starts[number] + text.size;
        else if (text.size != size_in(run, number))
            return fail_changed(making->records, row);
        block_writer_add(writer, text.data, text.size);
        if (wanted && row == making->wanted_row && text.size &&
            range_fits(wanted->offset, wanted->size, text.size)) {
            memcpy(wanted->bytes, text.data + wanted->offset, wanted->size);
            wanted->size = 0;
        }
    }
    return 0;
}

static int make_text(const struct making *making, struct run *run, bool is_new)
{
    enum foresight foresight = making->records->request->foresight;
    struct block_writer writer = {.cache = making->records->shard->shared->blocks,
                                  .key = run->text,
                                  .to_disk =
                                      making->to_disk || !is_new || foresight == FORESIGHT_FAR,
                                  .is_foreseen = foresight != FORESIGHT_NONE};
    int result = add_rows(making, run, is_new, &writer);
    block_writer_finish(&writer, result == 0);
    return result;
}

static int load_run(void *context, struct cache_item *item, struct request *request)
{
    (void)request; /* the records have it */
    const struct making *making = context;
    size_t bytes =
        sizeof(struct run) + (making->end_row - making->first_row + 1) * sizeof(uint64_t);
    SCOPED_FREE struct run *run = xcalloc(1, bytes);
    run->text = block_key_random();
    TRY(make_text(making, run, true));
    *item = (struct cache_item){STEAL(run), bytes};
    return 0;
}

static int get_run(struct making *making, struct cache_item **item, struct request *request)
{
    return cache_get(making->records->shard->shared->runs, key_of(making), load_run, making, item,
                     request);
}

/* Supplies what the block cache has of the wanted bytes, and returns whether that was all. */
static bool read_text(const struct making *making, const struct run *run)
{
    const struct records *records = making->records;
    struct wanted *wanted = making->wanted;
    uint64_t start = run->starts[making->wanted_row - making->first_row];
    wanted->offset += start;
    bool is_whole = block_cache_read(records->shard->shared->blocks, run->text, wanted,
                                     records->request->may_block);
    wanted->offset -= start;
    return is_whole;
}

static int keep_run(struct making *making)
{
    SCOPED_ITEM item = NULL;
    TRY(get_run(making, &item, making->records->request));
    struct run *run = item->value;
    struct range text = {0, run->starts[making->end_row - making->first_row]};
    struct block_cache *blocks = making->records->shard->shared->blocks;
    if (making->records->request->foresight != FORESIGHT_NONE)
        block_cache_foresee(blocks, run->text, text);
    return block_cache_missing(blocks, run->text, text).end ? make_text(making, run, false) : 0;
}

/*
 * A page that does not stay in its cache is used up while we hold it. Its rows may be far larger
 * in other columns, so the work is bounded by the page's size. A failure is left for their readers.
 */
static void keep_rows_of_repeated_page(struct records *records, uint32_t row)
{
    const struct index_row_group *group = &records->shard->groups[records->group];
    struct repeat repeat = records_largest_repeat(records);
    uint64_t reach = repeat.bytes / RUN_STORED_BYTES * rows_in_runs_of(group);
    uint64_t end = min_u64(min_u64(repeat.rows.end, row + reach), group[1].first_row);
    uint64_t next =
        max_u64(max_u64(repeat.rows.start, row - min_u64(row, reach)), group->first_row);
    while (next < end) {
        struct making making = run_around(records, (uint32_t)next);
        making.to_disk = true;
        if (keep_run(&making))
            return;
        next = making.end_row;
    }
}

/* Gives the row's size and the wanted bytes. Unless `may_decode`, it may give -EWOULDBLOCK. */
static int serve(struct making *making, bool may_decode, uint64_t *size)
{
    struct request *request = making->records->request;
    bool may_block = request->may_block;
    SCOPED_ITEM item = NULL;
    request->may_block = may_decode;
    int result = get_run(making, &item, request);
    request->may_block = may_block;
    TRY(result);

    *size = size_in(item->value, making->wanted_row - making->first_row);
    if (*size && (!making->wanted || read_text(making, item->value)))
        return 0;
    if (!may_decode)
        return -EWOULDBLOCK;
    if (*size)
        return make_text(making, item->value, false);
    SCOPED(buffer_free) struct buffer text = {0};
    TRY(make_row(making->records, making->wanted_row, &text)); /* to learn why it is bad */
    return fail_changed(making->records, making->wanted_row);
}

static int serve_row(struct parquet_shard *shard, uint32_t row, struct wanted *wanted,
                     uint64_t *size, struct request *request)
{
    struct records records = {
        .shard = shard, .group = parquet_group_of(shard, row), .request = request};
    struct making making = run_around(&records, row);
    making.wanted_row = row;
    making.wanted = wanted;
    int result = serve(&making, false, size);
    if (result != -EWOULDBLOCK || !request->may_block)
        return result;

    /* Few threads decode at once, since each holds a page of every column. */
    struct claim turn;
    TRY(claim_whole(shard->shared->turns, &turn, key_of(&making), request));
    CLAIM_SCOPE(&turn);
    result = serve(&making, true, size);
    if (result == 0)
        keep_rows_of_repeated_page(&records, row);
    records_close(&records);
    return result;
}

int parquet_row_size(struct parquet_shard *shard, uint32_t row, uint64_t *size,
                     struct request *request)
{
    if (!shard->row_sizes)
        return serve_row(shard, row, NULL, size, request);
    *size = shard->row_sizes[row];
    return 0;
}

int parquet_row_read(struct parquet_shard *shard, uint32_t row, void *bytes, size_t size,
                     uint64_t offset, struct request *request)
{
    struct wanted wanted = {bytes, size, offset};
    uint64_t row_size;
    TRY(serve_row(shard, row, &wanted, &row_size, request));
    if (!range_fits(offset, size, row_size))
        return fail_changed(&(struct records){.shard = shard, .request = request}, row);
    return 0;
}

static struct range rows_in_group(const struct parquet_shard *shard, struct range rows)
{
    const struct index_row_group *group = &shard->groups[parquet_group_of(shard, rows.start)];
    return (struct range){rows.start, min_u64(rows.end, group[1].first_row)};
}

/* Keeps the run of `*row`, and moves that past it. */
static int prefetch_run(struct parquet_shard *shard, uint64_t *row, struct request *request)
{
    struct records records = {
        .shard = shard, .group = parquet_group_of(shard, *row), .request = request};
    struct making making = run_around(&records, *row);
    struct claim turn;
    TRY(claim_whole(shard->shared->turns, &turn, key_of(&making), request));
    CLAIM_SCOPE(&turn);
    int result = keep_run(&making);
    records_close(&records);
    *row = making.end_row;
    return result;
}

int parquet_rows_prefetch(struct parquet_shard *shard, struct range rows, struct request *request)
{
    for (struct range rest = rows, part; rest.start < rest.end; rest.start = part.end) {
        part = rows_in_group(shard, rest);
        TRY(parquet_fetch_pages(shard, parquet_group_of(shard, part.start), part, request));
    }
    for (uint64_t row = rows.start; row < rows.end;)
        TRY(prefetch_run(shard, &row, request));
    return 0;
}
