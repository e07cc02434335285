#include "kernel_status.h"

#include <string.h>
#include <sys/xattr.h>

#include "base/json.h"
#include "base/json_write.h"
#include "base/log.h"
#include "erofs/image.h"
#include "fuse/status.h"
#include "mount_table.h"

/* Room is kept for one more problem, which may be a full message in which every byte is escaped. */
enum { PROBLEMS_END = IMAGE_REPORT_BYTES - 8 * sizeof(struct error) };

struct problem_list {
    struct json_writer *json;
    uint64_t left_out;
};

static void add_problem(const struct problem *problem, void *context)
{
    struct problem_list *list = context;
    if (list->json->out->size < PROBLEMS_END && strlen(problem->text) <= sizeof(struct error))
        status_add_problem(problem, list->json);
    else
        list->left_out++;
}

void kernel_status_write(const struct workspace *workspace, const char *dataset, uint64_t inodes,
                         struct buffer *out)
{
    struct json_writer *json = JSON_WRITER(out, JSON_TABBED);
    json->escapes_wide_controls = true;
    json_open_object(json, NULL);
    json_add_text(json, "shardfs", SHARDFS_VERSION);
    status_add_time(json, "written_at", tree_mount_time(workspace->tree).tv_sec);
    json_add_integer(json, "inodes", inodes);
    size_t before = out->size;
    json_add_text(json, "dataset", dataset);
    status_add_shards(json, workspace);
    /* It takes hundreds of splits. */
    if (out->size > PROBLEMS_END)
        buffer_truncate(out, before);
    struct problem_list list = {json, 0};
    json_open_list(json, "problems");
    uint64_t dropped = log_each_problem(add_problem, &list);
    json_close_list(json);
    json_add_integer(json, "problems_not_kept", dropped + list.left_out);
    json_close_object(json);
}

int kernel_status_fetch(const char *point, struct buffer *out, struct error *error)
{
    SCOPED_FREE char *stored = xmalloc(IMAGE_REPORT_BYTES);
    ssize_t size = getxattr(point, "user." IMAGE_ATTRIBUTE, stored, IMAGE_REPORT_BYTES);
    if (size < 1)
        return FAIL_ERRNO(error, "%s: cannot read the report of this kernel mount", point);
    SCOPED(mounted_free) struct mounted mounted = mount_table_find(point);
    struct json_writer *json = JSON_WRITER(out, JSON_TABBED);
    json->escapes_wide_controls = true;
    json_open_object(json, NULL);
    json_add_integer(json, "version", STATUS_VERSION);
    json_add_text(json, "mount_point", point);
    json_open_object(json, "kernel");
    json_add_text(json, "image", mounted.source);
    json_add_bool(json, "direct_io", mounted.is_direct);
    json_close_object(json);
    /* The stored object's members continue this one's. */
    stored[0] = ',';
    buffer_append(out, stored, (size_t)size);
    return 0;
}

void kernel_status_repeat_problems(const char *point)
{
    SCOPED(buffer_free) struct buffer text = {0};
    SCOPED(json_free) struct json_document report = {0};
    struct error ignored;
    if (kernel_status_fetch(point, &text, &ignored) ||
        json_parse(&report, point, text.data, text.size, &ignored))
        return;
    const cJSON *problem;
    cJSON_ArrayForEach (problem, json_get(report.root, "problems"))
        log_warning("%s", json_scalar_text(json_get(problem, "message")));
}
