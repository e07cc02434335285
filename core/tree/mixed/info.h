/*
 * tars/_info.json, in timm's form, for a sequence of `length` positions. It can list ten million
 * tars, so any part of it is made without the rest.
 */
#pragma once

#include "sequence/batching.h"
#include "tree/tree.h"

#define MIXED_PREFIX "mixed-"
#define MIXED_TAR_SUFFIX ".tar"

/* Fills the part of the file that `window` asks for, and returns the size of the whole file. */
uint64_t mixed_info_put(const struct reading *window, struct batching batching, uint64_t length);
uint64_t mixed_info_size(struct batching batching, uint64_t length);
