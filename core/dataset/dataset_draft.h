/* A dataset while its splits and shards are being found: by manifest.c and discover.c. */
#pragma once

#include "base/json.h"
#include "dataset/dataset.h"

struct dataset_draft {
    struct dataset *dataset;
    struct shard_pool *pool;
    const char *shard_dir; /* absolute, or NULL */
    size_t split_capacity, shard_count;
};

struct dataset_draft draft_start(struct shard_pool *pool, const char *shard_dir);

/* The split of that name, added if it is new. The pointer lasts until the next is added. */
struct split *draft_split(struct dataset_draft *draft, const char *name);
int draft_add_shard(struct dataset_draft *draft, struct split *split, const char *location,
                    uint64_t promised, struct error *error);

/* Any kind of manifest, at an absolute path or a URL. -ENOMSG if it is JSON but no manifest. */
int manifest_load(struct dataset_draft *draft, const char *location, struct request *request);

/* Likewise, from parsed JSON. */
int manifest_read(struct dataset_draft *draft, const char *location,
                  const struct json_document *document, struct error *error);

/* img2dataset writes NAME_stats.json beside each shard. Adds that shard to `split`. */
bool manifest_is_stats(const char *location);
int manifest_load_stats(struct dataset_draft *draft, const char *split, const char *location,
                        struct request *request);

/* The directory's manifest, or else the shards below it. */
int discover_directory(struct dataset_draft *draft, const char *directory, struct request *request);
