#include <archive.h>
#include <archive_entry.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/json.h"
#include "base/json_write.h"
#include "base/path.h"
#include "demo/demo.h"
#include "demo/picture.h"

#define DATASET_NAME "shardfs-demo"

static const struct demo_split {
    const char *name;
    unsigned shards, samples_per_shard, first_picture;
} SPLITS[] = {{"train", 4, 60, 0}, {"validation", 2, 30, 1000}};

int demo_write_file(const char *directory, const char *name, struct buffer *content,
                    struct error *error)
{
    char *path = path_join(directory, name);
    int result = file_replace(path, content->data, content->size, error);
    free(path);
    buffer_free(content);
    return result;
}

static la_ssize_t append_to_buffer(struct archive *tar, void *buffer, const void *bytes,
                                   size_t size)
{
    (void)tar;
    buffer_append(buffer, bytes, size);
    return (la_ssize_t)size;
}

/* Empties `content`. */
static bool add_member(struct archive *tar, const char *split, unsigned number, const char *field,
                       struct buffer *content)
{
    char *name = xformat("%s_%04u.%s", split, number, field);
    struct archive_entry *entry = archive_entry_new();
    archive_entry_set_pathname(entry, name);
    archive_entry_set_mode(entry, AE_IFREG | 0644);
    archive_entry_set_size(entry, (la_int64_t)content->size);
    archive_entry_set_mtime(entry, 1700000000, 0);
    bool added = archive_write_header(tar, entry) == ARCHIVE_OK &&
                 archive_write_data(tar, content->data, content->size) == (la_ssize_t)content->size;
    archive_entry_free(entry);
    buffer_free(content);
    free(name);
    return added;
}

static int write_shard(const char *directory, const char *name, const struct demo_split *split,
                       unsigned position, struct error *error)
{
    struct buffer bytes = {0}, content = {0};
    struct archive *tar = archive_write_new();
    archive_write_set_format_ustar(tar);
    bool good = archive_write_open(tar, &bytes, NULL, append_to_buffer, NULL) == ARCHIVE_OK;
    for (unsigned i = 0; i < split->samples_per_shard && good; i++) {
        unsigned number = position * split->samples_per_shard + i;
        unsigned label = (5 * number + number / PICTURE_CLASSES) % PICTURE_CLASSES;
        buffer_printf(&content, "%u", label);
        good = add_member(tar, split->name, number, "cls", &content);
        picture_draw(label, split->first_picture + number, &content);
        good &= add_member(tar, split->name, number, "jpg", &content);
    }
    int result = good && archive_write_close(tar) == ARCHIVE_OK
                     ? demo_write_file(directory, name, &bytes, error)
                     : FAIL(error, EIO, "%s: cannot make it: %s", name, archive_error_string(tar));
    archive_write_free(tar);
    buffer_free(&bytes);
    return result;
}

static int write_split(const char *directory, const struct demo_split *split, cJSON *about,
                       struct error *error)
{
    json_add_text(about, "name", split->name);
    json_add_integer(about, "num_samples", split->shards * split->samples_per_shard);
    cJSON *names = json_add_list(about, "filenames"),
          *lengths = json_add_list(about, "shard_lengths");
    int result = 0;
    for (unsigned position = 0; position < split->shards && result == 0; position++) {
        char *name = xformat("demo-%s-%04u.tar", split->name, position);
        json_add_text(names, NULL, name);
        json_add_integer(lengths, NULL, split->samples_per_shard);
        result = write_shard(directory, name, split, position, error);
        free(name);
    }
    return result;
}

static bool holds_a_demo(const char *directory)
{
    char *path = path_join(directory, "_info.json");
    struct json_document manifest;
    struct error ignored;
    const char *name = json_load(&manifest, path, &ignored)
                           ? NULL
                           : json_scalar_text(json_get(manifest.root, "name"));
    bool holds = name && strcmp(name, DATASET_NAME) == 0;
    json_free(&manifest);
    free(path);
    return holds;
}

int demo_check_directory(const char *directory, const char *resume, struct error *error)
{
    static const char *const taken[] = {"_info.json",  "info.json", "classes.txt",
                                        "sources.txt", "sources",   "demo-train-0000.tar",
                                        "resume.json"};
    int result = 0;
    if (holds_a_demo(directory))
        return 0;
    for (size_t i = 0; i < COUNT_OF(taken) - (resume != NULL) && result == 0; i++) {
        char *path = path_join(directory, taken[i]);
        if (access(path, F_OK) == 0)
            result =
                FAIL(error, EEXIST, "%s: it is in the demo's way; give an empty directory", path);
        free(path);
    }
    return result;
}

int demo_write_dataset(const char *directory, struct request *request)
{
    struct buffer text = {0};
    cJSON *manifest = cJSON_CreateObject();
    json_add_text(manifest, "name", DATASET_NAME);
    cJSON *splits = json_add_object(manifest, "splits");
    int result = 0;
    for (size_t i = 0; i < COUNT_OF(SPLITS) && result == 0; i++)
        result = write_split(directory, &SPLITS[i], json_add_object(splits, SPLITS[i].name),
                             &request->error);
    json_finish(manifest, &text);
    if (result == 0)
        result = demo_write_file(directory, "_info.json", &text, &request->error);
    buffer_free(&text);
    for (unsigned label = 0; label < PICTURE_CLASSES && result == 0; label++) {
        char *name = picture_class_name(label);
        buffer_printf(&text, "%s\n", name);
        free(name);
    }
    return result ? result : demo_write_file(directory, "classes.txt", &text, &request->error);
}
