#include "store/http/exchange.h"

#include <curl/curl.h>
#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

#include "base/claims.h"
#include "base/path.h"
#include "base/text.h"

enum { RECEIVE_BYTES = 256 << 10, ERROR_BODY_BYTES = 16384, SLOWEST_BYTES_A_SECOND = 512 };

#define SHA256_OF_NOTHING "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"

struct http_connections {
    struct claims *turns; /* an exchange holds one while it has a handle */
    pthread_mutex_t lock;
    CURL **idle; /* the most recently used last, as its connection is the likeliest to be alive */
    unsigned idle_count;
    long timeout;
    char *authorities; /* a file of certificates in place of the system's, or NULL */
};

struct transfer {
    struct http_exchange *exchange;
    struct request *request;
    CURL *curl;
    bool began, delivering;
    int verdict;      /* not 0 once a callback has ended the transfer */
    uint64_t size;    /* of the object */
    uint64_t promise; /* where the response said that it would end */
    struct buffer error_body;
};

struct http_connections *http_connections_create(unsigned limit, long timeout_seconds)
{
    static const char *const variables[] = {"CURL_CA_BUNDLE", "SSL_CERT_FILE", "AWS_CA_BUNDLE"};
    struct http_connections *connections = xcalloc(1, sizeof *connections);
    pthread_mutex_init(&connections->lock, NULL);
    connections->idle = xcalloc(limit, sizeof *connections->idle);
    connections->turns = claims_create(limit);
    connections->timeout = timeout_seconds;
    for (size_t i = 0; i < COUNT_OF(variables) && !connections->authorities; i++) {
        const char *path = getenv(variables[i]);
        if (path && *path)
            connections->authorities = path_absolute(path);
    }
    return connections;
}

void http_connections_destroy(struct http_connections *connections)
{
    while (connections->idle_count)
        curl_easy_cleanup(connections->idle[--connections->idle_count]);
    pthread_mutex_destroy(&connections->lock);
    claims_destroy(connections->turns);
    free(connections->idle);
    free(connections->authorities);
    free(connections);
}

static void start_curl(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
}

static CURL *take_handle(struct http_connections *connections)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_curl);
    LOCK_SCOPE(&connections->lock);
    if (connections->idle_count)
        return connections->idle[--connections->idle_count];
    return curl_easy_init();
}

static void return_handle(struct http_connections *connections, CURL *curl)
{
    curl_easy_reset(curl); /* forgets the credentials and keeps the connections */
    LOCK_SCOPE(&connections->lock);
    connections->idle[connections->idle_count++] = curl;
}

static const char *header(const struct transfer *transfer, const char *name)
{
    struct curl_header *found;
    bool has = curl_easy_header(transfer->curl, name, 0, CURLH_HEADER, -1, &found) == CURLHE_OK;
    return has ? found->value : "";
}

/* "bytes FIRST-LAST/SIZE" */
static bool parse_content_range(const char *text, struct range *range, uint64_t *size)
{
    uint64_t last = 0;
    if (!text_starts_with(text, "bytes "))
        return false;
    text = text_read_padded(text + strlen("bytes "), 1, &range->start);
    if (!text || *text != '-')
        return false;
    text = text_read_padded(text + 1, 1, &last);
    if (!text || *text != '/')
        return false;
    text = text_read_padded(text + 1, 1, size);
    range->end = last + 1;
    return text && !*text && range->start <= last && last < *size && *size <= INT64_MAX;
}

static void read_version(const struct transfer *transfer, struct http_reply *reply)
{
    const char *modified = header(transfer, "Last-Modified");
    time_t mtime = curl_getdate(modified, NULL);
    reply->mtime = mtime > 0 ? mtime : 0;
    const char *tag = header(transfer, "ETag");
    if (tag[0] == 'W' && tag[1] == '/') /* a proxy may weaken a tag now and then */
        tag += 2;
    if (*tag)
        reply->version = XXH3_64bits(tag, strlen(tag)) | 1;
    else
        reply->version = (uint64_t)reply->mtime * 1000000000;
}

