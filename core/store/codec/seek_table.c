#include "store/codec/seek_table.h"

static bool points_are_sound(const struct seek_table *table, size_t window_bytes)
{
    const struct seek_point *points = table->points;
    for (uint64_t i = 0; i < table->header->point_count; i++)
        if (!range_fits(points[i].window_offset, points[i].window_size, window_bytes) ||
            points[i].bit_count > 7 ||
            points[i].compressed > table->header->piece_count * SEEK_PIECE_BYTES ||
            (i && (points[i].decompressed <= points[i - 1].decompressed ||
                   points[i].compressed < points[i - 1].compressed)))
            return false;
    return table->header->point_count && points[0].decompressed == 0;
}

bool seek_table_parse(struct seek_table *table, const void *bytes, size_t size)
{
    const struct seek_header *header = bytes;
    if (size < sizeof *header || header->version != SEEK_TABLE_VERSION ||
        header->codec >= SEEK_CODECS || header->size > INT64_MAX)
        return false;
    size -= sizeof *header;
    if (header->point_count > size / sizeof *table->points)
        return false;
    size -= header->point_count * sizeof *table->points;
    if (header->piece_count > size / sizeof *table->checksums)
        return false;
    table->header = header;
    table->points = (const void *)(header + 1);
    table->checksums = (const void *)(table->points + header->point_count);
    table->windows = (const void *)(table->checksums + header->piece_count);
    return points_are_sound(table, size - header->piece_count * sizeof *table->checksums);
}

const struct seek_point *seek_table_find(const struct seek_table *table, uint64_t offset)
{
    uint64_t count = table->header->point_count;
    return &table->points[SEARCH(i, count, table->points[i].decompressed <= offset) - 1];
}

const struct seek_point *seek_table_next(const struct seek_table *table,
                                         const struct seek_point *point)
{
    return point + 1 < table->points + table->header->point_count ? point + 1 : NULL;
}
