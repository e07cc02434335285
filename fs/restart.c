#include "restart.h"

#include <unistd.h>

#include "base/util.h"
#include "format/parquet/duckdb.h"

/* Holds LD_PRELOAD as the user had it, which is how our child processes should see it. */
#define EARLIER_PRELOAD "SHARDFS_EARLIER_PRELOAD"

static void restore_environment(const char *earlier)
{
    if (*earlier)
        setenv("LD_PRELOAD", earlier, 1);
    else
        unsetenv("LD_PRELOAD");
    unsetenv(EARLIER_PRELOAD);
}

void restart_if_duckdb_needs_it(char **words)
{
    const char *earlier = getenv(EARLIER_PRELOAD), *library = getenv("SHARDFS_DUCKDB");
    if (earlier) {
        restore_environment(earlier);
        return;
    }
    SCOPED_FREE char *runtime = library && *library ? duckdb_runtime_needed(library) : NULL;
    SCOPED_FREE char *program = runtime ? realpath("/proc/self/exe", NULL) : NULL;
    if (!program)
        return;
    const char *given = getenv("LD_PRELOAD");
    SCOPED_FREE char *kept = xstrdup(given ? given : "");
    SCOPED_FREE char *preload = xformat("%s %s", kept, runtime);
    setenv(EARLIER_PRELOAD, kept, 1);
    setenv("LD_PRELOAD", preload, 1);
    execv(program, words);
    restore_environment(kept);
}
