#include "store/blocks/files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/file.h"
#include "base/log.h"
#include "base/path.h"
#include "store/blocks/users.h"
#include "store/cache_dir.h"

/* The suffix is the format's version: files of another are never opened, and age out. */
#define SUFFIX ".blocks1"

enum { TABLE_BYTES = 4096, PAUSE_SECONDS = 5, SPARE_AGE_SECONDS = 600 };
_Static_assert(BLOCKS_PER_FILE * sizeof(uint64_t) <= TABLE_BYTES, "");

struct block_files {
    char *directory; /* NULL if there is none */
    uint64_t limit;
    _Atomic double paused_until; /* after a failed write */
    atomic_uint_fast64_t used, evicted_files, evicted_bytes;
    atomic_bool is_measured; /* `used` goes back to a look at the disk */

    pthread_mutex_t lock; /* guards the rest */
    uint64_t allowance;   /* bytes that may be written before the next look at the disk */
    int membership;       /* among the directory's users */
};

struct block_files *block_files_create(const char *cache_dir, uint64_t limit)
{
    struct block_files *files = xcalloc(1, sizeof *files);
    files->directory = cache_dir && limit ? path_join(cache_dir, CACHE_DIR_BLOCKS) : NULL;
    if (files->directory)
        cache_dir_close_to_others(files->directory);
    files->limit = limit;
    files->membership = files->directory ? block_users_join(files->directory, limit) : -1;
    pthread_mutex_init(&files->lock, NULL);
    return files;
}

void block_files_destroy(struct block_files *files)
{
    pthread_mutex_destroy(&files->lock);
    file_close(&files->membership);
    free(files->directory);
    free(files);
}

uint64_t block_files_capacity(const struct block_files *files)
{
    return files->directory && clock_seconds() >= files->paused_until ? files->limit : 0;
}

bool block_files_owns_name(const char *name)
{
    return strspn(name, "0123456789abcdef") == 32 && strstr(name, ".blocks");
}

static int open_file(const struct block_files *files, struct cache_key key, uint64_t block,
                     int flags)
{
    if (!files->directory)
        return -1;
    SCOPED_FREE char *path = xformat("%s/%016" PRIx64 "%016" PRIx64 "-%" PRIu64 SUFFIX,
                                     files->directory, key.high, key.low, block / BLOCKS_PER_FILE);
    /* Private, because the bytes may have taken credentials to get. */
    return open(path, flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600);
}

static uint64_t sum_offset(uint64_t block)
{
    return block % BLOCKS_PER_FILE * sizeof(uint64_t);
}

static uint64_t data_offset(uint64_t block)
{
    return TABLE_BYTES + block % BLOCKS_PER_FILE * BLOCK_BYTES;
}

/* Never 0, which is what a hole reads as. */
static uint64_t checksum(struct cache_key key, uint64_t block, const void *bytes)
{
    uint64_t facts[] = {key.high, key.low, block, XXH3_64bits(bytes, BLOCK_BYTES)};
    return XXH3_64bits(facts, sizeof facts) | 1;
}

size_t block_files_read(struct block_files *files, struct cache_key key, uint64_t first,
                        size_t count, void *blocks)
{
    SCOPED(file_close) int file = open_file(files, key, first, O_RDONLY);
    if (file < 0)
        return 0;
    uint64_t sums[BLOCKS_PER_FILE];
    size_t listed = 0, good = 0;
    if (file_read_exactly(file, sums, count * sizeof *sums, sum_offset(first)))
        while (listed < count && sums[listed])
            listed++;
    ssize_t got = listed ? pread(file, blocks, listed * BLOCK_BYTES, (off_t)data_offset(first)) : 0;
    while (good < listed && (ssize_t)((good + 1) * BLOCK_BYTES) <= got &&
           sums[good] == checksum(key, first + good, (char *)blocks + good * BLOCK_BYTES))
        good++;
    if (good)
        futimens(file, NULL); /* pruning goes by this time */
    return good;
}

void block_files_probe(struct block_files *files, struct cache_key key, uint64_t first,
                       size_t count, bool *present)
{
    SCOPED(file_close) int file = open_file(files, key, first, O_RDONLY);
    uint64_t sums[BLOCKS_PER_FILE];
    if (file >= 0 && file_read_exactly(file, sums, count * sizeof *sums, sum_offset(first)))
        for (size_t i = 0; i < count; i++)
            present[i] = present[i] || sums[i];
}

