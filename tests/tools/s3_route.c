/* s3_route s3://BUCKET/KEY: prints where a request would go, and with which keys. It sends none. */
#include <stdio.h>

#include "store/http/route.h"

int main(int count, char **words)
{
    if (count != 2)
        return 2;
    struct request request;
    request_init(&request, true);
    struct http_router *router = http_router_create();
    SCOPED(http_route_free) struct http_route route;
    bool failed = http_route_find(router, words[1], &route, &request.error) ||
                  http_route_add_keys(router, &route, &request);
    http_router_destroy(router);
    if (failed) {
        fprintf(stderr, "%s\n", request.error.text);
        return 1;
    }
    const char *found[] = {route.url,        route.aws.region, route.aws.key_id,
                           route.aws.secret, route.aws.token,  route.aws.authorities};
    for (size_t i = 0; i < COUNT_OF(found); i++)
        puts(found[i] ? found[i] : "-");
    return 0;
}
