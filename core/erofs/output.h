/* A file that is written from start to end, with a few places filled in later. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Set the first three and zero the rest. Nothing more is written after a failure. */
struct output_file {
    int descriptor;
    const char *path;
    pthread_mutex_t lock; /* for callers to hold, while several threads write */
    uint64_t written;
    struct buffer waiting;
    int failure; /* an errno */
};

static inline uint64_t output_size(const struct output_file *out)
{
    return out->written + out->waiting.size;
}

void output_append(struct output_file *out, const void *bytes, size_t size);

/* Appends zeros up to a multiple of `step`, and returns the size. */
uint64_t output_align(struct output_file *out, size_t step);

/* Replaces bytes that one call appended. */
void output_patch(struct output_file *out, uint64_t offset, const void *bytes, size_t size);

void output_flush(struct output_file *out);

/* Fails if any write has, or the file is too large for an image. */
int output_check(const struct output_file *out, struct error *error);