void block_files_touch(struct block_files *files, struct cache_key key, uint64_t block)
{
    SCOPED(file_close) int file = open_file(files, key, block, O_RDONLY);
    if (file >= 0)
        futimens(file, NULL);
}

static int prune(struct block_files *files, uint64_t max_bytes, struct error *error)
{
    struct cache_dir_rule rule = {.max_bytes = max_bytes, .is_ours = block_files_owns_name};
    struct cache_dir_result pruned;
    int result = cache_dir_prune(files->directory, &rule, &pruned, error);
    files->used = pruned.kept.bytes;
    files->is_measured = true;
    files->evicted_files += pruned.removed.files;
    files->evicted_bytes += pruned.removed.bytes;
    return result;
}

struct block_usage block_files_usage(struct block_files *files)
{
    struct error ignored; /* a write will meet the same failure */
    if (files->directory && !files->is_measured)
        prune(files, UINT64_MAX, &ignored);
    return (struct block_usage){files->used, files->directory ? files->limit : 0,
                                files->evicted_files, files->evicted_bytes};
}

/*
 * Each look at the disk frees an eighth of the bound and allows a sixteenth to be written, so two
 * daemons stay within it. The largest bound among the directory's users holds for all of them.
 */
static int make_room(struct block_files *files, uint64_t bytes, struct error *error)
{
    files->allowance = 0;
    TRY(cache_dir_make(files->directory, error));
    int former = files->membership; /* the directory may be a new one */
    files->membership = block_users_join(files->directory, files->limit);
    file_close(&former);
    uint64_t bound = block_users_largest_bound(files->directory, files->limit);
    uint64_t share = max_u64(bound / 16, bytes);
    TRY(prune(files, bound - min_u64(2 * share, bound), error));
    files->allowance = share;
    return 0;
}

static int reserve(struct block_files *files, uint64_t bytes, struct error *error)
{
    LOCK_SCOPE(&files->lock);
    if (files->allowance < bytes)
        TRY(make_room(files, bytes, error));
    files->allowance -= bytes;
    return 0;
}

static bool write_at(int file, const void *bytes, size_t size, uint64_t offset)
{
    return lseek(file, (off_t)offset, SEEK_SET) >= 0 && file_write_exactly(file, bytes, size);
}

static int write_blocks(struct block_files *files, struct cache_key key, uint64_t first,
                        size_t count, const char *blocks, bool is_spare, struct error *error)
{
    uint64_t sums[BLOCKS_PER_FILE];
    for (size_t i = 0; i < count; i++)
        sums[i] = checksum(key, first + i, blocks + i * BLOCK_BYTES);
    SCOPED(file_close) int file = open_file(files, key, first, O_WRONLY | O_CREAT);
    if (file < 0 && errno == ENOENT && cache_dir_make(files->directory, error) == 0)
        file = open_file(files, key, first, O_WRONLY | O_CREAT);
    if (file < 0 || !write_at(file, blocks, count * BLOCK_BYTES, data_offset(first)) ||
        !write_at(file, sums, count * sizeof *sums, sum_offset(first)))
        return FAIL_ERRNO(error, "%s: cannot write", files->directory);
    files->used += count * BLOCK_BYTES;
    struct timespec aged = {.tv_sec = time(NULL) - SPARE_AGE_SECONDS};
    if (is_spare)
        futimens(file, (struct timespec[]){aged, aged});
    return 0;
}

void block_files_write(struct block_files *files, struct cache_key key, uint64_t first,
                       size_t count, const void *blocks, bool is_spare)
{
    uint64_t cost = count * BLOCK_BYTES + 2 * TABLE_BYTES; /* and the filesystem's own records */
    if (cost > block_files_capacity(files))
        return;
    struct error error;
    if (reserve(files, cost, &error) == 0 &&
        write_blocks(files, key, first, count, blocks, is_spare, &error) == 0)
        return;
    files->paused_until = clock_seconds() + PAUSE_SECONDS;
    log_warning("%s; downloads and decompressed shards stay in memory only (see --cache-dir)",
                error.text);
}