/* Runs once the headers are in. */
static int begin(struct transfer *transfer)
{
    struct http_exchange *exchange = transfer->exchange;
    transfer->began = true;
    curl_easy_getinfo(transfer->curl, CURLINFO_RESPONSE_CODE, &exchange->status);
    if (exchange->call->upload) {
        exchange->complete = exchange->status / 100 == 2;
        return 0;
    }
    struct http_reply reply = {.is_whole = exchange->status == 200};
    struct range range = {0, 0};
    if (exchange->status == 200) {
        curl_off_t length = -1;
        curl_easy_getinfo(transfer->curl, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &length);
        range.end = reply.size = length < 0 ? HTTP_UNKNOWN_SIZE : (uint64_t)length;
    } else if (exchange->status == 206) {
        if (!parse_content_range(header(transfer, "Content-Range"), &range, &reply.size) ||
            range.start != exchange->position)
            return FAIL(&transfer->request->error, EIO,
                        "the server sent another range than the one from byte %" PRIu64,
                        exchange->position);
    } else if (exchange->status != 416 || exchange->position != 0) {
        return 0; /* but an object with no first byte is empty */
    }
    read_version(transfer, &reply);
    reply.start = exchange->position = range.start;
    transfer->size = reply.size;
    transfer->promise = range.end;
    transfer->delivering = exchange->status != 416;
    exchange->complete = exchange->status == 416;
    return exchange->call->on_reply(exchange->call->context, &reply, &transfer->request->error);
}

static int deliver(struct transfer *transfer, const char *bytes, size_t size)
{
    struct http_exchange *exchange = transfer->exchange;
    if (!transfer->delivering) {
        buffer_append(&transfer->error_body, bytes, size);
        return transfer->error_body.size > ERROR_BODY_BYTES ? HTTP_ENOUGH : 0;
    }
    if (size > transfer->promise - exchange->position)
        return FAIL(&transfer->request->error, EIO, "the server sent more than it announced");
    exchange->position += size;
    exchange->received += size;
    return exchange->call->on_bytes(exchange->call->context, bytes, size,
                                    &transfer->request->error);
}

static size_t on_body(char *bytes, size_t unit, size_t count, void *context)
{
    struct transfer *transfer = context;
    if (!transfer->began)
        transfer->verdict = begin(transfer);
    if (transfer->verdict == 0)
        transfer->verdict = deliver(transfer, bytes, unit * count);
    return transfer->verdict ? 0 : unit * count;
}

static int on_progress(void *context, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
                       curl_off_t sent)
{
    (void)to_get, (void)got, (void)to_send, (void)sent;
    return request_cancelled(((const struct transfer *)context)->request);
}

static void set_options(CURL *curl, const struct http_connections *connections)
{
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "shardfs/" SHARDFS_VERSION);
    /* Stores limit each connection, so there is nothing to gain from sharing one. */
    curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(curl, CURLOPT_MAXCONNECTS, 2L);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, (long)RECEIVE_BYTES);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, connections->timeout);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, connections->timeout);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, (long)SLOWEST_BYTES_A_SECOND);
    if (connections->authorities)
        curl_easy_setopt(curl, CURLOPT_CAINFO, connections->authorities);
}

static struct curl_slist *add_header(struct curl_slist *headers, const char *start,
                                     const char *value)
{
    SCOPED_FREE char *line = xformat("%s%s", start, value);
    return curl_slist_append(headers, line);
}

/* Returns the headers, to be freed after the transfer. */
static struct curl_slist *set_route(CURL *curl, const struct http_route *route, bool has_body)
{
    struct curl_slist *headers = NULL;
    curl_easy_setopt(curl, CURLOPT_URL, route->url);
    if (route->bearer)
        headers = add_header(headers, "Authorization: Bearer ", route->bearer);
    if (route->aws.key_id) {
        SCOPED_FREE char *scope = xformat("aws:amz:%s:s3", route->aws.region);
        curl_easy_setopt(curl, CURLOPT_AWS_SIGV4, scope);
        curl_easy_setopt(curl, CURLOPT_USERNAME, route->aws.key_id);
        curl_easy_setopt(curl, CURLOPT_PASSWORD, route->aws.secret);
        headers = add_header(
            headers, "x-amz-content-sha256: ", has_body ? "UNSIGNED-PAYLOAD" : SHA256_OF_NOTHING);
        if (route->aws.token)
            headers = add_header(headers, "x-amz-security-token: ", route->aws.token);
    }
    if (has_body)
        headers = add_header(headers, "Content-Type: ", "application/octet-stream");
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    return headers;
}

