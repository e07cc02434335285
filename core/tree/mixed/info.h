/*
 * tars/_info.json, in timm's form, for a share of `length` positions. It can list ten million
 * tars, so any part of it is made without the rest.
 */
#pragma once

#include "base/util.h"

#define MIXED_PREFIX "mixed-"
#define MIXED_TAR_SUFFIX ".tar"

uint64_t mixed_info_size(uint64_t length);

/* The range lies within the file. */
void mixed_info_read(uint64_t length, void *bytes, size_t size, uint64_t offset);
