/* Captions in pictures, in capitals of three by five dots, so that no font need be installed. */
#pragma once

#include "base/util.h"

enum { LETTER_WIDTH = 8, LETTER_HEIGHT = 10 }; /* in pixels, with the gap that follows a letter */

/* Sets every byte of its pixels to `ink`. What is no letter, digit or common mark shows as "?". */
void lettering_draw(uint8_t *corner, size_t pixel_bytes, size_t pitch, const char *text,
                    uint8_t ink);
