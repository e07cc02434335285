/*
 * Lets DuckDB see parts of a store. It reads only local files, so it gets one in memory that has
 * the store's size and holes for all that a query does not need. That way Parquet works on any
 * store, and a shard that changes gives EIO. Any thread may call.
 */
#pragma once

#include "format/parquet/duckdb.h"
#include "store/store.h"

struct parquet_engine;

/* Loads nothing yet. */
struct parquet_engine *parquet_engine_create(void);
void parquet_engine_destroy(struct parquet_engine *engine);

/* So that a user hears of it while mounting. Looks only once. */
void parquet_engine_warn_if_absent(struct parquet_engine *engine);

/* Loads DuckDB on first use. Fails with -ENOSYS if it is not installed. */
int parquet_engine_load(struct parquet_engine *engine, const struct duckdb **duck,
                        struct error *error);

/* One turn at the engine. Few run at once, since each holds a row group in memory. */
struct parquet_turn {
    struct parquet_engine *engine;
    const struct duckdb *duck;
    struct store *store;
    struct cache_key work;
    int file;
    char path[32]; /* of the file, for SQL */
};

/* Also waits for any other turn at the same `work`. */
int parquet_turn_begin(struct parquet_turn *turn, struct parquet_engine *engine,
                       struct store *store, struct cache_key work, struct request *request);
void parquet_turn_end(struct parquet_turn *turn);

/* Copies a range of the store into the file. */
int parquet_turn_show(struct parquet_turn *turn, struct range range, struct request *request);

/* Takes the file's path, which means nothing to a user, out of DuckDB's message. */
void parquet_turn_tidy(const struct parquet_turn *turn, struct error *error);
