/* An object on an HTTP server or in S3, as a store. It holds no descriptor. */
#pragma once

#include "store/blocks/cache.h"
#include "store/http/client.h"

/* Every object that was opened, and the downloads that are running. */
struct remotes;
struct remotes *remotes_create(struct http_client *http, struct block_cache *blocks);
void remotes_destroy(struct remotes *remotes);

int remote_store_open(struct remotes *remotes, const char *location, struct store **store,
                      struct request *request);
