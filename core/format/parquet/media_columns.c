#include "format/parquet/media_columns.h"

#include <string.h>

#include "base/json.h"

static bool is_feature(const cJSON *features, const struct field *field, const char *type)
{
    const char *stated = cJSON_GetStringValue(json_get(json_get(features, field->name), "_type"));
    return stated && strcmp(stated, type) == 0;
}

static uint32_t column_of_child(const struct field *parent, const char *name, enum field_kind kind)
{
    for (const struct field *child = parent->children; child; child = child->next)
        if (child->kind == kind && strcmp(child->name, name) == 0)
            return parquet_field_of(child)->first_column;
    return NO_COLUMN;
}

static bool describe(const struct field *field, struct media_column *column)
{
    *column = (struct media_column){
        .name = field->name, .bytes = parquet_field_of(field)->first_column, .path = NO_COLUMN};
    if (field->kind != FIELD_STRUCT)
        return field->kind == FIELD_BINARY;
    column->bytes = column_of_child(field, "bytes", FIELD_BINARY);
    column->path = column_of_child(field, "path", FIELD_TEXT);
    if (column->path == NO_COLUMN) /* pyarrow's type for a column of nothing but nulls */
        column->path = column_of_child(field, "path", FIELD_NULL);
    return column->bytes != NO_COLUMN && column->path != NO_COLUMN;
}

static const struct field *find_label(const struct field *top, const cJSON *features)
{
    const struct field *named = NULL;
    for (const struct field *field = top->children; field; field = field->next) {
        if (field->kind != FIELD_SIGNED && field->kind != FIELD_UNSIGNED)
            continue;
        if (is_feature(features, field, "ClassLabel"))
            return field;
        if (!named && strcmp(field->name, "label") == 0)
            named = field;
    }
    return named;
}

void media_columns_find(struct media_columns *columns, const struct parquet_footer *footer)
{
    *columns = (struct media_columns){.label = NO_COLUMN};
    if (!footer->group_count)
        return;
    SCOPED(json_free) struct json_document metadata = {0};
    struct error ignored; /* the schema alone says nearly as much */
    if (footer->hugging_face)
        json_parse(&metadata, "", footer->hugging_face, strlen(footer->hugging_face), &ignored);
    const cJSON *features = json_get(json_get(metadata.root, "info"), "features");

    const struct field *top = &footer->schema.fields->field, *label = find_label(top, features);
    for (const struct field *field = top->children; field; field = field->next) {
        struct media_column column;
        if (!describe(field, &column))
            continue;
        column.is_image = is_feature(features, field, "Image");
        columns->items =
            grow_array(columns->items, columns->count, &columns->capacity, sizeof column);
        columns->items[columns->count++] = column;
    }
    if (label) {
        columns->label = parquet_field_of(label)->first_column;
        columns->label_is_signed = label->kind == FIELD_SIGNED;
    }
}

void media_columns_free(struct media_columns *columns)
{
    free(columns->items);
}
