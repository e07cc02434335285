#include "fuse/server.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "fuse/device.h"
#include "fuse/operations.h"
#include "fuse/slow.h"
#include "fuse/status.h"
#include "fuse/usage.h"
#include "fuse/visits.h"
#include "mount_point.h"

bool server_ignores_key(const char *option)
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
                                       "atime",
                                       "relatime",
                                       "norelatime",
                                       "strictatime",
                                       "nostrictatime",
                                       "lazytime",
                                       "nolazytime",
                                       "diratime",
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
        if (!server_ignores_key(given->items[i]))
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

static _Atomic(struct fuse_session *) running_session;
static atomic_int stop_signal;

static void on_stop_signal(int number)
{
    struct fuse_session *session = running_session;
    stop_signal = number;
    if (session)
        fuse_session_exit(session);
}

/* libfuse's own handlers would not say which signal came. */
static void handle_signals(struct fuse_session *session)
{
    struct sigaction stop = {.sa_handler = on_stop_signal}, hangup;
    running_session = session;
    signal(SIGPIPE, SIG_IGN);
    sigaction(SIGINT, &stop, NULL);
    sigaction(SIGTERM, &stop, NULL);
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* as by nohup */
        sigaction(SIGHUP, &stop, NULL);
}

static int explain_end(const struct server *server, int result, struct error *error)
{
    const char *point = server->mount_point;
    if (result < 0 && !server->was_ready)
        return FAIL(
            error, EIO,
            "%s: nothing is mounted, as FUSE refused its settings (%s); check the keys in -o",
            point, strerror(-result));
    if (result < 0)
        return FAIL(error, EIO, "%s: lost the kernel: %s", point, strerror(-result));
    if (stop_signal)
        log_note("%s: stopping, because of signal %d (%s)", point, stop_signal,
                 strsignal(stop_signal));
    else
        log_note("%s: stopping, because it was unmounted", point);
    return 0;
}

static int mount_and_serve(struct server *server, unsigned max_threads, struct error *error)
{
    if (fuse_session_mount(server->session, server->mount_point) != 0)
        return FAIL(error, EIO,
                    "%s: cannot mount, for the reason above. A container needs " DOCKER_FLAGS
                    "; shardfs ls and shardfs cat work without FUSE",
                    server->mount_point);
    server->slow = slow_create();
    server->visits = visits_create();
    device_take_over(server->session);
    int result = explain_end(server, loop(server->session, max_threads), error);
    server->has_ended = true;
    slow_abandon(server->slow);
    fuse_session_unmount(server->session);
    slow_destroy(server->slow);
    free(server->visits);
    return result;
}

/* libfuse would quote the value of a key that it does not know, and a URL may hold a secret. */
static int refuse_urls(const struct strings *given, struct error *error)
{
    for (size_t i = 0; i < given->count; i++) {
        const char *key = given->items[i];
        if (strstr(key, "://") && !text_starts_with(key, "fsname=") && !server_ignores_key(key))
            return FAIL(error, EUSAGE, "unknown key in -o: %.*s", (int)strcspn(key, "=:"), key);
    }
    return 0;
}

int server_run(struct server *server, const struct strings *fuse_options, struct error *error)
{
    TRY(refuse_urls(fuse_options, error));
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
    server->usage = usage_create(server->workspace);
    server->status_reports = status_cache_create();
    handle_signals(server->session);
    int result = mount_and_serve(server, keys.max_threads, error);
    running_session = NULL;
    fuse_session_destroy(server->session);
    cache_destroy(server->status_reports);
    return result;
}
