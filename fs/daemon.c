#include "daemon.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"

static void list_inherited(struct daemon *daemon)
{
    DIR *listing = opendir("/proc/self/fd");
    size_t capacity = 0;
    uint64_t number;
    for (struct dirent *entry; listing && (entry = readdir(listing));) {
        if (!text_to_u64(entry->d_name, &number) || number <= STDERR_FILENO ||
            fcntl((int)number, F_GETFD) & FD_CLOEXEC)
            continue;
        daemon->inherited =
            grow_array(daemon->inherited, daemon->inherited_count, &capacity, sizeof(int));
        daemon->inherited[daemon->inherited_count++] = (int)number;
    }
    if (listing)
        closedir(listing);
}

static _Noreturn void await_outcome(pid_t child, int ready_pipe)
{
    char byte;
    int status = 0;
    if (TEMP_FAILURE_RETRY(read(ready_pipe, &byte, 1)) == 1)
        _exit(EXIT_SUCCESS);
    TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    if (WIFSIGNALED(status))
        log_error("the daemon ended while starting: %s", strsignal(WTERMSIG(status)));
    _exit(WIFEXITED(status) && WEXITSTATUS(status) ? WEXITSTATUS(status) : EXIT_FAILURE);
}

int daemon_start(struct daemon *daemon, struct error *error)
{
    int ends[2];
    *daemon = (struct daemon){0};
    if (pipe2(ends, O_CLOEXEC) != 0)
        return FAIL_ERRNO(error, "cannot go into the background");
    signal(SIGCHLD, SIG_DFL); /* if it is ignored, the child's status is lost */
    pid_t child = fork();
    if (child < 0)
        return FAIL_ERRNO(error, "cannot go into the background");
    close(ends[child ? 1 : 0]);
    if (child)
        await_outcome(child, ends[0]);
    daemon->ready_pipe = ends[1];
    list_inherited(daemon);
    return 0;
}

void daemon_detach(struct daemon *daemon)
{
    setsid();
    if (chdir("/") != 0)
        log_warning("cannot leave the working directory: %s", strerror(errno));
    log_detach();
    int nowhere = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        dup2(nowhere, stream);
    close(nowhere);
    for (size_t i = 0; i < daemon->inherited_count; i++)
        close(daemon->inherited[i]);
    file_write_exactly(daemon->ready_pipe, "", 1);
    close(daemon->ready_pipe);
}

void daemon_free(struct daemon *daemon)
{
    free(daemon->inherited);
}
