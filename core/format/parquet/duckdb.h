/*
 * The part of DuckDB's C API that reading Parquet needs. The library is loaded on first use, so
 * building needs no header and nothing but Parquet needs the library. Any thread may call.
 */
#pragma once

#include "base/error.h"

typedef struct duck_database *duck_database;
typedef struct duck_connection *duck_connection;
typedef struct duck_config *duck_config;
typedef struct duck_statement *duck_statement;
typedef struct duck_chunk *duck_chunk;
typedef struct duck_vector *duck_vector;
typedef struct duck_type *duck_type;

struct duck_result {
    void *opaque[6];
};

/* A text or a blob in a vector: in place if it is short. */
union duck_string {
    struct {
        uint32_t length;
        char bytes[12];
    } in_place;
    struct {
        uint32_t length;
        char prefix[4];
        const char *bytes;
    } outside;
};

struct duck_list_entry {
    uint64_t offset, length;
};

struct duck_interval {
    int32_t months, days;
    int64_t microseconds;
};

enum duck_type_id {
    DUCK_BOOLEAN = 1,
    DUCK_INT8,
    DUCK_INT16,
    DUCK_INT32,
    DUCK_INT64,
    DUCK_UINT8,
    DUCK_UINT16,
    DUCK_UINT32,
    DUCK_UINT64,
    DUCK_FLOAT,
    DUCK_DOUBLE,
    DUCK_TIMESTAMP,
    DUCK_DATE,
    DUCK_TIME,
    DUCK_INTERVAL,
    DUCK_INT128,
    DUCK_TEXT,
    DUCK_BLOB,
    DUCK_DECIMAL,
    DUCK_TIMESTAMP_S,
    DUCK_TIMESTAMP_MS,
    DUCK_TIMESTAMP_NS,
    DUCK_LIST = 24,
    DUCK_STRUCT,
    DUCK_MAP,
    DUCK_UUID,
    DUCK_TIME_UTC = 30,
    DUCK_TIMESTAMP_UTC,
    DUCK_NULL = 36,
    DUCK_TIME_NS = 39,
    DUCK_GEOMETRY,
};

/* Each is the library's function "duckdb_" NAME. Those that return an int give 0 on success. */
#define DUCKDB_FUNCTIONS(F)                                                    \
    F(const char *, library_version, (void))                                   \
    F(void, free, (void *))                                                    \
    F(int, create_config, (duck_config *))                                     \
    F(int, set_config, (duck_config, const char *, const char *))              \
    F(void, destroy_config, (duck_config *))                                   \
    F(int, open_ext, (const char *, duck_database *, duck_config, char **))    \
    F(void, close, (duck_database *))                                          \
    F(int, connect, (duck_database, duck_connection *))                        \
    F(void, disconnect, (duck_connection *))                                   \
    F(int, query, (duck_connection, const char *, struct duck_result *))       \
    F(int, prepare, (duck_connection, const char *, duck_statement *))         \
    F(const char *, prepare_error, (duck_statement))                           \
    F(void, destroy_prepare, (duck_statement *))                               \
    F(int, execute_prepared_streaming, (duck_statement, struct duck_result *)) \
    F(const char *, result_error, (struct duck_result *))                      \
    F(void, destroy_result, (struct duck_result *))                            \
    F(uint64_t, column_count, (struct duck_result *))                          \
    F(const char *, column_name, (struct duck_result *, uint64_t))             \
    F(duck_type, column_logical_type, (struct duck_result *, uint64_t))        \
    F(duck_chunk, fetch_chunk, (struct duck_result))                           \
    F(void, destroy_data_chunk, (duck_chunk *))                                \
    F(uint64_t, data_chunk_get_size, (duck_chunk))                             \
    F(duck_vector, data_chunk_get_vector, (duck_chunk, uint64_t))              \
    F(void *, vector_get_data, (duck_vector))                                  \
    F(uint64_t *, vector_get_validity, (duck_vector))                          \
    F(duck_vector, list_vector_get_child, (duck_vector))                       \
    F(duck_vector, struct_vector_get_child, (duck_vector, uint64_t))           \
    F(int, get_type_id, (duck_type))                                           \
    F(void, destroy_logical_type, (duck_type *))                               \
    F(uint8_t, decimal_scale, (duck_type))                                     \
    F(int, decimal_internal_type, (duck_type))                                 \
    F(duck_type, list_type_child_type, (duck_type))                            \
    F(uint64_t, struct_type_child_count, (duck_type))                          \
    F(char *, struct_type_child_name, (duck_type, uint64_t))                   \
    F(duck_type, struct_type_child_type, (duck_type, uint64_t))

struct duckdb {
/* NOLINTNEXTLINE(bugprone-macro-parentheses): these are parts of a declaration */
#define DUCKDB_FIELD(result, name, parameters) result(*name) parameters;
    DUCKDB_FUNCTIONS(DUCKDB_FIELD)
#undef DUCKDB_FIELD
    duck_database database; /* empty, in memory, and unable to load extensions */
};

/* `library` may be NULL, for the usual names. The message says what to install. */
int duckdb_find(struct duckdb *duck, const char *library, struct error *error);

/* The C++ library beside DuckDB, if the loaded one is too old for it; else NULL. Free it. */
char *duckdb_runtime_needed(const char *library);
/* Also opens the database. */
int duckdb_start(struct duckdb *duck, const char *library, struct error *error);
void duckdb_stop(struct duckdb *duck);

/* A query whose rows come a chunk at a time. */
struct duck_query {
    const struct duckdb *duck;
    duck_connection connection;
    duck_statement statement;
    struct duck_result result;
    duck_chunk chunk;
    uint64_t rows; /* in `chunk`; 0 at the end */
};

/* These two fail with -EBADMSG and DuckDB's message. End the query whatever the result. */
int duck_query_start(struct duck_query *query, const struct duckdb *duck, const char *sql,
                     struct error *error);
int duck_query_next(struct duck_query *query, struct error *error);
void duck_query_end(struct duck_query *query);

/* The values of a column of `chunk`. */
const void *duck_query_column(const struct duck_query *query, uint64_t column);

static inline const char *duck_string_bytes(const union duck_string *string)
{
    bool is_short = string->in_place.length <= sizeof string->in_place.bytes;
    return is_short ? string->in_place.bytes : string->outside.bytes;
}
