/* The files below a directory that could be shards. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Appends their paths, and those of img2dataset's stats, in natural order. Opens none of them. */
int discover_files(const char *directory, struct strings *paths, struct error *error);
