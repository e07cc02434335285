/* The demo's pictures: a coloured shape for each class, and the sample's number in a corner. */
#pragma once

#include "base/buffer.h"

enum { PICTURE_CLASSES = 12 };

/* "red-disc". The caller frees it. */
char *picture_class_name(unsigned label);

/* Appends a JPEG. The same arguments draw the same picture. */
void picture_draw(unsigned label, unsigned number, struct buffer *jpeg);
