/* Brace and glob patterns, as webdataset and shells have them. A backslash quotes a character. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Whether `text` has braces, wildcards or "::". A URL has no wildcards. */
bool pattern_is_special(const char *text);

/* The same pattern with each part taken from the directory `base`. The caller frees it. */
char *pattern_from(const char *pattern, const char *base);

/*
 * Appends the names that the parts ("::") and braces stand for: {000..127}, {0..8..2}, {a..f},
 * {a,b{1,2}}. With `match_files`, wildcards then match local files, in natural order.
 */
int pattern_expand(const char *pattern, bool match_files, struct strings *names,
                   struct error *error);

/* Sorts the names from `first` on into natural order. */
void pattern_sort_names(struct strings *names, size_t first);
