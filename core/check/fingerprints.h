/*
 * Finds equal keys, images or texts by 96 bits of their XXH3 hashes. Each takes 20 bytes: in memory
 * for about the first million, and then in a nameless file.
 */
#pragma once

#include <pthread.h>

#include "base/buffer.h"
#include "base/request.h"

struct fingerprint {
    uint32_t hash[3];
    uint32_t shard, member;
};

struct fingerprint_list {
    struct fingerprint *items;
    size_t count, capacity;
};

/* Searching part by part spreads over the cores, and needs only a few parts in memory. */
enum { FINGERPRINT_PARTS = 256, FINGERPRINTS_IN_BLOCK = 4096 };

struct fingerprint_part {
    struct fingerprint_list latest;
    struct buffer blocks; /* the uint64_t offset of each that is in the file */
};

struct fingerprints {
    pthread_mutex_t lock;
    struct fingerprint_part parts[FINGERPRINT_PARTS];
    const char *directory; /* for the file. NULL once it has failed, and all then stay in memory */
    int file;
    uint64_t file_size;
};

void fingerprints_init(struct fingerprints *all, const char *directory);
void fingerprints_free(struct fingerprints *all);

/* Adds to a thread's own list. Equal bytes match only within one `scope`. */
void fingerprint_take(struct fingerprint_list *list, const void *bytes, size_t size, uint32_t scope,
                      uint32_t shard, uint32_t member);

/* Moves such a list into `all`. Any thread. */
void fingerprints_absorb(struct fingerprints *all, struct fingerprint_list *list);

/* Calls `found`, from any thread, for each that equals an earlier one, and empties `all`. */
typedef void repeat_fn(void *context, const struct fingerprint *repeat,
                       const struct fingerprint *first);
int fingerprints_find_repeats(struct fingerprints *all, repeat_fn *found, void *context,
                              struct request *request);
