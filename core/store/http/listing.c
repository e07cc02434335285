#include "store/http/listing.h"

#include <string.h>

#include "base/cache.h"
#include "base/limits.h"
#include "base/name_map.h"
#include "base/text.h"
#include "store/location.h"
#include "store/stores.h"

enum { MOST_ENTRIES = 3 * LIMIT_SHARDS, MOST_PAGES = 100000 };

struct listing {
    struct strings names;
    struct name_map kinds; /* a bit for each, since in S3 a name can be both */
    bool exists;
};

struct loading {
    struct stores *stores;
    const char *directory;
    listing_page_fn *read_page;
};

void listing_free(void *value)
{
    struct listing *listing = value;
    strings_free(&listing->names);
    name_map_free(&listing->kinds);
    free(listing);
}

void listing_add(struct listing *listing, const char *name, enum store_kind kind)
{
    bool added;
    if (!*name || strchr(name, '/') || strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
        return;
    *name_map_add(&listing->kinds, 0, name, strlen(name), &added) |= 1U << kind;
    if (added)
        strings_add(&listing->names, xstrdup(name));
}

static bool has(const struct listing *listing, const char *name, enum store_kind kind)
{
    const uint32_t *kinds = name_map_find(&listing->kinds, 0, name, strlen(name));
    return kinds && *kinds & 1U << kind;
}

static int read_pages(const struct loading *loading, struct listing *listing,
                      struct request *request)
{
    SCOPED(name_map_free) struct name_map cursors = {0};
    SCOPED_FREE char *cursor = NULL;
    while (cursors.count < MOST_PAGES && listing->names.count <= MOST_ENTRIES &&
           listing->kinds.names.size + cursors.names.size <= LIMIT_NAME_POOL_BYTES) {
        SCOPED_FREE char *next = NULL;
        int result = loading->read_page(loading->stores, loading->directory, cursor, listing, &next,
                                        request);
        if (result == -ENOENT) /* a later page that is gone must not pass for an empty directory */
            return cursor ? -EIO : 0;
        TRY(result);
        listing->exists = true;
        if (!next)
            return 0;
        bool added;
        name_map_add(&cursors, 0, next, strlen(next), &added);
        if (!added)
            return FAIL(&request->error, EIO, "the server's pages go round in a circle");
        free(cursor);
        cursor = STEAL(next);
    }
    return FAIL(&request->error, EIO, "longer than the limit of %s entries, %s pages or %s",
                text_of_count(MOST_ENTRIES).text, text_of_count(MOST_PAGES).text,
                text_of_size(LIMIT_NAME_POOL_BYTES).text);
}

static int load(void *context, struct cache_item *item, struct request *request)
{
    const struct loading *loading = context;
    struct listing *listing = xcalloc(1, sizeof *listing);
    int result = read_pages(loading, listing, request);
    if (result) {
        error_prefix(&request->error, "cannot list %s: ", loading->directory);
        listing_free(listing);
        return result;
    }
    *item = (struct cache_item){listing, 2 * listing->kinds.names.size};
    return 0;
}

static char *without_slashes(const char *location)
{
    const char *address = location_skip_address(location), *end = address + strlen(address);
    while (end > address && end[-1] == '/')
        end--;
    return xstrndup(location, (size_t)(end - location));
}

static struct cache_key key_of(const char *location)
{
    SCOPED_FREE char *bare = without_slashes(location);
    return block_key_of(bare, strlen(bare));
}

/* Sets `*item` also if the directory turns out not to exist. */
static int get(struct stores *stores, const char *directory, listing_page_fn *read_page,
               struct cache_item **item, struct request *request)
{
    SCOPED_FREE char *bare = without_slashes(directory);
    struct loading loading = {stores, bare, read_page};
    TRY(cache_get(stores->listings, key_of(bare), load, &loading, item, request));
    const struct listing *listing = (*item)->value;
    return listing->exists ? 0 : FAIL(&request->error, ENOENT, "%s: no such directory", bare);
}

int listing_visit(struct stores *stores, const char *directory, listing_page_fn *read_page,
                  store_visit_fn *visit, void *context, struct request *request)
{
    SCOPED_ITEM item = NULL;
    TRY(get(stores, directory, read_page, &item, request));
    const struct listing *listing = item->value;
    for (size_t i = 0; i < listing->names.count; i++)
        for (enum store_kind kind = STORE_OBJECT; kind <= STORE_DIRECTORY; kind++)
            if (has(listing, listing->names.items[i], kind))
                TRY(visit(context, listing->names.items[i], kind));
    return 0;
}

int listing_probe(struct stores *stores, const char *location, listing_page_fn *read_page,
                  struct store_entry *entry, struct request *request)
{
    SCOPED_FREE char *bare = without_slashes(location);
    SCOPED_FREE char *directory = location_directory(bare);
    SCOPED_ITEM item = NULL;
    TRY(get(stores, directory, read_page, &item, request));
    for (enum store_kind kind = STORE_OBJECT; kind <= STORE_DIRECTORY; kind++)
        if (has(item->value, basename(bare), kind))
            *entry = (struct store_entry){.kind = kind, .identity = key_of(bare)};
    return entry->kind == STORE_UNKNOWN ? FAIL(&request->error, ENOENT, "%s", strerror(ENOENT)) : 0;
}

int listing_probe_directory(struct stores *stores, const char *directory,
                            listing_page_fn *read_page, struct store_entry *entry,
                            struct request *request)
{
    SCOPED_ITEM item = NULL;
    TRY(get(stores, directory, read_page, &item, request));
    *entry = (struct store_entry){.kind = STORE_DIRECTORY, .identity = key_of(directory)};
    return 0;
}

bool listing_has_parent(struct stores *stores, const char *location)
{
    SCOPED_FREE char *directory = location_directory(location);
    return cache_has(stores->listings, key_of(directory));
}
