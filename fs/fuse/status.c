#include "fuse/status.h"

#include <string.h>
#include <unistd.h>

#include "base/json_write.h"
#include "base/log.h"
#include "store/location.h"

enum { STATUS_VERSION = 1, REPORTS_KEPT = 16, REPORT_BYTES_KEPT = 32 << 20 };

static void add_time(cJSON *parent, const char *key, time_t time)
{
    char text[32];
    struct tm parts;
    strftime(text, sizeof text, "%FT%TZ", gmtime_r(&time, &parts));
    json_add_text(parent, key, text);
}

static void add_shards(cJSON *root, const struct workspace *workspace)
{
    struct split_list splits = workspace_splits(workspace);
    cJSON *totals = json_add_object(root, "shards"), *list = json_add_list(root, "splits");
    uint64_t all = 0, all_indexed = 0, all_damaged = 0;
    for (size_t i = 0; i < splits.count; i++) {
        const struct split *split = splits.items[i];
        uint64_t indexed = 0, damaged = 0, samples = 0;
        for (size_t position = 0; position < split->shard_count; position++) {
            const struct shard *shard = split->shards[position];
            if (!shard_summary(shard))
                continue;
            indexed += !shard_summary(shard)->missing;
            damaged += split_shard_is_short(shard);
            samples += shard_summary(shard)->sample_count;
        }
        cJSON *item = json_add_object(list, NULL);
        bool is_own = workspace->dataset && i < workspace->dataset->split_count;
        char *source = location_for_display(split->source);
        json_add_text(item, "name", is_own ? split->name : source);
        free(source);
        json_add_integer(item, "shards", split->shard_count);
        json_add_integer(item, "indexed", indexed);
        json_add_integer(item, "damaged", damaged);
        json_add_integer(item, "samples_indexed", samples);
        all += split->shard_count, all_indexed += indexed, all_damaged += damaged;
    }
    json_add_integer(totals, "total", all);
    json_add_integer(totals, "indexed", all_indexed);
    json_add_integer(totals, "damaged", all_damaged);
    json_add_integer(totals, "indexes_built", workspace->shards->indexes_built);
    json_add_integer(totals, "indexes_loaded", workspace->shards->indexes_loaded);
    free(splits.items);
}

static void add_counters(cJSON *root, const struct server_counters *counters)
{
    cJSON *served = json_add_object(root, "served");
    uint64_t lookups = counters->lookups, listings = counters->listings, reads = counters->reads;
    json_add_integer(served, "bytes", counters->bytes_read);
    json_add_integer(served, "requests", lookups + listings + reads);
    json_add_integer(served, "lookups", lookups);
    json_add_integer(served, "listings", listings);
    json_add_integer(served, "reads", reads);
    json_add_integer(served, "errors", counters->errors);
    json_add_integer(served, "slow", counters->slow);
    json_add_integer(served, "interrupted", counters->interrupted);
}

static void add_transfers(cJSON *root, const struct stores *stores)
{
    struct store_counters counters = stores_counters(stores);
    cJSON *transfers = json_add_object(root, "transfers");
    json_add_integer(transfers, "requests", counters.requests);
    json_add_integer(transfers, "retries", counters.retries);
    json_add_integer(transfers, "bytes_downloaded", counters.bytes_downloaded);
    json_add_integer(transfers, "bytes_unpacked", counters.bytes_unpacked);
}

static void add_caches(cJSON *root, const struct runtime *runtime)
{
    json_add_text(root, "cache_dir", runtime->cache_dir);
    cJSON *list = json_add_list(root, "caches");
    for (size_t i = 0; i < runtime->cache_count; i++) {
        struct cache_usage usage = cache_usage(runtime->caches[i]);
        cJSON *item = json_add_object(list, NULL);
        json_add_text(item, "name", usage.name);
        json_add_integer(item, "items", usage.items);
        json_add_integer(item, "bytes", usage.bytes);
        json_add_integer(item, "hits", usage.hits);
        json_add_integer(item, "misses", usage.misses);
    }
}

static void add_problem(const struct problem *problem, void *list)
{
    cJSON *item = json_add_object(list, NULL);
    json_add_text(item, "level", problem->level == LOG_LEVEL_ERROR ? "error" : "warning");
    json_add_text(item, "message", problem->text);
    add_time(item, "first_seen", problem->first_seen);
    json_add_integer(item, "times_seen", problem->times_seen);
}

static int write_report(void *context, struct cache_item *item, struct request *request)
{
    (void)request;
    const struct server *server = context;
    cJSON *root = cJSON_CreateObject();
    json_add_integer(root, "version", STATUS_VERSION);
    json_add_text(root, "shardfs", SHARDFS_VERSION);
    json_add_integer(root, "pid", (uint64_t)getpid());
    json_add_text(root, "dataset", server->dataset);
    json_add_text(root, "mount_point", server->mount_point);
    add_time(root, "mounted_at", tree_mount_time(server->workspace->tree).tv_sec);
    add_shards(root, server->workspace);
    add_counters(root, &server->counters);
    add_transfers(root, server->workspace->shards->stores);
    add_caches(root, server->workspace->runtime);
    uint64_t dropped = log_each_problem(add_problem, json_add_list(root, "problems"));
    json_add_integer(root, "problems_not_kept", dropped);
    struct buffer *text = xcalloc(1, sizeof *text);
    json_finish(root, text);
    *item = (struct cache_item){text, min_u64(text->size, REPORT_BYTES_KEPT)};
    return 0;
}

struct cache *status_cache_create(void)
{
    return cache_create("status reports", REPORTS_KEPT, REPORT_BYTES_KEPT, buffer_destroy);
}

int status_fill_page(struct server *server, struct status_page *page)
{
    struct request request;
    struct cache_item *item;
    request_init(&request, page->report == 0);
    if (page->report == 0)
        page->report = ++server->status_serial;
    if (cache_get(server->status_reports, (struct cache_key){0, page->report}, write_report, server,
                  &item, &request))
        return -ESTALE;
    const struct buffer *text = item->value;
    uint64_t start = min_u64(page->offset, text->size);
    page->total = text->size;
    memcpy(page->bytes, text->data + start, min_u64(sizeof page->bytes, text->size - start));
    cache_release(item);
    return 0;
}
