#include "base/flatbuffer.h"

#include <string.h>

uint64_t flat_number(struct flatbuffer *flat, uint64_t at, size_t width)
{
    uint64_t value = 0;
    if (range_fits(at, width, flat->size))
        memcpy(&value, flat->bytes + at, width);
    else
        flat->broken = true;
    return value;
}

static uint64_t place_of(struct flatbuffer *flat, uint64_t table, unsigned field)
{
    if (!table)
        return 0;
    uint64_t layout = table - (int32_t)flat_number(flat, table, 4), entry = 4 + 2 * field;
    uint64_t offset =
        entry < flat_number(flat, layout, 2) ? flat_number(flat, layout + entry, 2) : 0;
    return offset ? table + offset : 0;
}

uint64_t flat_scalar_or(struct flatbuffer *flat, uint64_t table, unsigned field, size_t width,
                        uint64_t absent)
{
    uint64_t at = place_of(flat, table, field);
    return at ? flat_number(flat, at, width) : absent;
}

uint64_t flat_child(struct flatbuffer *flat, uint64_t table, unsigned field)
{
    uint64_t at = place_of(flat, table, field);
    return at ? at + flat_number(flat, at, 4) : 0;
}

struct flat_vector flat_vector(struct flatbuffer *flat, uint64_t table, unsigned field,
                               size_t width)
{
    uint64_t at = flat_child(flat, table, field);
    if (!at)
        return (struct flat_vector){0, 0};
    struct flat_vector vector = {at + 4, flat_number(flat, at, 4)};
    if (range_fits(vector.start, vector.count * width, flat->size))
        return vector;
    flat->broken = true;
    return (struct flat_vector){0, 0};
}

uint32_t flat_word_in(struct flatbuffer *flat, struct flat_vector vector, uint64_t i)
{
    flat->broken |= i >= vector.count;
    return i < vector.count ? flat_number(flat, vector.start + 4 * i, 4) : 0;
}

uint64_t flat_table_in(struct flatbuffer *flat, struct flat_vector vector, uint64_t i)
{
    uint32_t offset = flat_word_in(flat, vector, i);
    return offset ? vector.start + 4 * i + offset : 0;
}
