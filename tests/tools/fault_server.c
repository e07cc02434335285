/*
 * fault_server ROOT CONTROL: serves ROOT over HTTP on loopback, as badly as it is told to.
 *
 * It writes its port to CONTROL/port, and a line for each request to CONTROL/log:
 *     CONNECTION PATH STATUS FIRST_BYTE BYTES AUTHORIZATION
 * It reads CONTROL/rules before each request. Those are words:
 *     only=TEXT     the other rules hold only for paths with this text
 *     times=N       and only for the next N such requests, or those that follow after=N more
 *     status=N      refuse, with a body that quotes the request as S3's do; retry-after=SECONDS
 *     redirect=URL  send the client to URL and the path; redirect-query=TEXT is added to it
 *     reset, stall  drop the connection, or never answer
 *     cut=N         hang up after N bytes of the body
 *     most=N        answer a range with at most its first N bytes
 *     shift=N       answer with a range that starts N bytes late
 *     as=N          give a range this status; with no-content-range, do not say which it is
 *     total=N       claim that the object has N bytes, in a range or in a refusal
 *     body=FILE     send CONTROL/FILE in place of the right bytes
 *     header=N:V    add this header to any answer, with spaces for each _
 *     no-ranges, no-length, no-version
 *     delay=MS      before each answer
 *     rate=N        bytes a second on each connection
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <inttypes.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

enum { HEAD_BYTES = 8192, PIECE_BYTES = 128 << 10 };

static struct {
    const char *root, *control;
    char *rules_path;
    int log;
    pthread_mutex_t lock;
    ino_t rules_file; /* rules arrive by a rename, which starts `used` again */
    struct timespec rules_time;
    uint64_t used;
} server = {.lock = PTHREAD_MUTEX_INITIALIZER};

struct exchange {
    int socket;
    unsigned connection;
    char head[HEAD_BYTES], path[1024], rules[1024];
};

/* What follows " NAME" or " NAME=" in the rules, or NULL. */
static const char *rule(const struct exchange *exchange, const char *name)
{
    size_t length = strlen(name);
    for (const char *at = exchange->rules; (at = strstr(at, name)); at++)
        if (at[-1] == ' ' && strchr("= \n", at[length]))
            return at + length + (at[length] == '=');
    return NULL;
}

static uint64_t number(const struct exchange *exchange, const char *name, uint64_t fallback)
{
    const char *text = rule(exchange, name);
    return text ? strtoull(text, NULL, 10) : fallback;
}

static char *word(const char *text)
{
    return text ? xstrndup(text, strcspn(text, " \n")) : xstrdup("");
}

static void load_rules(struct exchange *exchange)
{
    struct stat status = {0};
    memset(exchange->rules, 0, sizeof exchange->rules);
    exchange->rules[0] = ' ';
    int file = open(server.rules_path, O_RDONLY);
    if (file < 0)
        return;
    bool holds = fstat(file, &status) == 0 &&
                 read(file, exchange->rules + 1, sizeof exchange->rules - 2) > 0;
    close(file);
    char *only = word(rule(exchange, "only"));
    pthread_mutex_lock(&server.lock);
    if (status.st_ino != server.rules_file || status.st_mtim.tv_nsec != server.rules_time.tv_nsec)
        server.used = 0;
    server.rules_file = status.st_ino;
    server.rules_time = status.st_mtim;
    uint64_t after = number(exchange, "after", 0);
    holds = holds && strstr(exchange->path, only) && server.used++ >= after &&
            server.used - after <= number(exchange, "times", UINT64_MAX);
    pthread_mutex_unlock(&server.lock);
    free(only);
    if (!holds)
        exchange->rules[1] = '\0';
}

static const char *header(const struct exchange *exchange, const char *line_start)
{
    const char *found = strcasestr(exchange->head, line_start);
    return found ? found + strlen(line_start) : NULL;
}

static void note(const struct exchange *exchange, uint64_t status, uint64_t first, uint64_t bytes)
{
    const char *who = header(exchange, "\nAuthorization: ");
    const char *token = header(exchange, "\nx-amz-security-token: ");
    char *line = xformat("%u %s %" PRIu64 " %" PRIu64 " %" PRIu64 " %.*s%s%.*s\n",
                         exchange->connection, exchange->path, status, first, bytes,
                         who ? (int)strcspn(who, "\r") : 1, who ? who : "-", token ? " " : "",
                         token ? (int)strcspn(token, "\r") : 0, token ? token : "");
    file_write_exactly(server.log, line, strlen(line));
    free(line);
}

