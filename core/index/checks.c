#include "index/checks.h"

#include <inttypes.h>
#include <xxhash.h>

enum { HEADER_BYTES = 512, BYTE_ORDER_MARK_BYTES = 3 };

static bool is_parquet(const struct index *index)
{
    return index->sections[SECTION_ROW_GROUPS].count;
}

uint32_t index_check_count(const struct index *index)
{
    return is_parquet(index) ? 1 : index->member_count;
}

/* Empty for a member with no stored bytes, which cannot be wrong. */
static struct range hashed_range(const struct index *index, uint32_t check)
{
    if (is_parquet(index)) {
        const struct section *section = &index->sections[SECTION_ROW_GROUPS];
        const struct index_row_group *groups = section->items;
        return (struct range){groups[section->count - 1].start, groups[section->count - 1].end};
    }
    for (uint64_t at = 0, size = index_member_size(index, check); at < size;) {
        struct extent extent = index_member_extent(index, check, at);
        uint64_t data = extent.shard_offset;
        if (!extent.is_hole)
            return (struct range){data - min_u64(HEADER_BYTES, data), data};
        at += extent.length;
    }
    return (struct range){0, 0};
}

static int hash_range(struct store *store, struct range range, struct range near, uint32_t *hash,
                      struct request *request)
{
    size_t size = range.end - range.start;
    char *bytes = xmalloc(size);
    int result = store_read_near(store, bytes, size, range.start, near, request);
    *hash = result ? 0 : (uint32_t)XXH3_64bits(bytes, size);
    free(bytes);
    return result;
}

int index_checks_make(const struct index *index, struct store *store, struct buffer *section,
                      struct request *request)
{
    if (index->sections[SECTION_SEEK_TABLE].count || index->sections[SECTION_ROWS].count)
        return 0;
    int result = 0;
    for (uint32_t check = 0; check < index_check_count(index) && result == 0; check++) {
        struct range range = hashed_range(index, check);
        uint32_t hash;
        result = hash_range(store, range, store_scan_range(range.start, range.end - range.start),
                            &hash, request);
        buffer_append(section, &hash, sizeof hash);
    }
    return result;
}

int index_check_fail(const struct store *store, uint64_t offset, struct error *error)
{
    return FAIL(error, EIO,
                "%s: at byte %" PRIu64 " it is not what its published index describes; restore "
                "the shard, or publish its index again",
                store->name, offset);
}

static int verify_line(const struct index *index, uint32_t row, struct store *store,
                       struct range near, struct request *request)
{
    struct extent line = index_member_extent(index, row, 0);
    uint64_t start = line.shard_offset, end = start + line.length;
    char before = '\n', after = '\n';
    int result = 0;
    if (row > 0 || start > BYTE_ORDER_MARK_BYTES)
        result = store_read_near(store, &before, 1, start - 1, near, request);
    if (result == 0 && end < store->size) {
        struct range itself = {end, end + 1};
        result = store_read_near(store, &after, 1, end, end < near.end ? near : itself, request);
    }
    if (result == 0 && (before != '\n' || (after != '\n' && after != '\r')))
        return index_check_fail(store, start, &request->error);
    return result;
}

int index_check_verify(const struct index *index, uint32_t check, struct store *store,
                       struct range near, struct request *request)
{
    if (index->sections[SECTION_ROWS].count)
        return verify_line(index, check, store, near, request);
    const struct section *checks = &index->sections[SECTION_CHECKS];
    struct range range = hashed_range(index, check);
    uint32_t hash;
    int result = hash_range(store, range, range.start < near.end ? near : range, &hash, request);
    if (result == 0 && (check >= checks->count || ((const uint32_t *)checks->items)[check] != hash))
        return index_check_fail(store, range.start, &request->error);
    return result;
}
