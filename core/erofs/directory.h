/* Takes a directory's entries in any order, and writes them sorted, in bounded memory. */
#pragma once

#include "erofs/output.h"

enum { DIRECTORY_MEMORY_BYTES = 16 << 20 };

/* Set the first two and zero the rest. One thread. */
struct image_directory {
    struct output_file *out;
    size_t memory_bytes; /* of entries; more go to files beside `out`, which have no names */

    struct buffer entries;
    uint32_t *starts;
    size_t count, capacity;
    struct sorted_run *runs;
    size_t run_count, run_capacity;
};

int image_directory_add(struct image_directory *directory, const char *name, uint32_t inode,
                        uint8_t type, struct error *error);

/* Appends its blocks to the output, whose lock it takes, and says where they lie. Call it once. */
int image_directory_write(struct image_directory *directory, struct range *blocks,
                          struct error *error);
void image_directory_free(struct image_directory *directory);
