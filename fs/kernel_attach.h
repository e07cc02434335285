/* Has the kernel mount an image, with the shards as its devices. */
#pragma once

#include "erofs/devices.h"

enum direct_io { DIRECT_IO_IF_IT_PAYS, DIRECT_IO_ALWAYS, DIRECT_IO_NEVER };

struct attachment {
    const char *image, *point;
    const struct devices *devices;
    struct stores *stores;
    enum direct_io direct_io;
    bool forbids_programs;
};

/* Fails if this user or this kernel certainly cannot, for asking before long work. */
int kernel_check_usable(struct error *error);

/* Likewise, unless the kernel takes an empty image in that directory. */
int kernel_check_directory(const char *directory, struct error *error);

/* Likewise, with a shard from each filesystem. They need only be listed. */
int kernel_check_shards(const char *directory, const struct devices *devices, struct error *error);

/* Nothing appears at the mount point unless the shards are still those that were indexed. */
int kernel_attach(const struct attachment *attachment, struct request *request);
