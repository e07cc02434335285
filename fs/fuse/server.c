#include "fuse/server.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "fuse/device.h"
#include "fuse/operations.h"
#include "fuse/slow.h"
#include "fuse/status.h"

/* For mount(8) itself, or for caching that is always on, or at odds with a read-only tree. */
static bool is_ignored(const char *option)
{
    static const char *const keys[] = {"defaults",
                                       "auto",
                                       "noauto",
                                       "user",
                                       "users",
                                       "nouser",
                                       "owner",
                                       "group",
                                       "nofail",
                                       "_netdev",
                                       "comment",
                                       "relatime",
                                       "nodiratime",
                                       "rw",
                                       "dev",
                                       "suid",
                                       "nonempty",
                                       "use_ino",
                                       "kernel_cache",
                                       "auto_cache",
                                       "entry_timeout",
                                       "attr_timeout",
                                       "negative_timeout",
                                       "max_idle_threads"};
    size_t length = strcspn(option, "=");
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (strlen(keys[i]) == length && strncmp(keys[i], option, length) == 0)
            return true;
    return strncasecmp(option, "x-", 2) == 0;
}

/* The keys that libfuse's low-level API leaves to us. */
struct own_keys {
    unsigned owner, group, mode_mask, max_read, max_threads;
};

static int parse_keys(struct fuse_args *arguments, struct own_keys *keys)
{
    static const struct fuse_opt specs[] = {
        {"uid=%u", offsetof(struct own_keys, owner), 0},
        {"gid=%u", offsetof(struct own_keys, group), 0},
        {"umask=%o", offsetof(struct own_keys, mode_mask), 0},
        {"max_threads=%u", offsetof(struct own_keys, max_threads), 0},
        {"max_read=%u", offsetof(struct own_keys, max_read), 0},
        FUSE_OPT_KEY("max_read=", FUSE_OPT_KEY_KEEP),
        FUSE_OPT_END,
    };
    *keys = (struct own_keys){getuid(), getgid(), 022, 0, (unsigned)max_u64(core_count(), 2)};
    return fuse_opt_parse(arguments, keys, specs, NULL);
}

static struct fuse_args make_arguments(const struct server *server, const struct strings *given)
{
    struct fuse_args arguments = FUSE_ARGS_INIT(0, NULL);
    SCOPED_FREE char *keys = NULL;
    SCOPED_FREE char *name =
        xformat("fsname=%.200s", server->dataset ? server->dataset : "shardfs");
    fuse_opt_add_opt_escaped(&keys, name);
    for (size_t i = 0; i < given->count; i++)
        if (!is_ignored(given->items[i]))
            fuse_opt_add_opt_escaped(&keys, given->items[i]);
    /* The kernel opens files by itself, so only `ro` keeps it from opening them for writing. */
    fuse_opt_add_opt(&keys, "subtype=shardfs,ro,default_permissions");
    fuse_opt_add_arg(&arguments, "shardfs");
    fuse_opt_add_arg(&arguments, "-o");
    fuse_opt_add_arg(&arguments, keys);
    return arguments;
}

/* No worker ever waits for a disk or a server, so more of them than cores would only contend. */
static int loop(struct fuse_session *session, unsigned max_threads)
{
#if FUSE_VERSION >= FUSE_MAKE_VERSION(3, 12)
    struct fuse_loop_config *config = fuse_loop_cfg_create();
    fuse_loop_cfg_set_max_threads(config, max_threads);
    int result = fuse_session_loop_mt(session, config);
    fuse_loop_cfg_destroy(config);
    return result;
#else
    return fuse_session_loop_mt(session, &(struct fuse_loop_config){0, max_threads});
#endif
}

static int mount_and_serve(struct server *server, unsigned max_threads, struct error *error)
{
    /* A shell starts background jobs with SIGINT ignored, and libfuse would leave it so. */
    signal(SIGINT, SIG_DFL);
    if (fuse_set_signal_handlers(server->session) != 0)
        return FAIL(error, EIO, "cannot handle signals");
    if (fuse_session_mount(server->session, server->mount_point) != 0) {
        fuse_remove_signal_handlers(server->session);
        return FAIL(error, EIO,
                    "%s: cannot mount, for the reason above. A container needs --device /dev/fuse "
                    "--cap-add SYS_ADMIN; shardfs ls and shardfs cat work without FUSE",
                    server->mount_point);
    }
    device_take_over(server->session);
    server->slow = slow_create();
    int result = loop(server->session, max_threads);
    slow_abandon(server->slow);
    fuse_session_unmount(server->session);
    fuse_remove_signal_handlers(server->session);
    slow_destroy(server->slow);
    if (result < 0)
        return FAIL(error, EIO, "%s: lost the kernel: %s", server->mount_point, strerror(-result));
    return 0;
}

int server_run(struct server *server, const struct strings *fuse_options, struct error *error)
{
    SCOPED(fuse_opt_free_args) struct fuse_args arguments = make_arguments(server, fuse_options);
    struct own_keys keys;
    SCOPED_FREE struct fuse_conn_info_opts *connection_options = NULL;
    if (parse_keys(&arguments, &keys) == 0 && keys.max_threads)
        server->connection_options = connection_options = fuse_parse_conn_info_opts(&arguments);
    if (connection_options)
        server->session =
            fuse_session_new(&arguments, &server_operations, sizeof server_operations, server);
    if (!server->session)
        return FAIL(error, EUSAGE, "a key in -o is unknown or malformed");
    server->owner = keys.owner;
    server->group = keys.group;
    server->mode_mask = keys.mode_mask & 0777;
    server->max_read = keys.max_read;
    server->status_reports = status_cache_create();
    int result = mount_and_serve(server, keys.max_threads, error);
    fuse_session_destroy(server->session);
    cache_destroy(server->status_reports);
    return result;
}
