#include "store/http/route.h"

#include <pthread.h>
#include <string.h>

#include "base/text.h"
#include "store/http/aws_process.h"
#include "store/http/hub.h"

struct http_router {
    pthread_mutex_t lock;
    char *token_path;
    struct aws_files files;
    struct aws_process *process;
    struct aws_config aws;           /* loaded on first use */
    struct strings buckets, regions; /* "s3://BUCKET/", and where S3 said that it is */
};

struct http_router *http_router_create(void)
{
    struct http_router *router = xcalloc(1, sizeof *router);
    pthread_mutex_init(&router->lock, NULL);
    router->files = aws_files_find();
    router->process = aws_process_create(router->files.directory);
    router->token_path = hub_token_path();
    return router;
}

void http_router_destroy(struct http_router *router)
{
    pthread_mutex_destroy(&router->lock);
    aws_process_destroy(router->process);
    aws_files_free(&router->files);
    aws_config_free(&router->aws);
    strings_free(&router->buckets);
    strings_free(&router->regions);
    free(router->token_path);
    free(router);
}

void http_route_free(struct http_route *route)
{
    free(route->url);
    free(route->bearer);
    aws_config_free(&route->aws);
    *route = (struct http_route){0};
}

/* File names in manifests are not escaped, and curl refuses a space. */
static char *escape_url(const char *location)
{
    struct buffer out = {0};
    const char *path = strstr(location, "://") + 3;
    path += strcspn(path, "/?");
    buffer_append(&out, location, (size_t)(path - location));
    for (; *path; path++) {
        unsigned char byte = (unsigned char)*path;
        if (byte <= ' ' || byte >= 0x7f || byte == '#')
            buffer_printf(&out, "%%%02X", byte);
        else
            buffer_append(&out, path, 1);
    }
    return buffer_take(&out);
}

static char *copy_of(const char *text)
{
    return text ? xstrdup(text) : NULL;
}

static char **region_of(struct http_router *router, const char *location)
{
    for (size_t i = 0; i < router->buckets.count; i++)
        if (text_starts_with(location, router->buckets.items[i]))
            return &router->regions.items[i];
    return NULL;
}

static int load_aws(struct http_router *router, struct error *error)
{
    if (aws_config_load(&router->aws, &router->files, error) == 0)
        return 0;
    aws_config_free(&router->aws);
    return -EINVAL;
}

static int route_to_s3(struct http_router *router, const char *location, struct http_route *route,
                       struct error *error)
{
    if (!router->aws.region)
        TRY(load_aws(router, error));
    char **learned = region_of(router, location);
    route->aws = (struct aws_config){.process = copy_of(router->aws.process),
                                     .authorities = copy_of(router->aws.authorities),
                                     .region = copy_of(learned ? *learned : router->aws.region)};
    aws_copy_keys(&route->aws, &router->aws);
    return aws_object_url(&router->aws, route->aws.region, location, &route->url, error);
}

int http_route_find(struct http_router *router, const char *location, struct http_route *route,
                    struct error *error)
{
    *route = (struct http_route){0};
    if (text_starts_with(location, "s3://")) {
        LOCK_SCOPE(&router->lock);
        return route_to_s3(router, location, route, error);
    }
    if (text_starts_with(location, HUB_PREFIX)) {
        SCOPED(hub_name_free) struct hub_name name;
        TRY(hub_name_parse(&name, location, error));
        TRY(hub_file_url(&name, &route->url, error));
    } else {
        route->url = escape_url(location);
    }
    route->is_hub = hub_is_endpoint(route->url);
    if (route->is_hub)
        route->bearer = hub_token(router->token_path);
    return 0;
}

int http_route_add_keys(struct http_router *router, struct http_route *route,
                        struct request *request)
{
    return route->aws.process ? aws_process_get_keys(router->process, &route->aws, request) : 0;
}

static void learn_region(struct http_router *router, const char *location, const char *region)
{
    char **known = region_of(router, location);
    if (known) {
        free(*known);
        *known = xstrdup(region);
        return;
    }
    size_t length = strlen("s3://") + strcspn(location + strlen("s3://"), "/") + 1;
    strings_add(&router->buckets, xstrndup(location, length));
    strings_add(&router->regions, xstrdup(region));
}

bool http_route_renew(struct http_router *router, const char *location,
                      const struct http_route *route, const char *region)
{
    struct error ignored;
    SCOPED(http_route_free) struct http_route now = {0};
    LOCK_SCOPE(&router->lock);
    if (aws_is_region_name(region))
        learn_region(router, location, region);
    aws_config_renew(&router->aws, &router->files);
    if (route_to_s3(router, location, &now, &ignored) != 0)
        return false;
    if (strcmp(now.aws.region, route->aws.region) != 0)
        return true;
    if (now.aws.process)
        return !route->aws.process || aws_process_doubt(router->process, &route->aws);
    return aws_keys_differ(&now.aws, &route->aws);
}

bool http_route_may_follow(const char *from, const char *to)
{
    return text_starts_with(to, "https://") ||
           (text_starts_with(to, "http://") && text_starts_with(from, "http://"));
}
