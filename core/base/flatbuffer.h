/*
 * Reads a FlatBuffer in place. A read outside it gives zero and marks it as broken, which the
 * caller checks before it trusts anything. Places are offsets in the buffer, and 0 stands for a
 * table or a field that is absent.
 */
#pragma once

#include "base/util.h"

struct flatbuffer {
    const uint8_t *bytes;
    size_t size;
    bool broken;
};

/* Its items lie within the buffer. A string is a vector of bytes. */
struct flat_vector {
    uint64_t start, count;
};

/* `width` is at most 8 bytes. */
uint64_t flat_number(struct flatbuffer *flat, uint64_t at, size_t width);

static inline uint64_t flat_root(struct flatbuffer *flat)
{
    return flat_number(flat, 0, 4);
}

/* A writer leaves out a scalar that has its default value, which `absent` then gives. */
uint64_t flat_scalar_or(struct flatbuffer *flat, uint64_t table, unsigned field, size_t width,
                        uint64_t absent);

static inline uint64_t flat_scalar(struct flatbuffer *flat, uint64_t table, unsigned field,
                                   size_t width)
{
    return flat_scalar_or(flat, table, field, width, 0);
}

uint64_t flat_child(struct flatbuffer *flat, uint64_t table, unsigned field);
struct flat_vector flat_vector(struct flatbuffer *flat, uint64_t table, unsigned field,
                               size_t width);

/* Item `i` of a vector of 32-bit numbers, or of tables. */
uint32_t flat_word_in(struct flatbuffer *flat, struct flat_vector vector, uint64_t i);
uint64_t flat_table_in(struct flatbuffer *flat, struct flat_vector vector, uint64_t i);
