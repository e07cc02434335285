/*
 * A kernel mount has no daemon to ask, so its image carries a report, which the mount shows as an
 * extended attribute of its top. That lasts even if the image's file is removed.
 */
#pragma once

#include "workspace.h"

/* The report for an image. `dataset` is fit to be shown. */
void kernel_status_write(const struct workspace *workspace, const char *dataset, uint64_t inodes,
                         struct buffer *out);

/* The report of the kernel mount at `point`, with what only the table of mounts knows. */
int kernel_status_fetch(const char *point, struct buffer *out, struct error *error);

/* Logs the problems that were met when its image was written, except those just logged. */
void kernel_status_repeat_problems(const char *point);
