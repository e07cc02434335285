/*
 * GET and PUT for http, https and s3 URLs, with redirects and bounded retries. Messages name the
 * URL without its password or query. Any thread may call.
 */
#pragma once

#include "store/store.h"

#define HTTP_UNKNOWN_SIZE UINT64_MAX

/* From `on_bytes`: end the transfer here, as a success. */
enum { HTTP_ENOUGH = 1 };

struct http_client;

/* Takes at most a quarter of `descriptors`. */
struct http_client *http_client_create(unsigned descriptors);
void http_client_destroy(struct http_client *client);

/* How many requests can run at once. */
unsigned http_client_width(const struct http_client *client);
struct store_counters http_counters(const struct http_client *client);

struct http_reply {
    uint64_t start;   /* the offset of the bytes that follow */
    uint64_t size;    /* of the whole object */
    uint64_t version; /* from the ETag or else the time; 0 if the server gives neither */
    time_t mtime;
    bool is_whole; /* the whole object follows, whatever was asked */
};

struct http_call {
    const char *location;
    struct range range; /* zeroed for the whole object */

    /* Where redirects led last time, or NULL: tried first, and replaced. The caller frees it. */
    char *shortcut;

    /* A retry brings a new reply, which goes on from the last byte or else from the first. */
    int (*on_reply)(void *context, const struct http_reply *reply, struct error *error);
    int (*on_bytes)(void *context, const char *bytes, size_t size, struct error *error);
    void *context;

    /* If this is set the call is a PUT, which has no range and no callbacks. */
    const void *upload;
    size_t upload_size;
};

/* Fails with -ENOENT for 404 and 410, -EACCES for 401 and 403, or as a callback did. */
int http_run(struct http_client *client, struct http_call *call, struct request *request);

/* Appends a whole object; -EFBIG if it has over `limit` bytes. */
int http_fetch(struct http_client *client, const char *location, uint64_t limit, struct buffer *out,
               struct request *request);

int http_put(struct http_client *client, const char *location, const void *bytes, size_t size,
             struct request *request);

/* A text that differs between objects, even those of one s3 URL at two endpoints. Free it. */
char *http_address(struct http_client *client, const char *location);
