#include "tree/mixed/info.h"

#include <inttypes.h>
#include <stdio.h>

#include "tree/by_index.h"
#include "tree/mixed/window.h"

enum { LINE_BYTES = 160 };

/* Writes item `tar` of a list, without its comma, and returns its size. */
typedef size_t item_fn(char *line, uint64_t tar, uint64_t length);

static size_t name_item(char *line, uint64_t tar, uint64_t length)
{
    (void)length;
    return (size_t)sprintf(line, "\n        \"" MIXED_PREFIX "%0*" PRIu64 MIXED_TAR_SUFFIX "\"",
                           DIRECTORY_DIGITS, tar);
}

static size_t length_item(char *line, uint64_t tar, uint64_t length)
{
    return (size_t)sprintf(line, "\n        %" PRIu64,
                           min_u64(length - tar * SAMPLES_PER_DIRECTORY, SAMPLES_PER_DIRECTORY));
}

/* All items but the last have one size, so those outside the window are never made. */
static uint64_t put_list(const struct window *window, uint64_t at, item_fn *item, uint64_t length)
{
    if (length == 0)
        return at;
    char line[LINE_BYTES];
    uint64_t last = (length - 1) / SAMPLES_PER_DIRECTORY, step = item(line, 0, length) + 1;
    uint64_t tar = window->start > at ? (window->start - at) / step : 0;
    for (; tar < last && at + tar * step < window->end; tar++) {
        line[item(line, tar, length)] = ',';
        window_copy(window, at + tar * step, line, step);
    }
    return window_copy(window, at + last * step, line, item(line, last, length));
}

static uint64_t put_text(const struct window *window, uint64_t at, const char *text)
{
    return window_copy(window, at, text, strlen(text));
}

static uint64_t put_info(const struct window *window, uint64_t length)
{
    char head[LINE_BYTES];
    snprintf(head, sizeof head,
             "{\n  \"name\": \"mixed\",\n  \"splits\": {\n    \"train\": {\n"
             "      \"name\": \"train\",\n      \"num_samples\": %" PRIu64 ",\n"
             "      \"filenames\": [",
             length);
    uint64_t at = put_text(window, 0, head);
    at = put_list(window, at, name_item, length);
    at = put_text(window, at, "\n      ],\n      \"shard_lengths\": [");
    at = put_list(window, at, length_item, length);
    return put_text(window, at, "\n      ]\n    }\n  }\n}\n");
}

uint64_t mixed_info_size(uint64_t length)
{
    char nothing;
    return put_info(&(struct window){.bytes = &nothing}, length);
}

void mixed_info_read(uint64_t length, void *bytes, size_t size, uint64_t offset)
{
    put_info(&(struct window){bytes, offset, offset + size}, length);
}
