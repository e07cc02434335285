/*
 * A table's rows as JSON. They are made a run of neighbours at a time. A run's text goes to the
 * block cache, and where each row starts in it stays in a cache of its own. Text is written to disk
 * only once work has had to be done twice, so that a reader that goes in order writes nothing, and
 * one that shuffles need not decode a page for each row.
 */
#pragma once

#include "format/format.h"
#include "store/blocks/cache.h"

/* A page that had to be decoded again, and the rows that it serves. */
struct repeat {
    size_t bytes;
    struct range rows;
};

/* Makes the rows of a group that is stored together. A format keeps it within its own position. */
struct row_maker {
    /* -EBADMSG means that this row is bad, and others may still be made. */
    int (*append)(struct row_maker *maker, uint32_t row, struct buffer *out);
    /* Both may be NULL. The first is told of the rows that `append` is about to be asked for. */
    int (*prepare)(struct row_maker *maker, struct range rows);
    struct repeat (*largest_repeat)(const struct row_maker *maker);
    /* Lets go of all that it holds. It comes once at most, and after any other call. */
    void (*close)(struct row_maker *maker);

    struct cache *runs; /* whose values free() releases */
    struct block_cache *blocks;
    struct claims *turns;

    struct format_reader *reader;
    uint64_t serial;           /* for keys in `runs` */
    const uint32_t *row_sizes; /* or NULL */
    struct range rows;         /* of the group */
    uint64_t stored_bytes;     /* likewise */
    struct request *request;
};

/* Each of these uses up the maker, which must have read nothing yet. */

int runs_row_size(struct row_maker *maker, uint32_t row, uint64_t *size);
int runs_read_row(struct row_maker *maker, uint32_t row, struct wanted wanted);

/* Keeps the run of `*row`, and moves that past it. */
int runs_prefetch(struct row_maker *maker, uint64_t *row);

/* Starts the section of row sizes anew, and returns it for each to be added in 32 bits. */
struct buffer *runs_start_sizes(struct index_writer *writer);
