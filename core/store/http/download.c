#include "store/http/download.h"

#include <inttypes.h>
#include <string.h>

#include "base/log.h"
#include "store/location.h"

enum { FIRST_BYTES = 65536 }; /* as much as a shard's identity needs */

/* The kernel asks again page by page after a failed read: each must not wait out the retries. */
static const double FAILURE_SECONDS = 1.0;

struct download {
    LIST_ENTRY(download) link;
    struct downloads *downloads;
    struct remote_object *object;
    struct range coming; /* what it has yet to put in the cache; written under the lock */
    struct block_writer writer;
    uint64_t enough; /* where to hang up on a server that sends more than was asked */
    bool is_first;   /* the object is not known yet */
};

void downloads_init(struct downloads *downloads, struct http_client *http,
                    struct block_cache *blocks)
{
    *downloads = (struct downloads){.http = http, .blocks = blocks};
    pthread_mutex_init(&downloads->lock, NULL);
    pthread_cond_init(&downloads->progressed, NULL);
}

void downloads_destroy(struct downloads *downloads)
{
    pthread_mutex_destroy(&downloads->lock);
    pthread_cond_destroy(&downloads->progressed);
}

static void announce(struct download *download, struct range coming)
{
    struct downloads *downloads = download->downloads;
    pthread_mutex_lock(&downloads->lock);
    download->coming = coming;
    pthread_mutex_unlock(&downloads->lock);
    pthread_cond_broadcast(&downloads->progressed);
}

/* Names only the server, so that it is said once and not for each shard. */
static void warn_about(const struct remote_object *object, const char *problem)
{
    char *name = location_for_display(object->location), *host = strstr(name, "://") + 3;
    host[strcspn(host, "/")] = '\0';
    log_warning("%s: %s", name, problem);
    free(name);
}

static void adopt(struct download *download, const struct http_reply *reply)
{
    struct remote_object *object = download->object;
    object->size = reply->size;
    object->mtime = reply->mtime;
    object->has_version = reply->version != 0;
    object->version = object->has_version ? reply->version : block_key_random().low;
    if (!object->has_version)
        warn_about(object, "the server gives neither ETag nor Last-Modified, so only a change of "
                           "size can be noticed, and nothing is cached between mounts");
    char *address = http_address(download->downloads->http, object->location);
    char *facts = xformat("%" PRIu64 " %" PRIu64 " %s", object->version, object->size, address);
    object->key = download->writer.key = block_key_of(facts, strlen(facts));
    free(facts);
    free(address);
}

static int fail_changed(struct error *error)
{
    return FAIL(error, EIO, "changed while in use; mount again to read the new content");
}

/* All that passes is worth keeping, as long as it does not push out what was asked for. */
static void take_whole(struct download *download, const struct http_reply *reply)
{
    uint64_t capacity = block_cache_capacity(download->downloads->blocks);
    if (download->is_first) {
        download->enough = reply->size == HTTP_UNKNOWN_SIZE ? UINT64_MAX : FIRST_BYTES;
    } else if (download->object->size > capacity) {
        if (download->enough == UINT64_MAX)
            download->enough = download->coming.end + capacity / 2;
        warn_about(download->object, "the server ignores ranges and a shard does not fit in the "
                                     "cache, which is very slow; raise --cache-size");
    }
    if (reply->size > FIRST_BYTES && (download->is_first || download->writer.position > 0))
        download->object->ignores_ranges = true;
    announce(download, (struct range){0, download->enough});
}

static int on_reply(void *context, const struct http_reply *reply, struct error *error)
{
    struct download *download = context;
    const struct remote_object *object = download->object;
    if (download->is_first && reply->start == 0) {
        block_writer_finish(&download->writer, false);
        adopt(download, reply);
    } else if ((object->has_version && reply->version != object->version) ||
               (reply->size != HTTP_UNKNOWN_SIZE && reply->size != object->size)) {
        return fail_changed(error);
    }
    if (reply->is_whole)
        take_whole(download, reply);
    if (reply->start != download->writer.position) {
        block_writer_finish(&download->writer, false);
        download->writer.position = reply->start;
    }
    return 0;
}

static int on_bytes(void *context, const char *bytes, size_t size, struct error *error)
{
    struct download *download = context;
    struct block_writer *writer = &download->writer;
    if (!range_fits(writer->position, size, download->object->size))
        return fail_changed(error);
    block_writer_add(writer, bytes, size);
    uint64_t cached = writer->position - writer->held;
    if (cached > download->coming.start)
        announce(download, (struct range){cached, download->coming.end});
    bool done = writer->position >= download->enough && writer->position < download->object->size;
    return done ? HTTP_ENOUGH : 0;
}

