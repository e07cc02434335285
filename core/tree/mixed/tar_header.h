/* The headers of a generated tar, in GNU's format, which has room for any name and size. */
#pragma once

#include "tree/mixed/window.h"

enum { TAR_BLOCK = 512, TAR_END_BYTES = 2 * TAR_BLOCK };

static inline size_t mixed_header_padding(uint64_t size)
{
    return -size % TAR_BLOCK;
}

/* The bytes before the data of a member with this field. */
uint64_t mixed_header_size(const char *field);

/* Places those of member "<position>.<field>" at `at`, and returns where its data starts. */
uint64_t mixed_header_put(const struct reading *window, uint64_t at, uint64_t position,
                          const char *field, uint64_t size);
