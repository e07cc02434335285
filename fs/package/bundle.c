#include "package/bundle.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/path.h"
#include "base/util.h"

void bundle_extend_path(void)
{
    SCOPED_FREE char *program = realpath("/proc/self/exe", NULL);
    if (!program)
        return;
    SCOPED_FREE char *directory = path_directory(program);
    SCOPED_FREE char *helpers = path_join(directory, "../libexec/shardfs/bin");
    if (access(helpers, X_OK) != 0)
        return;
    const char *path = getenv("PATH");
    SCOPED_FREE char *extended = xformat("%s:%s", path && *path ? path : "/usr/bin:/bin", helpers);
    setenv("PATH", extended, 1);
}
