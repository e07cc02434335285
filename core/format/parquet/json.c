#include "format/parquet/json.h"

#include <string.h>

#include "format/parquet/row_text.h"

enum { MILLI = 1000, MICRO = 1000000, NANO = 1000000000, MAX_DEPTH = 200 };

struct describing {
    const struct duckdb *duck;
    const struct strings *names;
    struct error *error;
};

static bool has_name(const struct strings *names, const char *name, size_t length)
{
    for (size_t i = 0; i < names->count; i++)
        if (strncmp(names->items[i], name, length) == 0 && !names->items[i][length])
            return true;
    return false;
}

/* DuckDB adds "_1" to a name that differs from an earlier one only in case: take it off again. */
static void set_key(struct parquet_column *column, const char *name, const struct strings *names)
{
    size_t length = strlen(name);
    const char *mark = strrchr(name, '_');
    if (mark && !has_name(names, name, length) && has_name(names, name, (size_t)(mark - name)))
        length = (size_t)(mark - name);
    row_text_string(&column->key, name, length);
    buffer_append_text(&column->key, ":");
}

static bool is_scalar(enum duck_type_id type)
{
    return (type >= DUCK_BOOLEAN && type <= DUCK_TIMESTAMP_NS) || type == DUCK_UUID ||
           type == DUCK_TIME_UTC || type == DUCK_TIMESTAMP_UTC || type == DUCK_NULL ||
           type == DUCK_TIME_NS || type == DUCK_GEOMETRY;
}

static void make_children(struct parquet_column *column, size_t count)
{
    column->children = xcalloc(count, sizeof *column->children);
    column->child_count = count;
}

/* Frees `type`. */
static int describe(const struct describing *context, struct parquet_column *column, duck_type type,
                    int depth)
{
    const struct duckdb *duck = context->duck;
    int result = 0;
    column->type = duck->get_type_id(type);
    if (depth > MAX_DEPTH) {
        result = FAIL(context->error, EBADMSG, "nested past the limit of %d levels", MAX_DEPTH);
    } else if (column->type == DUCK_DECIMAL) {
        column->storage = duck->decimal_internal_type(type);
        column->scale = duck->decimal_scale(type);
    } else if (column->type == DUCK_LIST || column->type == DUCK_MAP) {
        make_children(column, 1); /* a map is a list of structs of a key and a value */
        result = describe(context, column->children, duck->list_type_child_type(type), depth + 1);
    } else if (column->type == DUCK_STRUCT) {
        make_children(column, duck->struct_type_child_count(type));
        for (size_t i = 0; i < column->child_count && result == 0; i++) {
            char *name = duck->struct_type_child_name(type, i);
            set_key(&column->children[i], name, context->names);
            duck->free(name);
            result = describe(context, &column->children[i], duck->struct_type_child_type(type, i),
                              depth + 1);
        }
    } else if (!is_scalar(column->type)) {
        result = FAIL(context->error, EBADMSG, "its type (%d in DuckDB) has no form in JSON",
                      column->type);
    }
    duck->destroy_logical_type(&type);
    return result;
}

int parquet_json_describe(struct parquet_column *row, struct duck_query *query, size_t count,
                          const struct strings *names, struct error *error)
{
    const struct duckdb *duck = query->duck;
    struct describing context = {duck, names, error};
    *row = (struct parquet_column){.type = DUCK_STRUCT};
    make_children(row, count);
    for (size_t i = 0; i < count; i++) {
        const char *name = duck->column_name(&query->result, i);
        set_key(&row->children[i], name, names);
        int result =
            describe(&context, &row->children[i], duck->column_logical_type(&query->result, i), 0);
        if (result) {
            error_prefix(error, "column \"%s\": ", name);
            return result;
        }
    }
    return 0;
}

void parquet_json_free(struct parquet_column *row)
{
    for (size_t i = 0; i < row->child_count; i++)
        parquet_json_free(&row->children[i]);
    free(row->children);
    buffer_free(&row->key);
}

static void bind(const struct duckdb *duck, struct parquet_column *column, duck_vector vector)
{
    column->values = duck->vector_get_data(vector);
    column->validity = duck->vector_get_validity(vector);
    for (size_t i = 0; i < column->child_count; i++)
        bind(duck, &column->children[i],
             column->type == DUCK_STRUCT ? duck->struct_vector_get_child(vector, i)
                                         : duck->list_vector_get_child(vector));
}

void parquet_json_bind(struct parquet_column *row, const struct duck_query *query)
{
    for (size_t i = 0; i < row->child_count; i++)
        bind(query->duck, &row->children[i], query->duck->data_chunk_get_vector(query->chunk, i));
}

