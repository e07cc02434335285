/* Finds the rows of a JSONL shard: its lines, less their ends and those that are blank. */
#include <inttypes.h>
#include <string.h>

#include "base/json.h"
#include "base/limits.h"
#include "format/in_place.h"
#include "format/jsonl_columns.h"
#include "index/digest.h"

enum { BLOCK_BYTES = 256 << 10, LONGEST_GAP = 0xffff, LONGEST_CHECKED_ROW = 16 << 20 };

enum { BYTE_ORDER_MARK_BYTES = 3 };

struct rows {
    struct index_writer *writer;
    uint64_t last_end; /* of the latest row */
    uint64_t line_start;
    uint64_t line_number;
    bool line_has_text;
    bool stopped;
};

static void append_start(struct index_writer *writer, uint64_t start)
{
    struct index_row row = {0};
    memcpy(row.start, &start, sizeof row.start);
    buffer_append(&writer->sections[SECTION_ROWS], &row, sizeof row);
}

static void add_row(struct rows *rows, uint64_t end)
{
    struct index_writer *writer = rows->writer;
    uint32_t count = writer->header.sample_count;
    uint64_t gap = count ? rows->line_start - rows->last_end : 0;
    const char *limit = NULL;
    if (count >= LIMIT_ROWS)
        limit = "100,000,000 rows in a shard";
    else if (end >= LIMIT_MEMBER_BYTES)
        limit = "1 TiB in a row shard";
    else if (gap > LONGEST_GAP)
        limit = "64 KiB of blank lines between two rows";
    if (limit) {
        index_writer_damage_of(writer, DAMAGE_PAST_LIMIT, "line %" PRIu64 ": past the limit of %s",
                               rows->line_number, limit);
        rows->stopped = true;
        return;
    }
    if (count)
        memcpy(((struct index_row *)writer->sections[SECTION_ROWS].data)[count - 1].gap, &gap, 2);
    append_start(writer, rows->line_start);
    writer->header.sample_count++;
    rows->last_end = end;
}

static bool has_text(const char *at, const char *end)
{
    while (at < end && (*at == ' ' || *at == '\t' || *at == '\r'))
        at++;
    return at < end;
}

/* `block[-1]` is the byte before the block. */
static void scan_block(struct rows *rows, const char *block, size_t size, uint64_t offset)
{
    /* JSON never holds a NUL; a download that was given its full size beforehand does. */
    const char *nul = memchr(block, '\0', size), *end = nul ? nul : block + size;
    const char *at = block + (rows->line_start > offset ? rows->line_start - offset : 0);
    while (at < end && !rows->stopped) {
        const char *newline = memchr(at, '\n', (size_t)(end - at));
        rows->line_has_text = rows->line_has_text || has_text(at, newline ? newline : end);
        if (!newline)
            break;
        uint64_t position = offset + (uint64_t)(newline - block);
        if (rows->line_has_text)
            add_row(rows, position - (newline[-1] == '\r'));
        rows->line_start = position + 1;
        rows->line_number++;
        rows->line_has_text = false;
        at = newline + 1;
    }
    if (nul) {
        index_writer_damage_of(rows->writer, DAMAGE_CORRUPT,
                               "line %" PRIu64 ": corrupt: a NUL byte; or it is not JSONL in UTF-8",
                               rows->line_number);
        rows->stopped = true;
    }
}

/* A last line with no line end is a row if it is JSON, and otherwise what is left of one. */
static int finish_last_line(struct rows *rows, struct store *store, uint64_t end,
                            struct request *request)
{
    uint64_t size = end - rows->line_start;
    bool whole = size > LONGEST_CHECKED_ROW;
    if (!whole) {
        SCOPED_FREE char *line = xmalloc(size);
        TRY(store_read(store, line, size, rows->line_start, request));
        struct json_document document;
        int result = json_parse(&document, store->name, line, size, &request->error);
        json_free(&document);
        if (result == -ENOMEM)
            return result;
        whole = result == 0;
    }
    if (whole)
        add_row(rows, end);
    else
        index_writer_damage_of(rows->writer, DAMAGE_CUT,
                               "cut at byte %" PRIu64 ", inside line %" PRIu64, store->size,
                               rows->line_number);
    return 0;
}

static int scan(void *shared, struct store *store, struct index_writer *writer,
                struct request *request)
{
    (void)shared;
    struct rows rows = {.writer = writer, .line_number = 1};
    SCOPED_FREE char *room = xmalloc(1 + BLOCK_BYTES);
    char *block = room + 1;
    block[-1] = '\0';
    struct digest digest = {0};
    for (uint64_t offset = 0; offset < store->size && !rows.stopped; offset += BLOCK_BYTES) {
        size_t size = min_u64(BLOCK_BYTES, store->size - offset);
        TRY(store_read(store, block, size, offset, request));
        digest_add(&digest, block, size);
        if (offset == 0 && size >= 3 && memcmp(block, "\xef\xbb\xbf", 3) == 0)
            rows.line_start = BYTE_ORDER_MARK_BYTES;
        scan_block(&rows, block, size, offset);
        block[-1] = block[size - 1];
    }
    if (!rows.stopped && rows.line_has_text)
        TRY(finish_last_line(&rows, store, store->size - (block[-1] == '\r'), request));
    append_start(writer, rows.last_end);
    if (digest.bytes == store->size)
        buffer_append(&writer->sections[SECTION_DIGEST], &digest.hash, sizeof digest.hash);
    return 0;
}

/* A row is still there if it has a line end on either side, and none within. */
int jsonl_verify_ends(struct format_reader *reader, uint32_t row, struct range near,
                      struct request *request)
{
    struct extent line = index_member_extent(reader->index, row, 0);
    uint64_t start = line.shard_offset, end = start + line.length;
    char before = '\n', after = '\n';
    if (row > 0 || start > BYTE_ORDER_MARK_BYTES)
        TRY(store_read_near(reader->store, &before, 1, start - 1, near, request));
    if (end >= near.end)
        near = (struct range){end, end + 1};
    if (end < reader->store->size)
        TRY(store_read_near(reader->store, &after, 1, end, near, request));
    if (before != '\n' || (after != '\n' && after != '\r'))
        return format_fail_check(reader, start, &request->error);
    return 0;
}

static int read_row(struct format_reader *reader, uint32_t row, void *bytes, size_t size,
                    uint64_t offset, struct request *request)
{
    TRY(in_place_read(reader, row, bytes, size, offset, request));
    if (!reader->verified || !memchr(bytes, '\n', size))
        return 0;
    uint64_t start = index_member_extent(reader->index, row, 0).shard_offset;
    return format_fail_check(reader, start, &request->error);
}

const struct format FORMAT_JSONL = {
    .endings = {".jsonl", ".ndjson"},
    .index_kind = INDEX_KIND_ROWS,
    .index_section = SECTION_ROWS,
    .has_rows = true,
    .is_in_place = true,
    .with_columns = &FORMAT_JSONL_COLUMNS,
    .create = jsonl_columns_create,
    .destroy = jsonl_columns_destroy,
    .scans_through = true,
    .scan = scan,
    .resolve = in_place_resolve,
    .read = read_row,
    .check_margin = 1,
    .verify = jsonl_verify_ends,
};
