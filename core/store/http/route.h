/*
 * Where one request goes, and which credentials go with it. This is decided anew for each hop of a
 * redirect, so a secret never follows one to another host. Any thread may call.
 */
#pragma once

#include "base/request.h"
#include "store/http/aws_config.h"

struct http_route {
    char *url;
    char *bearer;          /* a token for the Authorization header, or NULL */
    bool is_hub;           /* the URL is one of the Hugging Face Hub itself */
    struct aws_config aws; /* has a region only for S3; the request is signed if it has a key */
};

struct http_router *http_router_create(void);
void http_router_destroy(struct http_router *router);

/* `location` is an http, https, s3 or hf URL. Free the route whatever the result. */
int http_route_find(struct http_router *router, const char *location, struct http_route *route,
                    struct error *error);
void http_route_free(struct http_route *route);

/* Before a route is used. This may wait for a credential_process, which finding one never does. */
int http_route_add_keys(struct http_router *router, struct http_route *route,
                        struct request *request);

/*
 * After S3 has refused `route`: notes the region that it named (may be ""), and reads the
 * credentials again. Returns whether the route is now another, and so worth a try.
 */
bool http_route_renew(struct http_router *router, const char *location,
                      const struct http_route *route, const char *region);

/* Whether a redirect may be followed: to http or https, but never out of TLS. */
bool http_route_may_follow(const char *from, const char *to);
