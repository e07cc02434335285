/*
 * The directories of a server that lists them in pages. Each is asked for once, and kept for the
 * life of the stores. Locations may end with slashes. Any thread may call.
 */
#pragma once

#include "store/store.h"

#define LISTING_PAGE_BYTES (UINT64_C(64) << 20)

struct listing;

/*
 * Adds one page of `directory`, which ends with no slash. `cursor` is NULL for the first page. Sets
 * `*next` to the cursor of the next page if there is one, and the caller frees that. -ENOENT for
 * the first page means that there is no such directory.
 */
typedef int listing_page_fn(struct stores *stores, const char *directory, const char *cursor,
                            struct listing *listing, char **next, struct request *request);

/* Passes over a name that no directory could hold. */
void listing_add(struct listing *listing, const char *name, enum store_kind kind);

/* As store_list(). */
int listing_visit(struct stores *stores, const char *directory, listing_page_fn *read_page,
                  store_visit_fn *visit, void *context, struct request *request);

/* As store_probe(), from the listing of the directory above. */
int listing_probe(struct stores *stores, const char *location, listing_page_fn *read_page,
                  struct store_entry *entry, struct request *request);

/* As store_probe(), for what can only be a directory, from its own listing. */
int listing_probe_directory(struct stores *stores, const char *directory,
                            listing_page_fn *read_page, struct store_entry *entry,
                            struct request *request);

/* Whether listing_probe() would need no request. */
bool listing_has_parent(struct stores *stores, const char *location);

/* For the cache in `struct stores`. */
void listing_free(void *value);
