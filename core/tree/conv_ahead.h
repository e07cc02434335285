/* Computes the next files of conv/ for a reader that goes in order. Any thread may call. */
#pragma once

#include "conv/results.h"
#include "tree/tree.h"

/* Which tensor a part of conv/ shows of each image. */
struct conv_lens {
    struct results *results;
    struct conv_ahead *ahead;
    const struct layer *layer;
    enum tensor_kind kind;
};

/* free() it after runtime_stop(). */
struct conv_ahead *conv_ahead_create(struct runtime *runtime);

/* `image` is a file in one of the by- views. */
int conv_key_of(const struct conv_lens *lens, struct node image, struct result_key *key,
                struct request *request);

/* A reader has begun the tensor of `image`. Never waits. */
void conv_ahead_note_read(const struct conv_lens *lens, struct node image);
