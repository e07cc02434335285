#include "shard/content.h"

#include <string.h>

#include "base/text.h"
#include "format/parquet/rows.h"
#include "index/checks.h"
#include "store/codec/compressed_store.h"

enum { HEADER_BYTES = 512, SPARE_BYTES = 32 << 10 };
enum { SMALL_PART_BYTES = 16 << 10, SMALL_GAP_BYTES = 4 << 10, JOINED_BYTES = 64 << 10 };

int shard_content_open(struct shard *shard, struct loaded_index *loaded,
                       struct shard_content **content, struct error *error)
{
    const struct index *index = &loaded->index;
    const struct section *points = &index->sections[SECTION_SEEK_TABLE];
    struct shard_pool *pool = shard->pool;
    struct shard_content *self = xcalloc(1, sizeof *self);
    self->loaded = loaded;
    self->file = shard_file_of(shard, false);
    self->bytes = &self->file.store;

    int result = 0;
    if (points->count) /* the table has checksums of its own */
        result = compressed_store_open(pool->stores, &self->file.store, points->items,
                                       points->count, &self->bytes, error);
    else if (index->header->identity.version != shard->identity.version)
        self->verified = xcalloc(divide_up(index_check_count(index), 8), 1);
    if (result == 0 && index->sections[SECTION_ROW_GROUPS].count)
        result = parquet_rows_open(pool->parquet, stores_blocks(pool->stores), self->bytes, index,
                                   &self->rows, error);
    if (result)
        shard_content_close(self);
    else
        *content = self;
    return result;
}

void shard_content_close(void *content)
{
    struct shard_content *self = content;
    parquet_rows_close(self->rows);
    if (self->bytes != &self->file.store)
        store_close(self->bytes);
    free(self->verified);
    loaded_index_free(self->loaded);
    free(self);
}

/* With what a check reads on either side of it. */
static struct range span_of(const struct index *index, uint32_t member)
{
    uint64_t size = index_member_size(index, member);
    struct extent first = index_member_extent(index, member, 0);
    if (first.is_hole || first.length != size)
        return (struct range){0, UINT64_MAX}; /* sparse */
    uint64_t before = min_u64(index_has_rows(index) ? 1 : HEADER_BYTES, first.shard_offset);
    return (struct range){first.shard_offset - before, first.shard_offset + size + 1};
}

/* Whoever reads one field soon wants the others, so one request brings them if they lie close. */
static struct range sample_span(const struct index *index, uint32_t member)
{
    uint32_t sample = index_member_sample(index, member);
    struct range own = span_of(index, member), all = own;
    if (sample == NO_SAMPLE)
        return own;
    struct member_range members = index_sample_members(index, sample);
    uint64_t bytes = 0;
    for (uint32_t i = members.first; i < members.first + members.count; i++) {
        struct range span = span_of(index, i);
        all = (struct range){min_u64(all.start, span.start), max_u64(all.end, span.end)};
        bytes += index_member_size(index, i);
    }
    return all.end - all.start <= min_u64(bytes + SPARE_BYTES, STORE_NEAR_BYTES) ? all : own;
}

/* A large member comes in pieces, so that a look at its start is cheap and the rest is read ahead.
 */
static struct range near_of(struct range span, uint64_t offset, size_t size)
{
    if (span.end - span.start <= STORE_NEAR_BYTES)
        return span;
    struct range piece = store_scan_range(offset, size);
    return (struct range){max_u64(piece.start, span.start), min_u64(piece.end, span.end)};
}

static int verify(struct shard_content *self, uint32_t check, struct range near,
                  struct request *request)
{
    unsigned char bit = 1 << check % 8;
    if (!self->verified || self->verified[check / 8] & bit)
        return 0;
    int result = index_check_verify(&self->loaded->index, check, self->bytes, near, request);
    if (result == 0)
        self->verified[check / 8] |= bit;
    return result;
}

