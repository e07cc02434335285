#include "tree/mixed/info.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/json_write.h"
#include "tree/by_index.h"
#include "tree/mixed/window.h"

/* More than is ever written between two flushes, so that a read allocates nothing. */
enum { PIECE_BYTES = 256 };

struct info {
    struct json_writer *json;
    const struct reading *window;
    struct batching batching;
    uint64_t length; /* of the sequence */
    uint64_t at;     /* in the file */
};

/* Moves what has been written to its place in the file, and returns its size. */
static size_t flush(struct info *info)
{
    struct buffer *piece = info->json->out;
    size_t size = piece->size;
    info->at = window_copy(info->window, info->at, piece->data, size);
    buffer_truncate(piece, 0);
    return size;
}

typedef void item_fn(const struct info *info, uint64_t tar);

static void add_name(const struct info *info, uint64_t tar)
{
    char name[48];
    snprintf(name, sizeof name, MIXED_PREFIX "%0*" PRIu64 MIXED_TAR_SUFFIX, DIRECTORY_DIGITS, tar);
    json_add_utf8(info->json, NULL, name, strlen(name));
}

static void add_length(const struct info *info, uint64_t tar)
{
    json_add_integer(info->json, NULL, batching_file_length(info->batching, info->length, tar));
}

/* Items of full tars have one size, but for the first, so those outside the window are skipped. */
static void add_list(struct info *info, const char *key, item_fn *add_item)
{
    uint64_t count = batching_file_count(info->batching, info->length);
    uint64_t full = count - min_u64(count, info->batching.workers);
    json_open_list(info->json, key);
    for (uint64_t tar = 0; tar < count; tar++) {
        add_item(info, tar);
        size_t size = flush(info);
        if (tar == 0 || tar >= full)
            continue;
        uint64_t skipped = full - 1 - tar;
        if (info->at < info->window->offset + info->window->size)
            skipped = min_u64(skipped, (max_u64(info->window->offset, info->at) - info->at) / size);
        tar += skipped;
        info->at += skipped * size;
    }
    json_close_list(info->json);
}

uint64_t mixed_info_put(const struct reading *window, struct batching batching, uint64_t length)
{
    char room[PIECE_BYTES];
    struct buffer piece = {room, 0, sizeof room};
    struct json_writer *json = JSON_WRITER(&piece, JSON_INDENTED);
    struct info info = {json, window, batching, length, 0};
    json_open_object(json, NULL);
    json_add_text(json, "name", "mixed");
    json_open_object(json, "splits");
    json_open_object(json, "train");
    json_add_text(json, "name", "train");
    json_add_integer(json, "num_samples", length);
    add_list(&info, "filenames", add_name);
    add_list(&info, "shard_lengths", add_length);
    json_close_object(json);
    json_close_object(json);
    json_close_object(json);
    flush(&info);
    return info.at;
}

uint64_t mixed_info_size(struct batching batching, uint64_t length)
{
    char nothing;
    return mixed_info_put(&(struct reading){.bytes = &nothing}, batching, length);
}
