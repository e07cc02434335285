/* The one binary search. */
#pragma once

#include <stdint.h>

/*
 * How many of the numbers from 0 up to `count` make `is_before` true, which it must be for all up
 * to some number and for none after. `is_before` is an expression in `item`, which this declares.
 *
 *     size_t position = SEARCH(i, count, items[i].start <= offset) - 1;
 */
#define SEARCH(item, count, is_before)                                   \
    ({                                                                   \
        uint64_t search_low = 0, search_high = (count);                  \
        while (search_low < search_high) {                               \
            uint64_t item = search_low + (search_high - search_low) / 2; \
            if (is_before)                                               \
                search_low = (item) + 1;                                 \
            else                                                         \
                search_high = (item);                                    \
        }                                                                \
        search_low;                                                      \
    })
