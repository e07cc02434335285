#include "erofs/cache.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "erofs/layout.h"

enum { PIECE_BYTES = 256 << 10 };

#define NAME_START "shardfs-"

char *image_cache_path(const char *cache_dir, struct cache_key key)
{
    return xformat("%s/" IMAGE_CACHE_DIR "/" NAME_START "%016" PRIx64 "%016" PRIx64 ".v%d.erofs",
                   cache_dir, key.high, key.low, IMAGE_VERSION);
}

bool image_cache_owns_name(const char *name)
{
    if (!text_starts_with(name, NAME_START))
        return false;
    name += strlen(NAME_START);
    return strspn(name, "0123456789abcdef") == 32 && text_starts_with(name + 32, ".v");
}

bool image_make_header(int file, struct cache_key key, struct image_header *header)
{
    struct stat status;
    if (fstat(file, &status) != 0)
        return false;
    *header = (struct image_header){
        .version = IMAGE_VERSION, .size = (uint64_t)status.st_size, .key = {key.high, key.low}};
    memcpy(header->magic, IMAGE_MAGIC, sizeof header->magic);
    SCOPED_FREE char *piece = xmalloc(PIECE_BYTES);
    for (uint64_t at = sizeof *header; at < header->size; at += PIECE_BYTES) {
        size_t size = min_u64(PIECE_BYTES, header->size - at);
        if (!file_read_exactly(file, piece, size, at))
            return false;
        header->checksum = XXH3_64bits_withSeed(piece, size, header->checksum);
    }
    return true;
}

bool image_cache_has(const char *path, struct cache_key key)
{
    SCOPED(file_close) int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW);
    struct stat status;
    /* Another user could rewrite theirs while the kernel is reading it. */
    if (file < 0 || fstat(file, &status) != 0 || status.st_uid != geteuid())
        return false;
    struct image_header found, expected;
    if (!file_read_exactly(file, &found, sizeof found, 0) ||
        !image_make_header(file, key, &expected) || memcmp(&found, &expected, sizeof found) != 0) {
        log_note("%s: it is cut or damaged; writing it again", path);
        return false;
    }
    futimens(file, NULL);
    return true;
}
