#include "format/table/features.h"

#include <string.h>

void features_parse(struct features *features, const char *text)
{
    *features = (struct features){0};
    struct error ignored;
    if (!text || json_parse(&features->document, "", text, strlen(text), &ignored))
        return;
    const cJSON *root = features->document.root, *info = json_get(root, "info");
    features->columns = json_get(info ? info : root, "features");
}

void features_free(struct features *features)
{
    json_free(&features->document);
}

bool features_has_type(const struct features *features, const char *column, const char *type)
{
    const char *stated =
        cJSON_GetStringValue(json_get(json_get(features->columns, column), "_type"));
    return stated && strcmp(stated, type) == 0;
}

const struct field *features_label_column(const struct features *features, const struct field *top)
{
    const struct field *named = NULL;
    for (const struct field *field = top->children; field; field = field->next) {
        if (field->kind != FIELD_SIGNED && field->kind != FIELD_UNSIGNED)
            continue;
        if (features_has_type(features, field->name, "ClassLabel"))
            return field;
        if (!named && strcmp(field->name, "label") == 0)
            named = field;
    }
    return named;
}

void features_class_names(const struct features *features, const char *column,
                          struct strings *names)
{
    const cJSON *list = json_get(json_get(features->columns, column), "names"), *name;
    if (!features_has_type(features, column, "ClassLabel") || !cJSON_IsArray(list))
        return;
    cJSON_ArrayForEach (name, list) {
        const char *text = json_scalar_text(name);
        strings_add(names, xstrdup(text ? text : ""));
    }
}
