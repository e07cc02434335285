/* Tells JSON Lines from the JSON and the text that people take for it, by the start of a file. */
#pragma once

#include "base/util.h"

enum json_shape {
    JSON_UNCLEAR, /* it is blank, or cut or spoiled before its first line ends */
    JSON_OBJECTS, /* an object on each of several lines */
    JSON_OBJECT,  /* one line with one object: a row, or a document */
    JSON_VALUES,  /* mostly other values, or objects after a bad first line */
    JSON_ARRAY,   /* one array, on any number of lines */
    JSON_ARRAY_OF_OBJECTS,
    JSON_INDENTED, /* objects that spread over several lines */
    JSON_IN_UTF_16,
    JSON_NONE,
};

/* `is_all` if the file ends where `text` does. */
enum json_shape json_shape_of(const char *text, size_t size, bool is_all);

/* Whether more than `text` would have to be seen, because its first row has not ended. */
bool json_shape_needs_more(const char *text, size_t size);
