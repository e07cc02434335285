/* The parts of the HTML report. */
#pragma once

#include "check/describe.h"

/* All that comes from the data goes through this, and only between tags or double quotes. */
void html_append_text(struct buffer *out, const char *text);

/* `open`, the escaped text, and `close`. Frees `text`. */
void html_wrap(struct buffer *out, const char *open, char *text, const char *close);

/* "3", "3 cat" with --classes FILE, or "cat". The caller frees it. */
char *html_label(const struct check *check, uint32_t number, const char *name);

void html_append_charts(const struct check *check, const struct checked_split *split,
                        struct buffer *out);

/* A figure with the member's image, if it has one. Its caption starts with `title`, if any. */
void html_append_image(const struct check *check, struct place place, const char *title,
                       struct buffer *out);

/* The start of a sample's text, or else of its JSON. */
void html_append_excerpt(const struct check *check, struct place place, struct buffer *out);

/* Up to `most` images, evenly spread over the split, or with none, some of its texts. */
void html_append_samples(const struct check *check, const struct checked_split *split, size_t most,
                         struct buffer *out);
