#include "format/parquet/engine.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/path.h"

enum { MAX_TURNS = 8, COPY_BYTES = STORE_NEAR_BYTES };

struct parquet_engine {
    char *library; /* from the environment, or NULL */
    atomic_bool looked;
    pthread_mutex_t loading;
    struct duckdb duck;

    pthread_mutex_t lock;
    pthread_cond_t ended;
    struct cache_key working[MAX_TURNS];
    unsigned turns;
};

struct parquet_engine *parquet_engine_create(void)
{
    struct parquet_engine *engine = xcalloc(1, sizeof *engine);
    const char *library = getenv("SHARDFS_DUCKDB");
    if (library && *library) /* a daemon leaves its directory */
        engine->library = access(library, F_OK) == 0 ? path_absolute(library) : xstrdup(library);
    pthread_mutex_init(&engine->loading, NULL);
    pthread_mutex_init(&engine->lock, NULL);
    pthread_cond_init(&engine->ended, NULL);
    return engine;
}

void parquet_engine_destroy(struct parquet_engine *engine)
{
    duckdb_stop(&engine->duck);
    pthread_mutex_destroy(&engine->loading);
    pthread_mutex_destroy(&engine->lock);
    pthread_cond_destroy(&engine->ended);
    free(engine->library);
    free(engine);
}

void parquet_engine_warn_if_absent(struct parquet_engine *engine)
{
    struct duckdb duck;
    struct error error;
    if (!atomic_exchange(&engine->looked, true) && duckdb_find(&duck, engine->library, &error))
        log_warning("%s", error.text);
}

int parquet_engine_load(struct parquet_engine *engine, const struct duckdb **duck,
                        struct error *error)
{
    pthread_mutex_lock(&engine->loading);
    int result = engine->duck.database ? 0 : duckdb_start(&engine->duck, engine->library, error);
    pthread_mutex_unlock(&engine->loading);
    *duck = &engine->duck;
    return result;
}

static struct cache_key *find_work(struct parquet_engine *engine, struct cache_key work)
{
    for (unsigned i = 0; i < engine->turns; i++)
        if (engine->working[i].high == work.high && engine->working[i].low == work.low)
            return &engine->working[i];
    return NULL;
}

int parquet_turn_begin(struct parquet_turn *turn, struct parquet_engine *engine,
                       struct store *store, struct cache_key work, struct request *request)
{
    *turn = (struct parquet_turn){.engine = engine, .store = store, .work = work, .file = -1};
    int result = parquet_engine_load(engine, &turn->duck, &request->error);
    if (result) {
        error_prefix(&request->error, "%s: ", store->name);
        return result;
    }
    pthread_mutex_lock(&engine->lock);
    while (result == 0 && (engine->turns == MAX_TURNS || find_work(engine, work)))
        result = threads_wait(&engine->ended, &engine->lock, request);
    if (result == 0)
        engine->working[engine->turns++] = work;
    pthread_mutex_unlock(&engine->lock);
    return result;
}

void parquet_turn_end(struct parquet_turn *turn)
{
    struct parquet_engine *engine = turn->engine;
    if (turn->file >= 0)
        close(turn->file);
    pthread_mutex_lock(&engine->lock);
    struct cache_key *mine = find_work(engine, turn->work);
    if (mine)
        *mine = engine->working[--engine->turns];
    pthread_mutex_unlock(&engine->lock);
    pthread_cond_broadcast(&engine->ended);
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
