/* Small files that are made whole when first needed, and kept in a bounded cache. */
#pragma once

#include "base/buffer.h"
#include "tree/tree.h"

/* Appends the file, which must have the same bytes each time. */
typedef int generate_fn(struct node file, struct buffer *out, struct request *request);

/* A view all of whose places are such files: `static const struct generated X = GENERATED(fn);` */
struct generated {
    struct view_ops ops;
    generate_fn *generate;
};
#define GENERATED(function)                                        \
    {                                                              \
        {.stat = generated_stat, .read = generated_read}, function \
    }

int generated_stat(struct node file, struct entry *entry, struct request *request);
int generated_read(struct node file, struct reading *reading, struct request *request);