static bool send_text(const struct exchange *exchange, struct buffer *text)
{
    bool sent = file_write_exactly(exchange->socket, text->data, text->size);
    buffer_free(text);
    return sent;
}

static void add_header(const struct exchange *exchange, struct buffer *reply)
{
    SCOPED_FREE char *line = word(rule(exchange, "header"));
    for (char *at = line; (at = strchr(at, '_'));)
        *at = ' ';
    if (*line)
        buffer_printf(reply, "%s\r\n", line);
}

static bool refuse(const struct exchange *exchange, uint64_t status)
{
    struct buffer reply = {0};
    char *target = word(rule(exchange, "redirect")),
         *query = word(rule(exchange, "redirect-query"));
    char *body = xformat("<Error><Code>Refused</Code>%s</Error>", exchange->head);
    note(exchange, status, 0, 0);
    buffer_printf(&reply, "HTTP/1.1 %" PRIu64 " No\r\nContent-Length: %zu\r\n", status,
                  strlen(body));
    if (*target)
        buffer_printf(&reply, "Location: %s%s%s\r\n", target, exchange->path, query);
    if (rule(exchange, "retry-after"))
        buffer_printf(&reply, "Retry-After: %" PRIu64 "\r\n", number(exchange, "retry-after", 0));
    if (rule(exchange, "total"))
        buffer_printf(&reply, "Content-Range: bytes */%" PRIu64 "\r\n",
                      number(exchange, "total", 0));
    add_header(exchange, &reply);
    buffer_printf(&reply, "\r\n%s", body);
    free(body);
    free(query);
    free(target);
    return send_text(exchange, &reply);
}

/* Each piece leaves when a link of that rate would have finished it, so no request gets a burst. */
static bool send_body(const struct exchange *exchange, int file, uint64_t first, uint64_t size)
{
    double rate = (double)number(exchange, "rate", 0), started = clock_seconds();
    uint64_t most = min_u64(size, number(exchange, "cut", UINT64_MAX));
    for (uint64_t sent = 0; sent < most;) {
        size_t piece = min_u64(PIECE_BYTES, most - sent);
        if (rate)
            piece = min_u64(piece, divide_up((uint64_t)rate, 10));
        double early = rate ? started + (double)(sent + piece) / rate - clock_seconds() : 0;
        if (early > 0)
            usleep((useconds_t)(early * 1e6));
        ssize_t done = sendfile(exchange->socket, file, &(off_t){(off_t)(first + sent)}, piece);
        if (done <= 0)
            return false;
        sent += (uint64_t)done;
    }
    return most == size;
}

/* Returns the size of the file that now has this descriptor. */
static uint64_t replace_body(const struct exchange *exchange, int file)
{
    SCOPED_FREE char *name = word(rule(exchange, "body"));
    SCOPED_FREE char *path = xformat("%s/%s", server.control, name);
    int other = open(path, O_RDONLY);
    if (other < 0)
        abort();
    dup2(other, file);
    close(other);
    return (uint64_t)lseek(file, 0, SEEK_END);
}

static bool send_file(const struct exchange *exchange, int file, const struct stat *status)
{
    uint64_t size = (uint64_t)status->st_size, first = 0, end = size;
    const char *range = rule(exchange, "no-ranges") ? NULL : header(exchange, "\nRange: bytes=");
    struct buffer reply = {0};
    if (range) {
        char *dash;
        first = strtoull(range, &dash, 10) + number(exchange, "shift", 0);
        if (first >= size)
            return refuse(exchange, 416);
        end = min_u64(strtoull(dash + 1, NULL, 10) + 1, size);
        end = min_u64(end, first + number(exchange, "most", size));
        buffer_printf(&reply, "HTTP/1.1 %" PRIu64 " Part\r\n", number(exchange, "as", 206));
        if (!rule(exchange, "no-content-range"))
            buffer_printf(&reply, "Content-Range: bytes %" PRIu64 "-%" PRIu64 "/%" PRIu64 "\r\n",
                          first, end - 1, number(exchange, "total", size));
    } else {
        buffer_append_text(&reply, "HTTP/1.1 200 OK\r\n");
    }
    if (!rule(exchange, "no-version"))
        buffer_printf(&reply, "ETag: \"%ld.%ld\"\r\n", status->st_mtim.tv_sec,
                      status->st_mtim.tv_nsec);
    add_header(exchange, &reply);
    if (rule(exchange, "body")) {
        first = 0;
        end = replace_body(exchange, file);
    }
    if (rule(exchange, "no-length"))
        buffer_append_text(&reply, "Connection: close\r\n\r\n");
    else
        buffer_printf(&reply, "Content-Length: %" PRIu64 "\r\n\r\n", end - first);
    if (exchange->head[0] == 'H') /* HEAD, which the benchmarks' peers send */
        end = first;
    note(exchange, range ? 206 : 200, first, end - first);
    return send_text(exchange, &reply) && send_body(exchange, file, first, end - first) &&
           !rule(exchange, "no-length");
}

