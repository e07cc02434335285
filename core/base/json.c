#include "base/json.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

void json_free(struct json_document *document)
{
    cJSON_Delete(document->root);
    free(document->name);
    *document = (struct json_document){0};
}

const cJSON *json_get(const cJSON *object, const char *key)
{
    return cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, key) : NULL;
}

const char *json_scalar_text(const cJSON *node)
{
    return node && (cJSON_IsNumber(node) || cJSON_IsString(node)) ? node->valuestring : NULL;
}

static bool find_path(const cJSON *at, const cJSON *wanted, struct buffer *path)
{
    if (at == wanted)
        return true;
    size_t base = path->size, position = 0;
    for (const cJSON *child = at->child; child; child = child->next, position++) {
        if (cJSON_IsObject(at))
            buffer_printf(path, "%s%.100s", base ? "." : "", child->string);
        else
            buffer_printf(path, "[%zu]", position);
        if (find_path(child, wanted, path))
            return true;
        buffer_truncate(path, base);
    }
    return false;
}

void json_blame(const struct json_document *document, const cJSON *node, struct error *error,
                const char *format, ...)
{
    char cause[768];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);

    SCOPED(buffer_free) struct buffer path = {0};
    if (node && find_path(document->root, node, &path))
        error_format(error, "%s: line %d%s%.200s: %s", document->name, node->valueint,
                     path.size ? ", " : "", path.size ? path.data : "", cause);
    else
        error_format(error, "%s: %s", document->name, cause);
}

static const char *type_name(int type)
{
    switch (type & 0xff) {
    case cJSON_Object:
        return "an object";
    case cJSON_Array:
        return "a list";
    case cJSON_String:
        return "a string";
    case cJSON_Number:
        return "a number";
    case cJSON_True:
    case cJSON_False:
        return "true or false";
    default:
        return "null";
    }
}

static int unexpected(const struct json_document *document, const cJSON *node, const char *wanted,
                      struct error *error)
{
    const char *text = json_scalar_text(node), *quote = cJSON_IsString(node) ? "\"" : "";
    if (text)
        return JSON_FAIL(document, node, error, "expected %s, found %s%.60s%s", wanted, quote, text,
                         quote);
    return JSON_FAIL(document, node, error, "expected %s, found %s", wanted,
                     node ? type_name(node->type) : "nothing");
}

int json_expect(const struct json_document *document, const cJSON *node, int type,
                struct error *error)
{
    if (node && (node->type & 0xff) == type)
        return 0;
    return unexpected(document, node, type_name(type), error);
}

int json_require(const struct json_document *document, const cJSON *object, const char *key,
                 int type, const cJSON **member, struct error *error)
{
    TRY(json_expect(document, object, cJSON_Object, error));
    *member = json_get(object, key);
    if (!*member)
        return JSON_FAIL(document, object, error, "\"%s\" is missing", key);
    return type ? json_expect(document, *member, type, error) : 0;
}

static bool read_double(const cJSON *node, double *value)
{
    const char *text = json_scalar_text(node);
    if (!text || text[strspn(text, " 0123456789+-.eE")])
        return false;
    char *rest;
    *value = strtod(text, &rest);
    return rest != text && !rest[strspn(rest, " ")] && isfinite(*value);
}

static bool read_integer(const cJSON *node, uint128 *value)
{
    const char *text = json_scalar_text(node);
    if (text && text_to_u128(text, value))
        return true;
    /* In quotes, "1.251" may be 1251 with a thousands point, and "1.000" must not pass for 1. */
    double real;
    if (!cJSON_IsNumber(node) || !read_double(node, &real) || real < 0 || real >= 0x1p53 ||
        real != floor(real))
        return false;
    *value = (uint64_t)real;
    return true;
}

int json_to_u128(const struct json_document *document, const cJSON *node, uint128 *value,
                 struct error *error)
{
    if (read_integer(node, value))
        return 0;
    return unexpected(document, node, "a whole number from 0, with all its digits", error);
}

int json_to_u64(const struct json_document *document, const cJSON *node, uint64_t *value,
                struct error *error)
{
    uint128 wide = *value = 0;
    TRY(json_to_u128(document, node, &wide, error));
    *value = (uint64_t)wide;
    return wide <= UINT64_MAX ? 0 : unexpected(document, node, "a number below 2^64", error);
}

int json_to_double(const struct json_document *document, const cJSON *node, double *value,
                   struct error *error)
{
    *value = 0;
    return read_double(node, value) ? 0 : unexpected(document, node, "a finite number", error);
}
