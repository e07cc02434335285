#include "format/table/arena.h"

#include <string.h>
#include <sys/mman.h>

#include "base/text.h"

/* Blocks from this size on are mapped: freed from the heap, they would leave it in holes. */
enum { LARGE_BYTES = 1 << 20 };

struct arena_block {
    struct arena_block *next;
    size_t mapped_bytes; /* 0 if it is on the heap */
    uint8_t bytes[];
};

static struct arena_block *make_block(size_t size, bool is_mapped)
{
    struct arena_block *block =
        is_mapped ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                  : malloc(size);
    if (!block || (is_mapped && block == MAP_FAILED))
        return NULL;
    block->mapped_bytes = is_mapped ? size : 0;
    return block;
}

int arena_allocate(struct arena *arena, uint64_t size, void *result, struct error *error)
{
    if (size > arena->limit - arena->bytes)
        return FAIL(error, EBADMSG, "past the limit of %s for a decoded page",
                    text_of_size(arena->limit).text);
    struct arena_block *block =
        make_block(sizeof *block + size + ARENA_PADDING, size >= LARGE_BYTES);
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
        if (block->mapped_bytes)
            munmap(block, block->mapped_bytes);
        else
            free(block);
    }
    arena->bytes = 0;
}
