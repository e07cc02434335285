/* Images in the cache directory. One is named by its key, and never changes. */
#pragma once

#include "base/claims.h"

#define IMAGE_CACHE_DIR "kernel"

struct image_header;

/* The caller frees it. */
char *image_cache_path(const char *cache_dir, struct cache_key key);

/* Whether a file of that name is an image of any version, or is being written as one. */
bool image_cache_owns_name(const char *name);

/*
 * Whether the image is there, is this user's, and is right to its last byte. That counts as a use
 * of it. One that is damaged is logged.
 */
bool image_cache_has(const char *path, struct cache_key key);

/* The header that the file should have, for which it reads the rest. Sets errno. */
bool image_make_header(int file, struct cache_key key, struct image_header *header);
