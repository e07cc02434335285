#include "image_hint.h"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <string.h>

#include "base/file.h"
#include "store/location.h"

enum { MEMBERS_SEEN = 32, BYTES_PASSED = 4 << 20, BLOCK_BYTES = 16 << 10 };

static bool lists_an_image(struct archive *archive)
{
    struct archive_entry *entry;
    int64_t passed = 0;
    for (int seen = 0; seen < MEMBERS_SEEN; seen++) {
        if (archive_read_next_header(archive, &entry) < ARCHIVE_WARN)
            return false;
        const char *name = archive_entry_pathname(entry), *dot = name ? strrchr(name, '.') : NULL;
        if (dot && index_is_image_ending(dot + 1))
            return true;
        int64_t size = archive_entry_size(entry);
        if (size < 0 || size > BYTES_PASSED - passed)
            return false;
        passed += size;
    }
    return false;
}

static bool starts_with_images(const struct shard *shard)
{
    const char *path = location_kernel_path(shard_location(shard));
    SCOPED(file_close) int file = path ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    if (file < 0)
        return false;
    struct archive *archive = archive_read_new();
    archive_read_support_filter_gzip(archive);
    archive_read_support_filter_zstd(archive);
    archive_read_support_filter_xz(archive);
    archive_read_support_filter_bzip2(archive);
    archive_read_support_format_tar(archive);
    archive_read_support_format_zip_streamable(archive);
    bool found =
        archive_read_open_fd(archive, file, BLOCK_BYTES) == ARCHIVE_OK && lists_an_image(archive);
    archive_read_free(archive);
    return found;
}

bool workspace_starts_with_images(const struct workspace *workspace)
{
    SCOPED(split_list_free) struct split_list splits = workspace_splits(workspace);
    for (size_t i = 0; i < splits.count; i++) {
        const struct split *split = splits.items[i];
        if (split->shard_count && !shard_has_rows(split->shards[0]) &&
            (split->has_lengths || starts_with_images(split->shards[0])))
            return true;
    }
    return false;
}
