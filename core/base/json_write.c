#include "base/json_write.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"

/* cJSON drops a node that it cannot allocate, which would give a wrong document. */
static void need_memory(bool had_it)
{
    if (!had_it) {
        log_error("out of memory");
        _exit(1);
    }
}

cJSON *json_add(cJSON *parent, const char *key, cJSON *node)
{
    need_memory(key ? cJSON_AddItemToObject(parent, key, node)
                    : cJSON_AddItemToArray(parent, node));
    return node;
}

cJSON *json_add_object(cJSON *parent, const char *key)
{
    return json_add(parent, key, cJSON_CreateObject());
}

cJSON *json_add_list(cJSON *parent, const char *key)
{
    return json_add(parent, key, cJSON_CreateArray());
}

cJSON *json_add_integer(cJSON *parent, const char *key, uint128 value)
{
    char digits[40], *first = digits + sizeof digits - 1;
    *first = '\0';
    do
        *--first = (char)('0' + (int)(value % 10));
    while (value /= 10);
    return json_add(parent, key, cJSON_CreateRaw(first));
}

cJSON *json_add_bool(cJSON *parent, const char *key, bool value)
{
    return json_add(parent, key, cJSON_CreateBool(value));
}

cJSON *json_add_double(cJSON *parent, const char *key, double value)
{
    if (!isfinite(value))
        return json_add(parent, key, cJSON_CreateNull());
    char digits[32];
    for (int precision = 15; precision <= 17; precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, value);
        if (strtod(digits, NULL) == value)
            break;
    }
    return json_add(parent, key, cJSON_CreateRaw(digits));
}

cJSON *json_add_text(cJSON *parent, const char *key, const char *text)
{
    if (!text)
        return json_add(parent, key, cJSON_CreateNull());
    struct buffer valid = {0};
    buffer_extend(&valid, 0);
    for (const char *end = text + strlen(text); text < end;) {
        size_t length = text_utf8_length(text, (size_t)(end - text));
        if (length)
            buffer_append(&valid, text, length);
        else
            buffer_printf(&valid, "\\x%02x", (unsigned char)*text);
        text += length ? length : 1;
    }
    cJSON *node = json_add(parent, key, cJSON_CreateString(valid.data));
    buffer_free(&valid);
    return node;
}

void json_finish(cJSON *root, struct buffer *out)
{
    char *text = cJSON_Print(root);
    need_memory(text != NULL);
    buffer_printf(out, "%s\n", text);
    cJSON_free(text);
    cJSON_Delete(root);
}
