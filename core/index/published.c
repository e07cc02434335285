#include "index/published.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

#include "base/log.h"
#include "base/text.h"
#include "store/blocks/cache.h"
#include "store/location.h"

enum { SHOWN_NAME_BYTES = 150 };

struct published {
    char *directory;
    struct stores *stores;
    struct index_memory *memory;
    uint64_t salt; /* downloads are kept for one mount, as anyone may publish again */
    atomic_bool warned;
};

struct published *published_create(const char *directory, struct stores *stores,
                                   struct index_memory *memory)
{
    struct published *published = xmalloc(sizeof *published);
    *published = (struct published){.directory = location_absolute(directory),
                                    .stores = stores,
                                    .memory = memory,
                                    .salt = block_key_random().low};
    return published;
}

void published_destroy(struct published *published)
{
    if (!published)
        return;
    free(published->directory);
    free(published);
}

static char *location_of(const struct published *published, const struct index_key *key)
{
    SCOPED_FREE char *name = location_file_name(key->shard_location);
    SCOPED(buffer_free) struct buffer facts = {0};
    buffer_append(&facts, &key->identity->size, sizeof key->identity->size);
    buffer_append(&facts, key->identity->content, sizeof key->identity->content);
    buffer_append_text(&facts, name);
    index_key_describe(key, &facts);

    /* The name is there for people, in letters that no URL or upload tool changes. */
    for (char *at = name; *at; at++)
        if (!isalnum((unsigned char)*at) && *at != '-' && (*at != '.' || at == name))
            *at = '_';
    SCOPED_FREE char *file = xformat("%.*s.%016" PRIx64 ".v%d.%s", SHOWN_NAME_BYTES, name,
                                     (uint64_t)XXH3_64bits(facts.data, facts.size), INDEX_VERSION,
                                     index_key_ending(key));
    return location_join(published->directory, file);
}

static int fetch(struct published *published, const char *location, struct buffer *bytes,
                 struct request *request)
{
    struct block_cache *blocks =
        location_is_costly(location) ? stores_blocks(published->stores) : NULL;
    struct cache_key key = block_key_of(location, strlen(location));
    key.high ^= published->salt;
    if (blocks && block_cache_recall(blocks, key, bytes))
        return 0;
    int result = store_fetch(published->stores, location, INDEX_MAX_BYTES, bytes, request);
    if (result == 0 && blocks)
        block_cache_remember(blocks, key, bytes->data, bytes->size);
    return result;
}

static int load(struct published *published, const struct index_key *key,
                struct loaded_index **loaded, struct request *request)
{
    SCOPED_FREE char *location = location_of(published, key);
    SCOPED(buffer_free) struct buffer bytes = {0};
    TRY(fetch(published, location, &bytes, request));
    SCOPED_INDEX found = NULL;
    if (loaded_index_from_bytes(published->memory, &bytes, &found, &request->error) ||
        index_require_key(&found->index, key, false, &request->error)) {
        SCOPED_FREE char *shown = location_for_display(location);
        error_prefix(&request->error, "%s: ", shown);
        return -EBADMSG;
    }
    *loaded = STEAL(found);
    return 0;
}

int published_find(struct published *published, const struct index_key *key,
                   struct loaded_index **loaded, struct request *request)
{
    int result = load(published, key, loaded, request);
    /* While a server is in trouble, a thousand nodes must not all turn to reading whole shards. */
    bool is_shortage = result == -ENOMEM || result == -EMFILE || result == -ENFILE;
    return result == -EINTR || result == -EIO || is_shortage ? result : 0;
}

int published_load(struct published *published, const struct index_key *key,
                   struct loaded_index **loaded, struct request *request)
{
    TRY(published_find(published, key, loaded, request));
    if (!*loaded && !atomic_exchange(&published->warned, true))
        log_warning("%s; this shard, and any other without a published %s, is read whole to make "
                    "one here. To publish them, run `shardfs index` with this --index-dir%s%s",
                    request->error.text, index_key_is_for_labels(key) ? "label file" : "index",
                    index_key_is_for_labels(key) ? " and --label" : "",
                    key->cuts_at_last_dot ? " and --key" : "");
    return 0;
}

int published_save(struct published *published, const struct index_key *key,
                   struct index_writer *writer, struct request *request)
{
    SCOPED_FREE char *location = location_of(published, key);
    SCOPED(buffer_free) struct buffer bytes = {0};
    index_writer_finish(writer, key->identity, &bytes);
    return store_put(published->stores, location, bytes.data, bytes.size, request);
}
