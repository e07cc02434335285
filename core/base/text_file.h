/* Text files as people, editors and Windows save them. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/*
 * Rewrites `text` as UTF-8 with LF line ends and no byte-order mark. What it had to fix is added
 * to `fixes` (may be NULL) as a list for a warning. `name` is for messages.
 */
int text_file_normalize(struct buffer *text, const char *name, struct buffer *fixes,
                        struct error *error);

/* Adds `what` to such a list, once. */
void text_file_note_fix(struct buffer *fixes, const char *what);

/* Every line of the file, trimmed. Blank ones are kept, so item i is line i + 1. */
int text_file_read_lines(const char *path, struct strings *lines, struct error *error);
