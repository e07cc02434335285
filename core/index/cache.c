#include "index/cache.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/file.h"
#include "base/log.h"
#include "base/path.h"
#include "base/text.h"
#include "store/location.h"

/* Past this total, indexes are mapped where that is safe, so that the kernel can drop them. */
enum { COPIED_BYTES = 24 << 20 };

/* `shardfs cache prune` takes a file's time for its last use. */
enum { TOUCH_SECONDS = 86400 };

struct index_cache {
    char *directory; /* NULL if there is none */
    struct safe_maps *maps;
    atomic_size_t copied_bytes;
    atomic_bool warned;
};

struct index_cache *index_cache_create(const struct runtime *runtime)
{
    struct index_cache *cache = xcalloc(1, sizeof *cache);
    cache->directory = runtime->cache_dir ? path_join(runtime->cache_dir, INDEX_CACHE_DIR) : NULL;
    cache->maps = safe_maps_create();
    return cache;
}

void index_cache_destroy(struct index_cache *cache)
{
    safe_maps_destroy(cache->maps);
    free(cache->directory);
    free(cache);
}

/* By content, time and file name, not by path: a dataset that is moved keeps its indexes. */
static char *path_of(const struct index_cache *cache, const struct index_key *key)
{
    struct buffer described = {0};
    char *name = location_name(key->shard_location);
    buffer_append(&described, key->identity, sizeof *key->identity);
    buffer_printf(&described, "%s/%s", name, key->label_source ? key->label_source : "");
    XXH128_hash_t hash = XXH3_128bits(described.data, described.size);
    buffer_free(&described);
    free(name);
    return xformat("%s/%016" PRIx64 "%016" PRIx64 ".v%d.%s", cache->directory, hash.high64,
                   hash.low64, INDEX_VERSION, key->label_source ? "labels" : "index");
}

bool index_cache_owns_name(const char *name)
{
    return strspn(name, "0123456789abcdef") == 32 && text_starts_with(name + 32, ".v");
}

static struct loaded_index *wrap(struct index_cache *cache, void *bytes, size_t size,
                                 struct safe_map *map)
{
    struct loaded_index *loaded = xmalloc(sizeof *loaded);
    *loaded = (struct loaded_index){.cache = cache, .bytes = bytes, .size = size, .map = map};
    if (!map)
        cache->copied_bytes += size;
    return loaded;
}

void loaded_index_free(void *value)
{
    struct loaded_index *loaded = value;
    if (loaded->map) {
        safe_map_close(loaded->cache->maps, loaded->map);
    } else {
        loaded->cache->copied_bytes -= loaded->size;
        free(loaded->bytes);
    }
    free(loaded);
}

static struct loaded_index *read_or_map(struct index_cache *cache, int file)
{
    struct stat status;
    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > INDEX_MAX_BYTES)
        return NULL;
    if (time(NULL) - status.st_mtime > TOUCH_SECONDS)
        futimens(file, NULL);
    size_t size = (size_t)status.st_size;
    bool is_full = cache->copied_bytes + size > COPIED_BYTES;
    struct safe_map *map = is_full ? safe_map_open(cache->maps, file, size) : NULL;
    if (map)
        return wrap(cache, map->bytes, size, map);
    void *copy = xmalloc(size);
    if (file_read_exactly(file, copy, size, 0))
        return wrap(cache, copy, size, NULL);
    free(copy);
    return NULL;
}

bool index_fits_key(const struct index *index, const struct index_key *key, bool same_copy)
{
    struct shard_identity identity = index->header->identity;
    if (!same_copy)
        identity.version = key->identity->version;
    return memcmp(&identity, key->identity, sizeof identity) == 0 &&
           (index->header->kind == INDEX_KIND_LABELS) == (key->label_source != NULL);
}

struct loaded_index *index_cache_load(struct index_cache *cache, const struct index_key *key)
{
    if (!cache->directory)
        return NULL;
    char *path = path_of(cache, key);
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct loaded_index *loaded = file >= 0 ? read_or_map(cache, file) : NULL;
    if (file >= 0)
        close(file);
    struct error error = {"it is another shard's"};
    if (loaded && (index_parse(&loaded->index, loaded->bytes, loaded->size, &error) ||
                   !index_fits_key(&loaded->index, key, true))) {
        log_warning("%s: %s; building it again", path, error.text);
        loaded_index_free(loaded);
        loaded = NULL;
    }
    free(path);
    return loaded;
}

static bool save(struct index_cache *cache, const struct index_key *key, const struct buffer *bytes)
{
    struct error error = {"there is no home directory"};
    char *path = cache->directory ? path_of(cache, key) : NULL;
    bool saved = path && file_replace(path, bytes->data, bytes->size, &error) == 0;
    free(path);
    if (!saved && !atomic_exchange(&cache->warned, true))
        log_warning("cannot write the cache (%s); keeping indexes in memory. To keep them for the "
                    "next mount, give --cache-dir",
                    error.text);
    return saved;
}

int index_cache_adopt(struct index_cache *cache, const struct index_key *key, struct buffer *bytes,
                      struct loaded_index **loaded, struct error *error)
{
    size_t size = bytes->size;
    if (key && save(cache, key, bytes) && cache->copied_bytes + size > COPIED_BYTES &&
        (*loaded = index_cache_load(cache, key))) {
        buffer_free(bytes);
        return 0;
    }
    int result = index_cache_hold(cache, bytes, loaded, error);
    if (result)
        error_prefix(error, "a new index is unusable, which is a bug in shardfs: ");
    return result;
}

int index_cache_hold(struct index_cache *cache, struct buffer *bytes, struct loaded_index **loaded,
                     struct error *error)
{
    size_t size = bytes->size;
    *loaded = wrap(cache, xrealloc(buffer_take(bytes), size, 1), size, NULL);
    int result = index_parse(&(*loaded)->index, (*loaded)->bytes, size, error);
    if (result)
        loaded_index_free(*loaded);
    return result;
}
