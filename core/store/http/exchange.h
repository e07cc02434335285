/* One request and its response, over a bounded pool of kept connections. Any thread may call. */
#pragma once

#include "store/http/client.h"
#include "store/http/route.h"

struct http_connections;

/* libcurl is set up on first use. */
struct http_connections *http_connections_create(unsigned limit, long timeout_seconds);
void http_connections_destroy(struct http_connections *connections);

struct http_exchange {
    const struct http_route *route;
    const struct http_call *call;
    uint64_t position; /* the first byte to ask for; moves on as bytes are delivered */

    /* The outcome. If `status` is 200 or 206, the body went to the callbacks of `call`. */
    long status; /* 0 if no response came */
    uint64_t received;
    bool complete;  /* the caller has all that it asked for, or that the object has */
    bool may_pass;  /* the failure is of a kind that is worth another try */
    char *redirect; /* for the caller to free */
    double retry_after;
    char region[64]; /* from S3 */
    char code[64];   /* likewise: "SignatureDoesNotMatch" */
};

/* Returns 0 if a response came whole, whatever its status. The message does not name the URL. */
int http_exchange_run(struct http_connections *connections, struct http_exchange *exchange,
                      struct request *request);
