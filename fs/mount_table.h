/* What this process's table of mounts says. */
#pragma once

#include <stdbool.h>

/* Both texts are "" if nothing is mounted there. */
struct mounted {
    char *type, *source;
    bool is_image;  /* a mount of ours by the kernel */
    bool is_direct; /* which reads with direct I/O */
};

/* The topmost mount at `point`. */
struct mounted mount_table_find(const char *point);
void mounted_free(struct mounted *mounted);

/* Whether an image with this file's name is mounted. */
bool mount_table_has_image(const char *path);
