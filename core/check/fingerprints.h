/* Finds equal keys or images by 96 bits of their XXH3 hashes, at 20 bytes each. */
#pragma once

#include <pthread.h>

#include "base/request.h"

struct fingerprint {
    uint32_t hash[3];
    uint32_t shard, member;
};

struct fingerprint_list {
    struct fingerprint *items;
    size_t count, capacity;
};

/* Sorting part by part spreads over the cores, and needs little spare memory. */
enum { FINGERPRINT_PARTS = 64 };

struct fingerprints {
    pthread_mutex_t lock;
    struct fingerprint_list parts[FINGERPRINT_PARTS];
};

void fingerprints_init(struct fingerprints *all);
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