static int transfer(struct download *download, struct range range, struct request *request)
{
    struct downloads *downloads = download->downloads;
    struct remote_object *object = download->object;
    struct http_call call = {.location = object->location,
                             .range = range,
                             .on_reply = on_reply,
                             .on_bytes = on_bytes,
                             .context = download};
    pthread_mutex_lock(&downloads->lock);
    call.shortcut = object->shortcut ? xstrdup(object->shortcut) : NULL;
    pthread_mutex_unlock(&downloads->lock);

    download->enough = UINT64_MAX;
    download->writer.cache = downloads->blocks;
    download->writer.key = object->key;
    download->writer.position = range.start;
    download->writer.to_disk = true;
    int result = http_run(downloads->http, &call, request);
    if (result == 0 && object->size == HTTP_UNKNOWN_SIZE)
        object->size = download->writer.position;
    block_writer_finish(&download->writer, download->writer.position == object->size);
    if (result == 0 && download->writer.position < min_u64(range.end, object->size)) {
        char *name = location_for_display(object->location);
        result = fail_changed(&request->error);
        error_prefix(&request->error, "%s: ", name);
        free(name);
    }

    pthread_mutex_lock(&downloads->lock);
    free(object->shortcut);
    object->shortcut = call.shortcut;
    if (is_fault(result)) {
        free(object->failure);
        object->failure = xstrdup(request->error.text);
        object->failed_at = clock_seconds();
    }
    pthread_mutex_unlock(&downloads->lock);
    return result;
}

int download_first(struct downloads *downloads, struct remote_object *object,
                   struct request *request)
{
    struct download download = {.downloads = downloads, .object = object, .is_first = true};
    return transfer(&download, (struct range){0, FIRST_BYTES}, request);
}

/*
 * With the lock held: narrows the download to what no other is bringing on either side of
 * `offset`, and lists it. Returns the download that brings `offset` itself, if there is one.
 */
static const struct download *claim(struct download *download, uint64_t offset)
{
    struct range range = download->coming;
    const struct download *other;
    LIST_FOREACH(other, &download->downloads->running, link)
    {
        if (other->object != download->object || other->coming.start >= other->coming.end)
            continue;
        if (other->coming.end <= offset)
            range.start = max_u64(range.start, other->coming.end);
        else if (other->coming.start > offset)
            range.end = min_u64(range.end, other->coming.start);
        else
            return other;
    }
    download->coming = range;
    LIST_INSERT_HEAD(&download->downloads->running, download, link);
    return NULL;
}

static void release(struct download *download)
{
    pthread_mutex_lock(&download->downloads->lock);
    LIST_REMOVE(download, link);
    pthread_mutex_unlock(&download->downloads->lock);
    pthread_cond_broadcast(&download->downloads->progressed);
}

static bool failed_just_now(const struct remote_object *object)
{
    return object->failure && clock_seconds() - object->failed_at < FAILURE_SECONDS;
}

/* The range to ask for: the first block that is wanted, and what is missing around it. */
static struct range choose_range(struct downloads *downloads, const struct remote_object *object,
                                 uint64_t offset, struct range near)
{
    struct range range = {block_floor(offset), block_floor(offset) + BLOCK_BYTES};
    if (near.end - near.start > STORE_NEAR_BYTES)
        near = (struct range){offset, min_u64(near.end, offset + STORE_NEAR_BYTES)};
    struct range missing = block_cache_missing(downloads->blocks, object->key, near);
    if (missing.end)
        range =
            (struct range){min_u64(range.start, missing.start), max_u64(range.end, missing.end)};
    range.end = min_u64(range.end, object->size);
    return range;
}

/* Downloads the start of `wanted`, or waits while another does. */
static int advance(struct downloads *downloads, struct remote_object *object, struct wanted *wanted,
                   struct range near, struct request *request)
{
    uint64_t offset = wanted->offset;
    struct range range = choose_range(downloads, object, offset, near);
    struct download download = {
        .downloads = downloads, .object = object, .coming = range, .writer.wanted = wanted};
    if (object->ignores_ranges)
        download.coming.start = 0;

    int result = 0;
    pthread_mutex_lock(&downloads->lock);
    while (result == 0) {
        if (failed_just_now(object))
            result = FAIL(&request->error, EIO, "%s", object->failure);
        else if (claim(&download, offset))
            result = threads_wait(&downloads->progressed, &downloads->lock, request);
        else
            break;
    }
    pthread_mutex_unlock(&downloads->lock);
    if (result)
        return result;

    /* Another download may have brought it since we looked. */
    block_cache_read(downloads->blocks, object->key, wanted, true);
    range = (struct range){max_u64(range.start, download.coming.start), download.coming.end};
    if (wanted->offset == offset)
        result = transfer(&download, range, request);
    release(&download);
    return result;
}

int download_wanted(struct downloads *downloads, struct remote_object *object,
                    struct wanted *wanted, struct range near, struct request *request)
{
    int result = 0;
    while (result == 0 && !block_cache_read(downloads->blocks, object->key, wanted, true))
        result = advance(downloads, object, wanted, near, request);
    return is_fault(result) ? -EIO : result;
}

void download_ahead(struct downloads *downloads, struct remote_object *object, struct range range,
                    struct request *request)
{
    struct download download = {.downloads = downloads, .object = object};
    download.coming = block_cache_missing(downloads->blocks, object->key, range);
    download.coming.end = min_u64(download.coming.end, object->size);
    bool claimed = false;
    pthread_mutex_lock(&downloads->lock);
    while (!claimed && download.coming.start < download.coming.end && !failed_just_now(object)) {
        const struct download *other = claim(&download, download.coming.start);
        claimed = !other;
        if (other)
            download.coming.start = other->coming.end;
    }
    pthread_mutex_unlock(&downloads->lock);
    if (!claimed)
        return;
    transfer(&download, download.coming, request); /* a reader will meet any failure itself */
    release(&download);
}
