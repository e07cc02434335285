/* Between decode.c and the decoder of each format. The caller frees the pixels after a failure. */
#pragma once

#include "conv/decode.h"

/* Sets the size, checks it against the limit, and makes room for the pixels. */
int image_allocate(struct image *image, uint32_t width, uint32_t height, struct error *error);

static inline uint8_t *image_row(const struct image *image, uint32_t y)
{
    return image->pixels + (size_t)y * image->width * 3;
}

/* `columns` may be NULL, for all; with no `choose`, no pixel is wanted. */
int image_decode_jpeg(const void *bytes, size_t size, const struct column_choice *columns,
                      struct image *image, struct request *request);
int image_decode_png(const void *bytes, size_t size, struct image *image, struct request *request);