/* Returns whether the connection goes on. */
static bool answer(struct exchange *exchange)
{
    load_rules(exchange);
    if (rule(exchange, "delay"))
        usleep((useconds_t)number(exchange, "delay", 0) * 1000);
    if (rule(exchange, "reset") || rule(exchange, "stall")) {
        note(exchange, 0, 0, 0);
        while (rule(exchange, "stall") && read(exchange->socket, exchange->head, 1) > 0)
            continue;
        setsockopt(exchange->socket, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0},
                   sizeof(struct linger));
        return false;
    }
    if (rule(exchange, "status") || rule(exchange, "redirect"))
        return refuse(exchange, number(exchange, "status", 302));

    char *path = xformat("%s%.*s", server.root, (int)strcspn(exchange->path, "?"), exchange->path);
    int file = strstr(exchange->path, "..") ? -1 : open(path, O_RDONLY);
    struct stat status;
    bool found = file >= 0 && fstat(file, &status) == 0 && S_ISREG(status.st_mode);
    bool goes_on = found ? send_file(exchange, file, &status) : refuse(exchange, 404);
    if (file >= 0)
        close(file);
    free(path);
    return goes_on;
}

static bool read_head(struct exchange *exchange)
{
    for (size_t size = 0; size < HEAD_BYTES - 1;) {
        ssize_t got = read(exchange->socket, exchange->head + size, HEAD_BYTES - 1 - size);
        if (got <= 0)
            break;
        exchange->head[size += (size_t)got] = '\0';
        if (strstr(exchange->head, "\r\n\r\n"))
            return sscanf(exchange->head, "GET %1023s", exchange->path) == 1 ||
                   sscanf(exchange->head, "HEAD %1023s", exchange->path) == 1;
    }
    return false;
}

static void *serve(void *argument)
{
    struct exchange *exchange = argument;
    setsockopt(exchange->socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    while (read_head(exchange) && answer(exchange))
        continue;
    close(exchange->socket);
    free(exchange);
    return NULL;
}

static int start(const char *control)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (listener < 0 || bind(listener, &address, sizeof address) || listen(listener, 256) ||
        getsockname(listener, &address, &(socklen_t){sizeof address}))
        return -1;
    char *log = xformat("%s/log", control), *port_file = xformat("%s/port", control);
    char *port = xformat("%u\n", ntohs(address.sin_port));
    struct error error;
    server.rules_path = xformat("%s/rules", control);
    server.log = open(log, O_WRONLY | O_CREAT | O_APPEND, 0644);
    bool ready = server.log >= 0 && file_replace(port_file, port, strlen(port), &error) == 0;
    free(port);
    free(port_file);
    free(log);
    return ready ? listener : -1;
}

int main(int count, char **words)
{
    if (count != 3) {
        fputs("usage: fault_server ROOT CONTROL\n", stderr);
        return 2;
    }
    signal(SIGPIPE, SIG_IGN);
    server.root = words[1];
    server.control = words[2];
    int listener = start(words[2]), client;
    for (unsigned connection = 1; listener >= 0 && (client = accept(listener, NULL, NULL)) >= 0;) {
        struct exchange *exchange = xcalloc(1, sizeof *exchange);
        exchange->socket = client;
        exchange->connection = connection++;
        pthread_t thread;
        if (pthread_create(&thread, NULL, serve, exchange) != 0) {
            free(exchange);
            break;
        }
        pthread_detach(thread);
    }
    perror("fault_server");
    return 1;
}
