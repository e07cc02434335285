#include "store/http/headers.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <xxhash.h>

#include "base/text.h"

const char *http_header(CURL *curl, const char *name)
{
    struct curl_header *found;
    bool has = curl_easy_header(curl, name, 0, CURLH_HEADER, -1, &found) == CURLHE_OK;
    return has ? found->value : "";
}

static bool starts_with_nocase(const char *text, size_t size, const char *prefix)
{
    return size >= strlen(prefix) && strncasecmp(text, prefix, strlen(prefix)) == 0;
}

static bool has_type(CURL *curl, const char *type)
{
    return strncasecmp(http_header(curl, "Content-Type"), type, strlen(type)) == 0;
}

/* The type alone proves nothing, since some servers call every unknown file text/html. */
static bool is_web_page(const struct http_reply *reply, const char *body, size_t size)
{
    while (size && isspace((unsigned char)*body))
        body++, size--;
    if (reply->range.start != 0)
        return false;
    if (reply->is_html)
        return starts_with_nocase(body, size, "<");
    return reply->is_whole && (starts_with_nocase(body, size, "<!doctype html") ||
                               starts_with_nocase(body, size, "<html"));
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

static void read_version(CURL *curl, struct http_reply *reply)
{
    time_t mtime = curl_getdate(http_header(curl, "Last-Modified"), NULL);
    reply->mtime = mtime > 0 ? mtime : 0;
    const char *tag = http_header(curl, "ETag");
    if (tag[0] == 'W' && tag[1] == '/') /* a proxy may weaken a tag now and then */
        tag += 2;
    if (*tag)
        reply->version = XXH3_64bits(tag, strlen(tag)) | 1;
    else
        reply->version = (uint64_t)reply->mtime * 1000000000;
}

static enum http_encoding read_encoding(CURL *curl)
{
    const char *name = http_header(curl, "Content-Encoding");
    if (!*name || strcasecmp(name, "identity") == 0)
        return HTTP_PLAIN;
    if (strcasestr(name, "gzip"))
        return HTTP_GZIP;
    if (strcasecmp(name, "zstd") == 0)
        return HTTP_ZSTD;
    if (strcasecmp(name, "br") == 0 || strcasecmp(name, "deflate") == 0)
        return HTTP_UNMARKED;
    return HTTP_OTHER_ENCODING;
}

static int read_whole(CURL *curl, uint64_t length, struct http_reply *reply, struct error *error)
{
    const char *text = http_header(curl, "Content-Range");
    struct range range;
    uint64_t size = length;
    if (*text && parse_content_range(text, &range, &size) &&
        (range.start != 0 || range.end != size || (reply->has_length && length != size)))
        return FAIL(error, EPROTO, "the server sent a part and called it the whole (HTTP 200)");
    reply->is_whole = true;
    reply->range.end = reply->size = size;
    return 0;
}

static int read_part(CURL *curl, const struct http_exchange *exchange, uint64_t length,
                     struct http_reply *reply, struct error *error)
{
    if (!parse_content_range(http_header(curl, "Content-Range"), &reply->range, &reply->size) ||
        has_type(curl, "multipart/byteranges") || reply->range.start != exchange->position ||
        (!reply->has_length && reply->range.end > exchange->call->range.end))
        return FAIL(error, EPROTO, "the server sent another range than the one from byte %" PRIu64,
                    exchange->position);
    uint64_t size = reply->range.end - reply->range.start;
    if (reply->has_length && length != size)
        return FAIL(error, EPROTO, HTTP_WRONG_LENGTH, length, size);
    return 0;
}

/* An object with no first byte is empty. */
static int read_no_part(CURL *curl, const struct http_exchange *exchange, struct error *error)
{
    const char *slash = strchr(http_header(curl, "Content-Range"), '/');
    uint64_t size = 0;
    if (!exchange->call->range.end ||
        (slash && text_to_u64(slash + 1, &size) && size > exchange->position))
        return FAIL(error, EPROTO, "the server refused a range that exists (HTTP 416)");
    if (exchange->position)
        return FAIL(error, EPROTO, HTTP_OTHER_SIZE " (HTTP 416)");
    return 0;
}

int http_read_reply(CURL *curl, const struct http_exchange *exchange, const char *body,
                    size_t body_size, struct http_reply *reply, struct error *error)
{
    *reply = (struct http_reply){.has_length = true};
    read_version(curl, reply);
    if (exchange->status == 416)
        return read_no_part(curl, exchange, error);

    curl_off_t announced = -1;
    curl_easy_getinfo(curl, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &announced);
    reply->has_length = announced >= 0;
    reply->encoding = read_encoding(curl);
    reply->is_html = has_type(curl, "text/html");
    uint64_t length = reply->has_length ? (uint64_t)announced : HTTP_UNKNOWN_SIZE;
    if (exchange->status == 200)
        TRY(read_whole(curl, length, reply, error));
    else
        TRY(read_part(curl, exchange, length, reply, error));
    if (is_web_page(reply, body, body_size))
        return FAIL(error, EBADMSG,
                    "the server sent a web page in place of the file; check the URL, and whether "
                    "it needs a login");
    if (exchange->call->decodes && reply->encoding != HTTP_PLAIN) {
        reply->has_length = false; /* that of the encoded bytes says nothing about ours */
        reply->range.end = reply->size = HTTP_UNKNOWN_SIZE;
    }
    return 0;
}

/* A date is measured by the server's clock, which may differ from ours. */
static double read_retry_after(CURL *curl)
{
    const char *text = http_header(curl, "Retry-After");
    char *rest;
    double seconds = strtod(text, &rest);
    if (isdigit((unsigned char)*text) && !*rest)
        return seconds;
    time_t until = curl_getdate(text, NULL);
    time_t now = curl_getdate(http_header(curl, "Date"), NULL);
    return until > 0 ? difftime(until, now > 0 ? now : time(NULL)) : 0;
}

/* `"api";r=7;t=60, "resolvers";r=0;t=55`: for each quota, what remains and when it is refilled. */
static double read_rate_limit(CURL *curl)
{
    SCOPED_FREE char *quotas = xstrdup(http_header(curl, "RateLimit"));
    double longest = 0;
    for (char *rest = quotas, *quota; (quota = strsep(&rest, ","));) {
        uint64_t remaining = 0, seconds = 0;
        for (char *field; (field = strsep(&quota, ";"));) {
            field = text_trim(field);
            if (text_starts_with(field, "r="))
                text_to_u64(field + 2, &remaining);
            else if (text_starts_with(field, "t="))
                text_to_u64(field + 2, &seconds);
        }
        if (remaining == 0)
            longest = fmax(longest, (double)seconds);
    }
    return longest;
}

double http_named_wait(CURL *curl)
{
    return fmax(read_retry_after(curl), read_rate_limit(curl));
}
