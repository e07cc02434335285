/* What the keys of -o that are not options mean to a kernel mount. */
#pragma once

#include "erofs/image.h"
#include "kernel_attach.h"

struct kernel_keys {
    struct image_access access;
    enum direct_io direct_io;
    bool allows_others, forbids_programs;
};

int kernel_keys_parse(const struct strings *given, struct kernel_keys *keys, struct error *error);

/* The kernel reads shards as root, so others are kept out if they could not read one themselves. */
void kernel_keys_limit_access(struct kernel_keys *keys, const struct devices *devices);
