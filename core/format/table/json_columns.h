/* Cuts a row that is JSON text down to some of its columns. */
#pragma once

#include "format/table/columns.h"

/*
 * Appends a compact object, whose values are the row's own text. Values are only passed over, not
 * parsed. Fails with -EBADMSG, and only the cause, if the row is not an object.
 */
int json_columns_append(struct buffer *out, const struct buffer *row,
                        const struct chosen_columns *choice, struct error *error);

/* Appends the names of the row's columns, as they are written and as far as they can be read. */
void json_columns_list(const struct buffer *row, struct strings *names);
