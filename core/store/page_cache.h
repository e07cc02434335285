/*
 * Keeps a local file's bytes out of the page cache when the mount will cache them itself, and
 * leaves alone what was there before. Nothing here bears on the bytes read. Any thread may call.
 */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"

struct page_cache;

/* The descriptor stays the caller's, and must outlive the result. */
struct page_cache *page_cache_create(int descriptor, uint64_t size);
void page_cache_destroy(struct page_cache *cache);

/*
 * One preadv2 of bytes that will not be read again, and that lie within `sample`. Unless
 * `may_block` it has RWF_NOWAIT, which is how cached pages are told from others.
 */
ssize_t page_cache_read_once(struct page_cache *cache, void *bytes, size_t size, uint64_t offset,
                             struct range sample, bool may_block);

/* Call it before any other read of the descriptor, which then has the kernel's usual readahead. */
void page_cache_expect_reuse(struct page_cache *cache);
