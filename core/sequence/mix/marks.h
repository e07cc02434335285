/*
 * Where a walk stood at every `stride`-th position. One thread adds marks in order; others read
 * those that it has told them of, with no lock.
 */
#pragma once

#include "sequence/mix/walk.h"

struct marks {
    size_t source_count;
    uint64_t stride; /* grows with the sources, so that the memory for a position does not */
    struct mark_page **pages;
    size_t page_count;
};

/* For positions up to and including `last`. */
void marks_init(struct marks *marks, size_t source_count, uint64_t last);
void marks_free(struct marks *marks);

/* The walk's position is a multiple of the stride. */
void marks_add(struct marks *marks, const struct walk *walk);

uint64_t marks_draws(const struct marks *marks, uint64_t mark);
uint64_t marks_taken(const struct marks *marks, uint64_t mark, size_t source);