static int read_extents(struct shard_content *self, uint32_t member, char *bytes, size_t size,
                        uint64_t offset, struct request *request)
{
    const struct index *index = &self->loaded->index;
    struct range span = {0, UINT64_MAX};
    if (self->file.shard->is_costly)
        span = sample_span(index, member);
    int result = verify(self, member, near_of(span, span.start, 1), request);
    for (size_t done = 0, part; done < size && result == 0; done += part) {
        struct extent extent = index_member_extent(index, member, offset + done);
        part = min_u64(extent.length, size - done);
        if (extent.is_hole)
            memset(bytes + done, 0, part);
        else
            result = store_read_near(self->bytes, bytes + done, part, extent.shard_offset,
                                     near_of(span, extent.shard_offset, part), request);
    }
    if (result == 0 && self->verified && index_has_rows(index) && memchr(bytes, '\n', size))
        return index_check_fail(self->bytes, index_member_extent(index, member, 0).shard_offset,
                                &request->error);
    return result;
}

int shard_resolve(const struct open_shard *open, uint32_t number, struct shard_member *member,
                  struct request *request)
{
    struct shard_content *self = open->item->value;
    *member = (struct shard_member){.content = self, .number = number};
    if (!self->rows) {
        member->size = index_member_size(open->index, number);
        return 0;
    }
    int result = verify(self, 0, (struct range){UINT64_MAX, 0}, request);
    if (result == 0)
        result = parquet_row_size(self->rows, number, &member->size, request);
    return is_fault(result) ? -EIO : result;
}

int shard_read(const struct shard_member *member, void *bytes, size_t size, uint64_t offset,
               struct request *request)
{
    struct shard_content *self = member->content;
    if (!range_fits(offset, size, member->size))
        return FAIL(&request->error, EIO, "%s: a read past the end of member %u",
                    self->file.shard->name, member->number);
    if (size == 0)
        return 0;
    int result = self->rows
                     ? parquet_row_read(self->rows, member->number, bytes, size, offset, request)
                     : read_extents(self, member->number, bytes, size, offset, request);
    return is_fault(result) ? -EIO : result;
}

/* Where the part lies, if it is one small run of the shard's bytes; else an empty range. */
static struct range small_range(const struct index *index, const struct member_part *part)
{
    if (!part->size || part->size > SMALL_PART_BYTES ||
        !range_fits(part->offset, part->size, index_member_size(index, part->member)))
        return (struct range){0};
    struct extent extent = index_member_extent(index, part->member, part->offset);
    if (extent.is_hole || extent.length < part->size)
        return (struct range){0};
    return (struct range){extent.shard_offset, extent.shard_offset + part->size};
}

/* How many leading parts lie so close that one read of `span` is cheaper. */
static size_t count_neighbours(const struct index *index, const struct member_part *parts,
                               size_t count, struct range *span)
{
    *span = small_range(index, parts);
    size_t taken = span->end != 0;
    for (; taken && taken < count; taken++) {
        struct range next = small_range(index, &parts[taken]);
        if (next.start < span->end || next.start - span->end > SMALL_GAP_BYTES ||
            next.end - span->start > JOINED_BYTES)
            break;
        span->end = next.end;
    }
    return taken;
}

int shard_read_parts(const struct open_shard *open, const struct member_part *parts, size_t count,
                     struct request *request)
{
    const struct shard_content *self = open->item->value;
    bool may_join = !self->rows && !self->verified && !open->shard->is_costly;
    char joined[JOINED_BYTES];
    int result = 0;
    for (const struct member_part *end = parts + count; parts < end && result == 0;) {
        struct range span;
        size_t run = may_join ? count_neighbours(open->index, parts, end - parts, &span) : 0;
        if (run < 2) {
            struct shard_member member;
            TRY(shard_resolve(open, parts->member, &member, request));
            TRY(shard_read(&member, parts->bytes, parts->size, parts->offset, request));
            parts++;
            continue;
        }
        result = store_read(self->bytes, joined, span.end - span.start, span.start, request);
        for (; run && result == 0; run--, parts++)
            memcpy(parts->bytes, joined + (small_range(open->index, parts).start - span.start),
                   parts->size);
    }
    return is_fault(result) ? -EIO : result;
}

int shard_read_all(const struct open_shard *open, uint32_t number, uint64_t limit,
                   struct buffer *out, struct request *request)
{
    struct shard_member member;
    TRY(shard_resolve(open, number, &member, request));
    uint64_t size = member.size;
    if (size > limit)
        return FAIL(&request->error, EFBIG, "%s: a member of %s is past the limit of %s",
                    open->shard->name, text_of_size(size).text, text_of_size(limit).text);
    size_t before = out->size;
    int result = shard_read(&member, buffer_extend(out, size), size, 0, request);
    if (result)
        buffer_truncate(out, before);
    return result;
}
