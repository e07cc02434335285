/* A fuzzer's input as a store. */
#pragma once

#include <string.h>

#include "store/store.h"

struct memory_store {
    struct store store;
    const uint8_t *bytes;
};

static inline int read_memory(struct store *store, void *bytes, size_t size, uint64_t offset,
                              struct request *request)
{
    (void)request;
    memcpy(bytes, CONTAINER_OF(store, struct memory_store, store)->bytes + offset, size);
    return 0;
}

static inline struct memory_store memory_store_of(const uint8_t *bytes, size_t size)
{
    static const struct store_ops ops = {.read = read_memory};
    return (struct memory_store){{.ops = &ops, .name = "input", .size = size}, bytes};
}
