/* Building JSON with exact numbers. Print only trees built this way, never parsed ones. */
#pragma once

#include "base/json.h"

/* Each adds to an object under `key`, or to a list if `key` is NULL, and returns the new node. */
cJSON *json_add(cJSON *parent, const char *key, cJSON *node);
cJSON *json_add_object(cJSON *parent, const char *key);
cJSON *json_add_list(cJSON *parent, const char *key);
cJSON *json_add_integer(cJSON *parent, const char *key, uint128 value);
cJSON *json_add_bool(cJSON *parent, const char *key, bool value);

/* The shortest form that reads back the same; null if it is not finite. */
cJSON *json_add_double(cJSON *parent, const char *key, double value);

/* Bytes that are not UTF-8 become \xNN, so the output is valid JSON. NULL gives null. */
cJSON *json_add_text(cJSON *parent, const char *key, const char *text);

/* Appends `root`, indented and with a final newline, and frees it. */
void json_finish(cJSON *root, struct buffer *out);
