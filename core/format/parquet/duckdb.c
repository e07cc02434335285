#include "format/parquet/duckdb.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"

#define MEND                                                                                     \
    "Parquet needs DuckDB's library, 1.2 or later: install libduckdb (conda-forge has it), and " \
    "set SHARDFS_DUCKDB to the path of libduckdb.so"

static char *file_of(const char *library)
{
    struct stat status;
    bool is_directory = stat(library, &status) == 0 && S_ISDIR(status.st_mode);
    return is_directory ? path_join(library, "libduckdb.so") : xstrdup(library);
}

/* It is never unloaded: its destructors run at exit. */
static void *open_library(const char *library)
{
    char *path = library ? file_of(library) : xstrdup("libduckdb.so");
    void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    free(path);
    return handle;
}

char *duckdb_runtime_needed(const char *library)
{
    char *path = file_of(library), *directory = path_directory(path);
    char *runtime = path_join(directory, "libstdc++.so.6");
    bool helps =
        access(runtime, R_OK) == 0 && !open_library(library) && strstr(dlerror(), "libstdc++");
    free(directory);
    free(path);
    if (helps)
        return runtime;
    free(runtime);
    return NULL;
}

static int find_functions(struct duckdb *duck, void *library, struct error *error)
{
#define DUCKDB_ENTRY(result, name, parameters) {"duckdb_" #name, offsetof(struct duckdb, name)},
    static const struct {
        const char *name;
        size_t offset;
    } functions[] = {DUCKDB_FUNCTIONS(DUCKDB_ENTRY)};
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        void *function = dlsym(library, functions[i].name);
        if (!function)
            return FAIL(error, ENOSYS, MEND " (the one found lacks %s)", functions[i].name);
        memcpy((char *)duck + functions[i].offset, &function, sizeof function);
    }
    return 0;
}

static int open_database(struct duckdb *duck, struct error *error)
{
    static const char *const settings[][2] = {
        {"threads", "1"}, /* the caller's: we decode several row groups at once instead */
        {"autoinstall_known_extensions", "false"},
        {"autoload_known_extensions", "false"},
        {"temp_directory", ""},
    };
    duck_config config = NULL;
    char *message = NULL;
    int failed = duck->create_config(&config);
    for (size_t i = 0; i < COUNT_OF(settings) && !failed; i++)
        failed = duck->set_config(config, settings[i][0], settings[i][1]);
    failed = failed || duck->open_ext(NULL, &duck->database, config, &message);
    duck->destroy_config(&config);
    if (failed) {
        error_format(error, "DuckDB does not start: %s",
                     message ? message : "a setting is refused");
        duck->free(message);
        return -ENOSYS;
    }

    /* Its cache goes by path, and ours are reused. A version that lacks the setting has no cache.
     */
    duck_connection connection = NULL;
    if (duck->connect(duck->database, &connection) == 0)
        duck->query(connection, "SET GLOBAL enable_external_file_cache = false", NULL);
    duck->disconnect(&connection);
    return 0;
}

int duckdb_find(struct duckdb *duck, const char *library, struct error *error)
{
    *duck = (struct duckdb){0};
    void *handle = open_library(library);
    if (!handle)
        return FAIL(error, ENOSYS, MEND " (%s)", dlerror());
    return find_functions(duck, handle, error);
}

int duckdb_start(struct duckdb *duck, const char *library, struct error *error)
{
    int result = duckdb_find(duck, library, error);
    return result ? result : open_database(duck, error);
}

void duckdb_stop(struct duckdb *duck)
{
    if (duck->database)
        duck->close(&duck->database);
}

/* Later lines repeat our query. */
static int fail_with(const char *message, struct error *error)
{
    message = message ? message : "DuckDB failed";
    return FAIL(error, EBADMSG, "%.*s", (int)strcspn(message, "\n"), message);
}

int duck_query_start(struct duck_query *query, const struct duckdb *duck, const char *sql,
                     struct error *error)
{
    *query = (struct duck_query){.duck = duck};
    if (duck->connect(duck->database, &query->connection))
        return fail_with(NULL, error);
    if (duck->prepare(query->connection, sql, &query->statement))
        return fail_with(duck->prepare_error(query->statement), error);
    if (duck->execute_prepared_streaming(query->statement, &query->result))
        return fail_with(duck->result_error(&query->result), error);
    return 0;
}

int duck_query_next(struct duck_query *query, struct error *error)
{
    const struct duckdb *duck = query->duck;
    duck->destroy_data_chunk(&query->chunk);
    query->chunk = duck->fetch_chunk(query->result);
    query->rows = query->chunk ? duck->data_chunk_get_size(query->chunk) : 0;
    const char *message = query->chunk ? NULL : duck->result_error(&query->result);
    return message ? fail_with(message, error) : 0;
}

void duck_query_end(struct duck_query *query)
{
    const struct duckdb *duck = query->duck;
    duck->destroy_data_chunk(&query->chunk);
    duck->destroy_result(&query->result);
    duck->destroy_prepare(&query->statement);
    duck->disconnect(&query->connection);
}

const void *duck_query_column(const struct duck_query *query, uint64_t column)
{
    return query->duck->vector_get_data(query->duck->data_chunk_get_vector(query->chunk, column));
}
