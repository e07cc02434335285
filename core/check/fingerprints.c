#include "check/fingerprints.h"

#include <string.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/file.h"
#include "base/log.h"
#include "base/path.h"
#include "base/threads.h"

enum { BLOCK_BYTES = FINGERPRINTS_IN_BLOCK * sizeof(struct fingerprint), MOST_SEARCHERS = 4 };

static void append(struct fingerprint_list *list, struct fingerprint print)
{
    list->items = grow_array(list->items, list->count, &list->capacity, sizeof print);
    list->items[list->count++] = print;
}

static void empty(struct fingerprint_list *list)
{
    free(list->items);
    *list = (struct fingerprint_list){0};
}

static void empty_all(struct fingerprints *all)
{
    for (size_t part = 0; part < FINGERPRINT_PARTS; part++) {
        empty(&all->parts[part].latest);
        buffer_free(&all->parts[part].blocks);
    }
    file_close(&all->file);
    all->file = -1;
    all->file_size = 0;
}

void fingerprints_init(struct fingerprints *all, const char *directory)
{
    *all = (struct fingerprints){.directory = directory, .file = -1};
    pthread_mutex_init(&all->lock, NULL);
}

void fingerprints_free(struct fingerprints *all)
{
    empty_all(all);
    pthread_mutex_destroy(&all->lock);
}

void fingerprint_take(struct fingerprint_list *list, const void *bytes, size_t size, uint32_t scope,
                      uint32_t shard, uint32_t member)
{
    XXH128_hash_t hash = XXH3_128bits_withSeed(bytes, size, scope);
    struct fingerprint print = {.shard = shard, .member = member};
    memcpy(print.hash, &hash, sizeof print.hash);
    append(list, print);
}

static int write_block(struct fingerprints *all, struct fingerprint_part *part, struct error *error)
{
    if (all->file < 0) {
        SCOPED_FREE char *path = path_join(all->directory, "hashes");
        SCOPED_FREE char *name = NULL;
        TRY(file_create_temporary(path, 0600, &name, &all->file, error));
        unlink(name);
    }
    if (!file_write_exactly(all->file, part->latest.items, BLOCK_BYTES))
        return FAIL_ERRNO(error, "%s: cannot write", all->directory);
    buffer_append(&part->blocks, &all->file_size, sizeof all->file_size);
    all->file_size += BLOCK_BYTES;
    part->latest.count = 0;
    return 0;
}

void fingerprints_absorb(struct fingerprints *all, struct fingerprint_list *list)
{
    LOCK_SCOPE(&all->lock);
    for (size_t i = 0; i < list->count; i++) {
        struct fingerprint_part *part = &all->parts[list->items[i].hash[2] % FINGERPRINT_PARTS];
        struct error error;
        append(&part->latest, list->items[i]);
        if (part->latest.count == FINGERPRINTS_IN_BLOCK && all->directory &&
            write_block(all, part, &error)) {
            log_warning("%s; so the check keeps 20 bytes for each sample in memory", error.text);
            all->directory = NULL;
        }
    }
    empty(list);
}

struct search {
    struct fingerprints *all;
    repeat_fn *found;
    void *context;
};

/* The earliest of each hash in one part. A million copies of one text take one slot. */
struct firsts {
    const struct search *search;
    struct fingerprint *slots;
    size_t count, capacity;
    bool has_repeats;
};

static bool is_free(const struct fingerprint *slot)
{
    return slot->shard == UINT32_MAX;
}

static struct fingerprint *slot_of(const struct firsts *firsts, const struct fingerprint *print)
{
    for (size_t at = print->hash[0];; at++) {
        struct fingerprint *slot = &firsts->slots[at & (firsts->capacity - 1)];
        if (is_free(slot) || memcmp(slot->hash, print->hash, sizeof slot->hash) == 0)
            return slot;
    }
}

static void grow(struct firsts *firsts)
{
    SCOPED_FREE struct fingerprint *old = firsts->slots;
    size_t old_capacity = firsts->capacity;
    firsts->capacity = max_u64(2 * old_capacity, 256);
    firsts->slots = xrealloc(NULL, firsts->capacity, sizeof *old);
    memset(firsts->slots, 0xff, firsts->capacity * sizeof *old);
    for (size_t i = 0; i < old_capacity; i++)
        if (!is_free(&old[i]))
            *slot_of(firsts, &old[i]) = old[i];
}

static bool is_earlier(const struct fingerprint *a, const struct fingerprint *b)
{
    return a->shard != b->shard ? a->shard < b->shard : a->member < b->member;
}

static void note_if_first(struct firsts *firsts, const struct fingerprint *print)
{
    if (firsts->count >= firsts->capacity / 4 * 3)
        grow(firsts);
    struct fingerprint *slot = slot_of(firsts, print);
    firsts->count += is_free(slot);
    firsts->has_repeats |= !is_free(slot);
    if (is_earlier(print, slot))
        *slot = *print;
}

static void report_if_repeat(struct firsts *firsts, const struct fingerprint *print)
{
    const struct fingerprint *first = slot_of(firsts, print);
    if (is_earlier(first, print))
        firsts->search->found(firsts->search->context, print, first);
}

static int visit_part(struct firsts *firsts, const struct fingerprint_part *part,
                      void (*visit)(struct firsts *, const struct fingerprint *),
                      struct request *request)
{
    SCOPED_FREE struct fingerprint *block = xmalloc(BLOCK_BYTES);
    for (size_t at = 0; at < part->blocks.size; at += sizeof(uint64_t)) {
        uint64_t offset;
        memcpy(&offset, part->blocks.data + at, sizeof offset);
        if (request_cancelled(request))
            return -EINTR;
        if (!file_read_exactly(firsts->search->all->file, block, BLOCK_BYTES, offset))
            return FAIL_ERRNO(&request->error, "cannot read the check's hashes from the cache");
        for (size_t i = 0; i < FINGERPRINTS_IN_BLOCK; i++)
            visit(firsts, &block[i]);
    }
    for (size_t i = 0; i < part->latest.count; i++)
        visit(firsts, &part->latest.items[i]);
    return 0;
}

static int search_part(void *context, size_t number, struct request *request)
{
    struct firsts firsts = {.search = context};
    const struct fingerprint_part *part = &firsts.search->all->parts[number];
    int result = visit_part(&firsts, part, note_if_first, request);
    if (result == 0 && firsts.has_repeats)
        result = visit_part(&firsts, part, report_if_repeat, request);
    free(firsts.slots);
    return result;
}

int fingerprints_find_repeats(struct fingerprints *all, repeat_fn *found, void *context,
                              struct request *request)
{
    struct search search = {all, found, context};
    int result = threads_for_each(FINGERPRINT_PARTS, min_u64(core_count(), MOST_SEARCHERS),
                                  search_part, &search, request);
    empty_all(all);
    return result;
}
