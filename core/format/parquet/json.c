#include "format/parquet/json.h"

#include <string.h>

#include "base/json_values.h"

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
    json_add_utf8(JSON_WRITER(&column->key, JSON_COMPACT), NULL, name, length);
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
        TRY_PREFIXED(
            describe(&context, &row->children[i], duck->column_logical_type(&query->result, i), 0),
            error, "column \"%s\": ", name);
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

static void append_temporal(struct json_writer *json, enum duck_type_id type, int64_t ticks)
{
    if (type == DUCK_TIME || type == DUCK_TIME_NS)
        json_add_time(json, ticks, type == DUCK_TIME ? MICRO : NANO, false);
    else if (type == DUCK_TIME_UTC) /* the low 24 bits hold the zone, which is UTC in Parquet */
        json_add_time(json, (int64_t)((uint64_t)ticks >> 24), MICRO, true);
    else if (type == DUCK_TIMESTAMP_S || type == DUCK_TIMESTAMP_MS)
        json_add_timestamp(json, ticks, type == DUCK_TIMESTAMP_S ? 1 : MILLI, false);
    else
        json_add_timestamp(json, ticks, type == DUCK_TIMESTAMP_NS ? NANO : MICRO,
                           type == DUCK_TIMESTAMP_UTC);
}

static void append_scalar(struct json_writer *json, const struct parquet_column *column,
                          uint64_t row)
{
    const void *values = column->values;
    const union duck_string *strings = values;
    const struct duck_interval *intervals = values;
    const uint64_t *words = values;
    switch (column->type) {
    case DUCK_BOOLEAN:
        json_add_bool(json, NULL, ((const uint8_t *)values)[row]);
        break;
    case DUCK_INT8 ... DUCK_UINT64:
    case DUCK_INT128:
        json_add_decimal(json, NULL, integer_at(column->type, values, row), 0);
        break;
    case DUCK_DECIMAL:
        json_add_decimal(json, NULL, integer_at(column->storage, values, row), column->scale);
        break;
    case DUCK_FLOAT:
        json_add_shortest(json, ((const float *)values)[row], true);
        break;
    case DUCK_DOUBLE:
        json_add_shortest(json, ((const double *)values)[row], false);
        break;
    case DUCK_TEXT:
        json_add_utf8(json, NULL, duck_string_bytes(&strings[row]), strings[row].in_place.length);
        break;
    case DUCK_BLOB:
    case DUCK_GEOMETRY:
        json_add_base64(json, duck_string_bytes(&strings[row]), strings[row].in_place.length);
        break;
    case DUCK_UUID: /* stored with its top bit flipped, to sort as a signed number */
        json_add_uuid(json, words[2 * row + 1] ^ UINT64_C(1) << 63, words[2 * row]);
        break;
    case DUCK_DATE:
        json_add_date(json, ((const int32_t *)values)[row]);
        break;
    case DUCK_INTERVAL:
        json_add_interval(json, intervals[row].months, intervals[row].days,
                          intervals[row].microseconds);
        break;
    default:
        append_temporal(json, column->type, (int64_t)words[row]);
    }
}

static void append_items(struct json_writer *json, const struct parquet_column *column,
                         uint64_t row)
{
    struct duck_list_entry list = ((const struct duck_list_entry *)column->values)[row];
    json_open_list(json, NULL);
    for (uint64_t i = 0; i < list.length; i++)
        parquet_json_append(json, column->children, list.offset + i);
    json_close_list(json);
}

static void append_map(struct json_writer *json, const struct parquet_column *column, uint64_t row)
{
    struct duck_list_entry list = ((const struct duck_list_entry *)column->values)[row];
    const struct parquet_column *keys = &column->children->children[0], *values = keys + 1;
    SCOPED(buffer_free) struct buffer key = {0};
    json_open_object(json, NULL);
    for (uint64_t i = 0; i < list.length; i++) {
        buffer_truncate(&key, 0);
        parquet_json_append(JSON_WRITER(&key, JSON_COMPACT), keys, list.offset + i);
        json_add_key(json, &key);
        parquet_json_append(json, values, list.offset + i);
    }
    json_close_object(json);
}

void parquet_json_append(struct json_writer *json, const struct parquet_column *column,
                         uint64_t row)
{
    if (column->type == DUCK_NULL ||
        (column->validity && !(column->validity[row / 64] >> row % 64 & 1))) {
        json_add_null(json, NULL);
    } else if (column->type == DUCK_STRUCT) {
        json_open_object(json, NULL);
        for (size_t i = 0; i < column->child_count; i++) {
            json_add_key(json, &column->children[i].key);
            parquet_json_append(json, &column->children[i], row);
        }
        json_close_object(json);
    } else if (column->type == DUCK_MAP) {
        append_map(json, column, row);
    } else if (column->type == DUCK_LIST) {
        append_items(json, column, row);
    } else {
        append_scalar(json, column, row);
    }
}