static CURLcode perform(struct transfer *transfer)
{
    const struct http_exchange *exchange = transfer->exchange;
    CURL *curl = transfer->curl;
    struct curl_slist *headers = set_route(curl, exchange->route, exchange->call->upload);
    if (exchange->call->upload) {
        curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, "PUT");
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE,
                         (curl_off_t)exchange->call->upload_size);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, exchange->call->upload);
    }
    if (exchange->call->range.end) {
        SCOPED_FREE char *range =
            xformat("%" PRIu64 "-%" PRIu64, exchange->position, exchange->call->range.end - 1);
        curl_easy_setopt(curl, CURLOPT_RANGE, range);
    }
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, transfer);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    CURLcode code = curl_easy_perform(curl);
    curl_slist_free_all(headers);
    if (code == CURLE_OK && !transfer->began)
        transfer->verdict = begin(transfer);
    return code;
}

/* Of an error's body only S3's code is kept: the rest can quote keys and tokens. */
static void read_refusal(const struct transfer *transfer)
{
    struct http_exchange *exchange = transfer->exchange;
    const char *redirect = NULL;
    curl_off_t wait = 0;
    curl_easy_getinfo(transfer->curl, CURLINFO_REDIRECT_URL, &redirect);
    curl_easy_getinfo(transfer->curl, CURLINFO_RETRY_AFTER, &wait);
    exchange->redirect = redirect ? xstrndup(redirect, strcspn(redirect, "#")) : NULL;
    exchange->retry_after = (double)wait;
    snprintf(exchange->region, sizeof exchange->region, "%s",
             header(transfer, "x-amz-bucket-region"));
    const char *body = transfer->error_body.data, *code = body ? strstr(body, "<Code>") : NULL;
    if (code && sscanf(code, "<Code>%63[A-Za-z]", exchange->code) != 1)
        exchange->code[0] = '\0';
}

/* curl's detailed messages can quote the URL, so only its fixed ones are used. */
static int explain(CURLcode code, struct http_exchange *exchange, struct error *error)
{
    const char *cause = curl_easy_strerror(code);
    switch (code) {
    case CURLE_ABORTED_BY_CALLBACK:
        return -EINTR;
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
        return FAIL(error, EIO,
                    "cannot verify the server's TLS certificate (%s); for a private authority, "
                    "set SSL_CERT_FILE to its certificate",
                    cause);
    case CURLE_URL_MALFORMAT:
    case CURLE_UNSUPPORTED_PROTOCOL:
        return FAIL(error, EIO, "%s", cause);
    default:
        exchange->may_pass = true;
        return FAIL(error, EIO, "%s", cause);
    }
}

static int conclude(struct transfer *transfer, CURLcode code)
{
    struct http_exchange *exchange = transfer->exchange;
    if (transfer->verdict < 0)
        return transfer->verdict;
    if (transfer->verdict == 0 && code != CURLE_OK)
        return explain(code, exchange, &transfer->request->error);
    if (!transfer->delivering) {
        read_refusal(transfer);
        return 0;
    }
    uint64_t end = exchange->call->range.end ? exchange->call->range.end : UINT64_MAX;
    exchange->complete = transfer->verdict == HTTP_ENOUGH || exchange->status == 200 ||
                         exchange->position >= min_u64(end, transfer->size);
    return 0;
}

int http_exchange_run(struct http_connections *connections, struct http_exchange *exchange,
                      struct request *request)
{
    struct claim held;
    struct cache_key only_ours = {.low = (uintptr_t)exchange};
    TRY(claim_whole(connections->turns, &held, only_ours, request));
    CLAIM_SCOPE(&held);
    struct transfer transfer = {exchange, request, .curl = take_handle(connections)};
    if (!transfer.curl)
        return FAIL(&request->error, EIO, "libcurl cannot start");
    set_options(transfer.curl, connections);
    int result = conclude(&transfer, perform(&transfer));
    return_handle(connections, transfer.curl);
    buffer_free(&transfer.error_body);
    return result;
}
