#include "format/parquet/engine.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/path.h"

enum { MAX_TURNS = 8, COPY_BYTES = STORE_NEAR_BYTES };

void *parquet_engine_create(struct stores *stores)
{
    struct parquet_engine *engine = xcalloc(1, sizeof *engine);
    const char *library = getenv("SHARDFS_DUCKDB");
    if (library && *library) /* a daemon leaves its directory */
        engine->library = access(library, F_OK) == 0 ? path_absolute(library) : xstrdup(library);
    pthread_mutex_init(&engine->loading, NULL);
    engine->turns = claims_create(MAX_TURNS);
    engine->blocks = stores_blocks(stores);

    struct duckdb duck;
    struct error error;
    if (duckdb_find(&duck, engine->library, &error))
        log_warning("%s", error.text);
    return engine;
}

void parquet_engine_destroy(void *engine)
{
    struct parquet_engine *self = engine;
    duckdb_stop(&self->duck);
    pthread_mutex_destroy(&self->loading);
    claims_destroy(self->turns);
    free(self->library);
    free(self);
}

int parquet_engine_load(struct parquet_engine *engine, const struct store *store,
                        struct error *error)
{
    LOCK_SCOPE(&engine->loading);
    int result = engine->duck.database ? 0 : duckdb_start(&engine->duck, engine->library, error);
    if (result)
        error_prefix(error, "%s: ", store->name);
    return result;
}

int parquet_turn_begin(struct parquet_turn *turn, struct parquet_engine *engine,
                       struct store *store, struct cache_key work, struct request *request)
{
    *turn = (struct parquet_turn){.duck = &engine->duck, .store = store, .file = -1};
    TRY(parquet_engine_load(engine, store, &request->error));
    return claim_whole(engine->turns, &turn->claim, work, request);
}

int parquet_turn_end(struct parquet_turn *turn, int result, const struct request *request)
{
    if (turn->file >= 0)
        close(turn->file);
    return claim_end(&turn->claim, result, request);
}

static bool make_file(struct parquet_turn *turn)
{
    turn->file = memfd_create("parquet", MFD_CLOEXEC);
    snprintf(turn->path, sizeof turn->path, "/proc/self/fd/%d", turn->file);
    return turn->file >= 0 && ftruncate(turn->file, (off_t)turn->store->size) == 0;
}

int parquet_turn_show(struct parquet_turn *turn, struct range range, struct request *request)
{
    bool written = (turn->file >= 0 || make_file(turn)) &&
                   lseek(turn->file, (off_t)range.start, SEEK_SET) >= 0;
    char *bytes = xmalloc(COPY_BYTES);
    int result = 0;
    for (uint64_t at = range.start; at < range.end && written && result == 0; at += COPY_BYTES) {
        size_t size = min_u64(COPY_BYTES, range.end - at);
        result = store_read(turn->store, bytes, size, at, request);
        written = result || file_write_exactly(turn->file, bytes, size);
    }
    if (!written)
        result = FAIL_ERRNO(&request->error, "%s: cannot hold it in memory", turn->store->name);
    free(bytes);
    return result;
}

void parquet_turn_tidy(const struct parquet_turn *turn, struct error *error)
{
    size_t length = strlen(turn->path);
    for (char *at; (at = strstr(error->text, turn->path));) {
        memset(at, '.', 3);
        memmove(at + 3, at + length, strlen(at + length) + 1);
    }
}
