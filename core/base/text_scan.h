/* Searches of text, 16 bytes at a time. Most of the time that rows take is spent in them. */
#pragma once

#include <string.h>

#include "base/util.h"

typedef unsigned char byte_vector __attribute__((vector_size(16)));

static inline byte_vector vector_load(const char *bytes)
{
    byte_vector loaded;
    memcpy(&loaded, bytes, sizeof loaded);
    return loaded;
}

/* The position of the first that is not 0, or else 16. */
static inline size_t vector_first(byte_vector marks)
{
    uint64_t halves[2];
    memcpy(halves, &marks, sizeof halves);
    if (!(halves[0] | halves[1]))
        return sizeof marks;
    return (size_t)(halves[0] ? __builtin_ctzll(halves[0]) : 64 + __builtin_ctzll(halves[1])) / 8;
}

/* Returns the first byte that is not ASCII, or `end`. */
static inline const char *pass_ascii(const char *at, const char *end)
{
    for (; end - at >= 64; at += 64) {
        byte_vector all =
            vector_load(at) | vector_load(at + 16) | vector_load(at + 32) | vector_load(at + 48);
        if (vector_first(all & 0x80) < sizeof all)
            break;
    }
    for (; end - at >= (ptrdiff_t)sizeof(byte_vector); at += sizeof(byte_vector)) {
        size_t first = vector_first(vector_load(at) & 0x80);
        if (first < sizeof(byte_vector))
            return at + first;
    }
    while (at < end && (unsigned char)*at < 0x80)
        at++;
    return at;
}

/*
 * Returns the first byte that does not stand for itself in a string of JSON, or `end`. Those before
 * it are copied to `out` unless that is NULL, which needs room for all up to `end`.
 */
static inline const char *pass_unescaped(const char *at, const char *end, char *out)
{
    size_t size = (size_t)(end - at), done = 0;
    for (; size - done >= sizeof(byte_vector); done += sizeof(byte_vector)) {
        byte_vector bytes = vector_load(at + done);
        if (out)
            memcpy(out + done, &bytes, sizeof bytes);
        size_t first =
            vector_first((byte_vector)((bytes == '"') | (bytes == '\\') | (bytes < ' ')));
        if (first < sizeof bytes)
            return at + done + first;
    }
    for (; done < size && at[done] != '"' && at[done] != '\\' && (unsigned char)at[done] >= ' ';
         done++)
        if (out)
            out[done] = at[done];
    return at + done;
}
