/* The transports that go over HTTP. They differ in where requests go, which route.c decides. */
#include <string.h>

#include "store/http/remote_store.h"
#include "store/stores.h"
#include "store/transport.h"

enum { OBJECTS_AT_ONCE = 16 };

static char *name_for_messages(const char *location)
{
    const struct transport *transport = transport_of(location);
    const char *host = location + strlen(transport->prefix);
    const char *at = memrchr(host, '@', strcspn(host, "/?"));
    const char *shown = at ? at + 1 : host;
    int length = (int)strcspn(shown, transport->has_query ? "?" : "");
    return xformat("%s%.*s", transport->prefix, length, shown);
}

static int open_object(struct stores *stores, const char *location, struct store **store,
                       struct request *request)
{
    return remote_store_open(stores->remotes, location, store, request);
}

static int fetch(struct stores *stores, const char *location, uint64_t limit, struct buffer *out,
                 struct request *request)
{
    return http_fetch(stores->http, location, limit, out, request);
}

static int put(struct stores *stores, const char *location, const void *bytes, size_t size,
               struct request *request)
{
    return http_put(stores->http, location, bytes, size, request);
}

#define OVER_HTTP                                                                              \
    .is_costly = true, .parallelism = OBJECTS_AT_ONCE, .name_for_messages = name_for_messages, \
    .open = open_object, .fetch = fetch, .put = put

const struct transport http_transport = {.prefix = "http://", .has_query = true, OVER_HTTP};
const struct transport https_transport = {.prefix = "https://", .has_query = true, OVER_HTTP};
const struct transport s3_transport = {.prefix = "s3://", OVER_HTTP}; /* a key may hold a "?" */
