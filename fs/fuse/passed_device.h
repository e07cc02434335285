/*
 * The mount point /dev/fd/N: a descriptor of /dev/fuse with which another program has mounted, as
 * Apptainer and CSI drivers do for a daemon that has no right to.
 */
#pragma once

#include "base/error.h"

bool passed_device_is_named(const char *point);

/* Checks the descriptor, and keeps it for the daemon. The caller frees `*point`. */
int passed_device_adopt(const char *given, char **point, struct error *error);
