#include "format/table/media_columns.h"

#include <string.h>

#include "format/table/features.h"
#include "index/layout.h"

static const struct field *find_child(const struct field *parent, const char *name,
                                      enum field_kind kind)
{
    const struct field *child = parent->children;
    while (child && (child->kind != kind || strcmp(child->name, name) != 0))
        child = child->next;
    return child;
}

static bool describe(const struct field *field, struct media_column *column)
{
    *column = (struct media_column){.name = field->name, .bytes = field};
    if (field->kind != FIELD_STRUCT)
        return field->kind == FIELD_BINARY;
    column->bytes = find_child(field, "bytes", FIELD_BINARY);
    column->path = find_child(field, "path", FIELD_TEXT);
    if (!column->path) /* pyarrow's type for a column of nothing but nulls */
        column->path = find_child(field, "path", FIELD_NULL);
    return column->bytes && column->path;
}

void media_columns_find(struct media_columns *columns, const struct field *top,
                        const char *hugging_face)
{
    *columns = (struct media_columns){0};
    if (!top)
        return;
    SCOPED(features_free) struct features features;
    features_parse(&features, hugging_face);
    columns->label = features_label_column(&features, top);
    for (const struct field *field = top->children; field; field = field->next) {
        struct media_column column;
        if (!describe(field, &column))
            continue;
        column.is_image = features_has_type(&features, field->name, "Image");
        columns->items =
            grow_array(columns->items, columns->count, &columns->capacity, sizeof column);
        columns->items[columns->count++] = column;
    }
}

void media_columns_free(struct media_columns *columns)
{
    free(columns->items);
}

uint32_t media_columns_index_flags(const struct media_columns *columns)
{
    if (columns->count)
        return 0;
    return columns->label ? INDEX_NO_MEDIA : INDEX_NO_MEDIA | INDEX_NO_CELLS;
}
