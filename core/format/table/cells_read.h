/* Reads the cells of a table that are files. Each is verified against the hash in its index. */
#pragma once

#include "format/format.h"
#include "store/blocks/cache.h"

/* One read, by any thread. */
struct cell_read {
    struct format_reader *reader;
    struct block_cache *blocks;
    struct claims *turns;

    /* For a cell that is not in place: it finds the content, and calls cell_deliver(). */
    int (*decode)(const struct cell_read *read);

    const struct index_cell *cell;
    struct wanted wanted;
    struct request *request;
};

int cell_read(struct cell_read *read);

/* Supplies the wanted bytes. Content that is not the cell's, or has no bytes, gives -EBADMSG. */
int cell_deliver(const struct cell_read *read, struct cell content);

/* Keeps another cell of the same shard on the disk, if this is its content. */
void cell_keep(const struct cell_read *read, const struct index_cell *cell, struct cell content);

/* The positions in the index of the cells of these rows. */
struct range cells_of_rows(const struct index *index, struct range rows);

/* As store_prefetch(), for the stored bytes that the index gives for the cells of these rows. */
int cells_prefetch(const struct format_reader *reader, struct range rows, struct request *request);
