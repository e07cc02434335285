/* Finds the rows of a JSONL shard: its lines, less their ends and those that are blank. */
#include <inttypes.h>
#include <string.h>

#include "base/json.h"
#include "base/limits.h"
#include "format/format.h"

enum { BLOCK_BYTES = 256 << 10, LONGEST_GAP = 0xffff, LONGEST_CHECKED_ROW = 16 << 20 };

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
    const char *limit = count >= LIMIT_ROWS         ? "100,000,000 rows in a shard"
                        : end >= LIMIT_MEMBER_BYTES ? "1 TiB in a row shard"
                        : gap > LONGEST_GAP         ? "64 KiB of blank lines between two rows"
                                                    : NULL;
    if (limit) {
        index_writer_damage(writer, "line %" PRIu64 ": past the limit of %s", rows->line_number,
                            limit);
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
static void scan(struct rows *rows, const char *block, size_t size, uint64_t offset)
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
        index_writer_damage(rows->writer,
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
        char *line = xmalloc(size);
        struct json_document document;
        int result = store_read(store, line, size, rows->line_start, request);
        whole = result == 0 && json_parse(&document, "", line, size, &request->error) == 0;
        free(line);
        if (result)
            return result;
        json_free(&document);
    }
    if (whole)
        add_row(rows, end);
    else
        index_writer_damage(rows->writer, "cut at byte %" PRIu64 ", inside line %" PRIu64,
                            store->size, rows->line_number);
    return 0;
}

int index_jsonl(struct store *store, struct index_writer *writer, struct request *request)
{
    index_writer_init(writer, INDEX_KIND_ROWS);
    struct rows rows = {.writer = writer, .line_number = 1};
    char *room = xmalloc(1 + BLOCK_BYTES), *block = room + 1;
    int result = 0;
    room[0] = '\0';
    for (uint64_t offset = 0; offset < store->size && !rows.stopped; offset += BLOCK_BYTES) {
        size_t size = min_u64(BLOCK_BYTES, store->size - offset);
        if ((result = store_read(store, block, size, offset, request)))
            break;
        if (offset == 0 && size >= 3 && memcmp(block, "\xef\xbb\xbf", 3) == 0)
            rows.line_start = 3;
        scan(&rows, block, size, offset);
        room[0] = block[size - 1];
    }
    if (result == 0 && !rows.stopped && rows.line_has_text)
        result = finish_last_line(&rows, store, store->size - (room[0] == '\r'), request);
    append_start(writer, rows.last_end);
    free(room);
    return result;
}