static __int128 integer_at(enum duck_type_id type, const void *values, uint64_t row)
{
    __int128 wide;
    switch (type) {
    case DUCK_INT8:
        return (int)((const int8_t *)values)[row];
    case DUCK_INT16:
        return ((const int16_t *)values)[row];
    case DUCK_INT32:
        return ((const int32_t *)values)[row];
    case DUCK_INT64:
        return ((const int64_t *)values)[row];
    case DUCK_UINT8:
        return ((const uint8_t *)values)[row];
    case DUCK_UINT16:
        return ((const uint16_t *)values)[row];
    case DUCK_UINT32:
        return ((const uint32_t *)values)[row];
    case DUCK_UINT64:
        return ((const uint64_t *)values)[row];
    default:
        memcpy(&wide, (const char *)values + row * sizeof wide, sizeof wide);
        return wide;
    }
}

static void append_temporal(struct buffer *out, enum duck_type_id type, int64_t ticks)
{
    if (type == DUCK_TIME || type == DUCK_TIME_NS)
        row_text_time(out, ticks, type == DUCK_TIME ? MICRO : NANO, false);
    else if (type == DUCK_TIME_UTC) /* the low 24 bits hold the zone, which is UTC in Parquet */
        row_text_time(out, (int64_t)((uint64_t)ticks >> 24), MICRO, true);
    else if (type == DUCK_TIMESTAMP_S || type == DUCK_TIMESTAMP_MS)
        row_text_timestamp(out, ticks, type == DUCK_TIMESTAMP_S ? 1 : MILLI, false);
    else
        row_text_timestamp(out, ticks, type == DUCK_TIMESTAMP_NS ? NANO : MICRO,
                           type == DUCK_TIMESTAMP_UTC);
}

static void append_scalar(struct buffer *out, const struct parquet_column *column, uint64_t row)
{
    const void *values = column->values;
    const union duck_string *strings = values;
    const struct duck_interval *intervals = values;
    const uint64_t *words = values;
    switch (column->type) {
    case DUCK_BOOLEAN:
        buffer_append_text(out, ((const uint8_t *)values)[row] ? "true" : "false");
        break;
    case DUCK_INT8 ... DUCK_UINT64:
    case DUCK_INT128:
        row_text_decimal(out, integer_at(column->type, values, row), 0);
        break;
    case DUCK_DECIMAL:
        row_text_decimal(out, integer_at(column->storage, values, row), column->scale);
        break;
    case DUCK_FLOAT:
        row_text_float(out, ((const float *)values)[row]);
        break;
    case DUCK_DOUBLE:
        row_text_double(out, ((const double *)values)[row]);
        break;
    case DUCK_TEXT:
        row_text_string(out, duck_string_bytes(&strings[row]), strings[row].in_place.length);
        break;
    case DUCK_BLOB:
    case DUCK_GEOMETRY:
        row_text_base64(out, duck_string_bytes(&strings[row]), strings[row].in_place.length);
        break;
    case DUCK_UUID: /* stored with its top bit flipped, to sort as a signed number */
        row_text_uuid(out, words[2 * row + 1] ^ UINT64_C(1) << 63, words[2 * row]);
        break;
    case DUCK_DATE:
        row_text_date(out, ((const int32_t *)values)[row]);
        break;
    case DUCK_INTERVAL:
        row_text_interval(out, intervals[row].months, intervals[row].days,
                          intervals[row].microseconds);
        break;
    default:
        append_temporal(out, column->type, (int64_t)words[row]);
    }
}

/* A key that is not a string in JSON becomes one. */
static void append_map_entry(struct buffer *out, const struct parquet_column *entry, uint64_t row)
{
    struct buffer key = {0};
    parquet_json_append(&key, &entry->children[0], row);
    if (key.data[0] == '"')
        buffer_append(out, key.data, key.size);
    else
        row_text_string(out, key.data, key.size);
    buffer_free(&key);
    buffer_append(out, ":", 1);
    parquet_json_append(out, &entry->children[1], row);
}

static void append_items(struct buffer *out, const struct parquet_column *column, uint64_t row)
{
    bool is_map = column->type == DUCK_MAP;
    struct duck_list_entry list = ((const struct duck_list_entry *)column->values)[row];
    buffer_append(out, is_map ? "{" : "[", 1);
    for (uint64_t i = 0; i < list.length; i++) {
        buffer_append(out, ",", i > 0);
        (is_map ? append_map_entry : parquet_json_append)(out, column->children, list.offset + i);
    }
    buffer_append(out, is_map ? "}" : "]", 1);
}

void parquet_json_append(struct buffer *out, const struct parquet_column *column, uint64_t row)
{
    if (column->type == DUCK_NULL ||
        (column->validity && !(column->validity[row / 64] >> row % 64 & 1))) {
        buffer_append_text(out, "null");
    } else if (column->type == DUCK_STRUCT) {
        buffer_append(out, "{", 1);
        for (size_t i = 0; i < column->child_count; i++) {
            const struct parquet_column *field = &column->children[i];
            buffer_append(out, ",", i > 0);
            buffer_append(out, field->key.data, field->key.size);
            parquet_json_append(out, field, row);
        }
        buffer_append(out, "}", 1);
    } else if (column->children) {
        append_items(out, column, row);
    } else {
        append_scalar(out, column, row);
    }
}
