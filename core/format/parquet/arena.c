#include "format/parquet/arena.h"

#include <string.h>

#include "base/text.h"

struct arena_block {
    struct arena_block *next;
    uint8_t bytes[];
};

int arena_allocate(struct arena *arena, uint64_t size, void *result, struct error *error)
{
    if (size > arena->limit - arena->bytes)
        return FAIL(error, EBADMSG, "past the limit of %s for a decoded page",
                    text_of_size(arena->limit).text);
    struct arena_block *block = malloc(sizeof *block + size + ARENA_PADDING);
    if (!block)
        return FAIL(error, ENOMEM, "there is not enough memory for %s", text_of_size(size).text);
    memset(block->bytes + size, 0, ARENA_PADDING);
    block->next = arena->blocks;
    arena->blocks = block;
    arena->bytes += size;
    memcpy(result, &(void *){block->bytes}, sizeof(void *));
    return 0;
}

void arena_free(struct arena *arena)
{
    while (arena->blocks) {
        struct arena_block *block = arena->blocks;
        arena->blocks = block->next;
        free(block);
    }
    arena->bytes = 0;
}
