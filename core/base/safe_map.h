/*
 * Maps of files whose bytes never change, whatever is done to the files. A plain map of a file that
 * someone cuts is a SIGBUS. These hold a lease, so a writer's open() waits until every map has been
 * replaced by a copy at the same address. A map takes no descriptor. Any thread may call.
 */
#pragma once

#include <stddef.h>
#include <sys/queue.h>

struct safe_maps;

struct safe_map {
    void *bytes;
    size_t size;
    LIST_ENTRY(safe_map) link; /* while it is no copy; else `le_prev` is NULL */
};

struct safe_maps *safe_maps_create(void);
/* After all its maps are closed. */
void safe_maps_destroy(struct safe_maps *maps);

/* NULL where no lease can be had: read the file instead. `file` may be closed afterwards. */
struct safe_map *safe_map_open(struct safe_maps *maps, int file, size_t size);
void safe_map_close(struct safe_maps *maps, struct safe_map *map);
