/* What to call the files that a table's cells hold. */
#pragma once

#include "format/table/field.h"

struct media_type {
    char ending[9]; /* in lower case, with no dot */
    bool is_image;  /* by its content */
};

/* By the content, or else by the path that came with it, which may be empty; or else "bin". */
struct media_type media_type_of(struct cell content, struct cell path);

/* Appends a column's name as part of a file's name. Returns false if it had to be changed. */
bool media_append_column_name(struct buffer *out, const char *name);
