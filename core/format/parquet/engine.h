/*
 * Lets DuckDB see parts of a store. It reads only local files, so it gets one in memory that has
 * the store's size and holes for all that a query does not need. That way Parquet works on any
 * store, and a shard that changes gives EIO. Any thread may call.
 */
#pragma once

#include "format/parquet/duckdb.h"
#include "store/store.h"

struct parquet_engine {
    char *library; /* from the environment, or NULL */
    pthread_mutex_t loading;
    struct duckdb duck;
    struct claims *turns;
    struct block_cache *blocks; /* for decoded rows */
};

/* Loads nothing yet, but warns if DuckDB is absent, so that a user hears of it while mounting. */
void *parquet_engine_create(struct stores *stores);
void parquet_engine_destroy(void *engine);

/* Loads DuckDB on first use. Fails with -ENOSYS if it is not installed. */
int parquet_engine_load(struct parquet_engine *engine, const struct store *store,
                        struct error *error);

/* One turn at the engine. Few run at once, since each holds a row group in memory. */
struct parquet_turn {
    const struct duckdb *duck;
    struct store *store;
    struct claim claim;
    int file;
    char path[32]; /* of the file, for SQL */
};

/* A turn is a claim on `work` (base/claims.h). Ending it returns `result`. */
int parquet_turn_begin(struct parquet_turn *turn, struct parquet_engine *engine,
                       struct store *store, struct cache_key work, struct request *request);
int parquet_turn_end(struct parquet_turn *turn, int result, const struct request *request);

/* Copies a range of the store into the file. */
int parquet_turn_show(struct parquet_turn *turn, struct range range, struct request *request);

/* Takes the file's path, which means nothing to a user, out of DuckDB's message. */
void parquet_turn_tidy(const struct parquet_turn *turn, struct error *error);
