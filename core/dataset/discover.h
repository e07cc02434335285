/* The files below a directory that could be shards, or its manifest. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* The names under which a directory's manifest is looked for. */
enum { MANIFEST_NAME_COUNT = 3 };
extern const char *const manifest_names[MANIFEST_NAME_COUNT];

/* Appends the paths of the shards, and those of img2dataset's stats, in natural order. Opens none
 * of them. */
int discover_files(const char *directory, struct strings *paths, struct error *error);
