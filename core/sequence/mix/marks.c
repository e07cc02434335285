#include "sequence/mix/marks.h"

enum { MARKS_PER_PAGE = 256, POSITIONS_PER_BYTE = 18, LEAST_STRIDE = 512 };

struct mark_page {
    uint64_t draws[MARKS_PER_PAGE];
    uint32_t *since_base; /* mark by mark, then source by source */
    uint64_t base[];      /* what each source had given at the page's first mark */
};

_Static_assert((4 * MIX_MAX_SOURCES + 8) * POSITIONS_PER_BYTE < UINT32_MAX / MARKS_PER_PAGE,
               "the counts within a page fit 32 bits");

void marks_init(struct marks *marks, size_t source_count, uint64_t last)
{
    size_t mark_bytes = source_count * sizeof(uint32_t) + sizeof(uint64_t);
    marks->source_count = source_count;
    marks->stride = max_u64(mark_bytes * POSITIONS_PER_BYTE, LEAST_STRIDE);
    marks->page_count = last / marks->stride / MARKS_PER_PAGE + 1;
    marks->pages = xcalloc(marks->page_count, sizeof(struct mark_page *));
}

void marks_free(struct marks *marks)
{
    for (size_t i = 0; i < marks->page_count && marks->pages[i]; i++) {
        free(marks->pages[i]->since_base);
        free(marks->pages[i]);
    }
    free(marks->pages);
}

static struct mark_page *start_page(size_t source_count, const struct walk *walk)
{
    struct mark_page *page = xmalloc(sizeof *page + source_count * sizeof *page->base);
    page->since_base = xmalloc(MARKS_PER_PAGE * source_count * sizeof *page->since_base);
    for (size_t i = 0; i < source_count; i++)
        page->base[i] = walk->tallies[i].taken;
    return page;
}

void marks_add(struct marks *marks, const struct walk *walk)
{
    uint64_t mark = walk->position / marks->stride, slot = mark % MARKS_PER_PAGE;
    if (slot == 0)
        marks->pages[mark / MARKS_PER_PAGE] = start_page(marks->source_count, walk);
    struct mark_page *page = marks->pages[mark / MARKS_PER_PAGE];
    uint32_t *counts = page->since_base + slot * marks->source_count;
    page->draws[slot] = walk->draws;
    for (size_t i = 0; i < marks->source_count; i++)
        counts[i] = (uint32_t)(walk->tallies[i].taken - page->base[i]);
}

uint64_t marks_draws(const struct marks *marks, uint64_t mark)
{
    return marks->pages[mark / MARKS_PER_PAGE]->draws[mark % MARKS_PER_PAGE];
}

uint64_t marks_taken(const struct marks *marks, uint64_t mark, size_t source)
{
    const struct mark_page *page = marks->pages[mark / MARKS_PER_PAGE];
    return page->base[source] +
           page->since_base[mark % MARKS_PER_PAGE * marks->source_count + source];
}
