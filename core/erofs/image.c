#include "erofs/image.h"

#include <assert.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "erofs/cache.h"
#include "erofs/walk.h"

static void write_start(struct output_file *out, const struct devices *devices)
{
    static const char unknown_yet[SUPERBLOCK_AT + sizeof(struct superblock)];
    output_append(out, unknown_yet, sizeof unknown_yet);
    for (size_t i = 0; i < devices->count; i++) {
        struct device_slot slot = {
            .block_count = (uint32_t)divide_up(devices->files[i].range.end, IMAGE_BLOCK_BYTES)};
        output_append(out, &slot, sizeof slot);
    }
}

/* Returns its block. */
static uint32_t write_report(const struct inodes *inodes)
{
    SCOPED(buffer_free) struct buffer report = {0};
    inodes->plan->report(inodes->plan, inodes->count, &report);
    assert(report.size <= IMAGE_REPORT_BYTES);
    uint64_t at = output_align(inodes->out, IMAGE_BLOCK_BYTES);
    struct attribute attribute = {sizeof IMAGE_ATTRIBUTE - 1, ATTRIBUTE_OF_USER,
                                  (uint16_t)report.size};
    output_append(inodes->out, &attribute, sizeof attribute);
    output_append(inodes->out, IMAGE_ATTRIBUTE, attribute.name_length);
    output_append(inodes->out, report.data, report.size);
    return (uint32_t)(at / IMAGE_BLOCK_BYTES);
}

static void write_end(const struct inodes *inodes)
{
    const struct image_plan *plan = inodes->plan;
    struct superblock superblock = {
        .magic = EROFS_MAGIC,
        .block_bits = IMAGE_BLOCK_BITS,
        .root = TOP_INODE,
        .inode_count = inodes->count,
        .seconds = (uint64_t)tree_mount_time(plan->tree).tv_sec,
        .inodes_block = (uint32_t)(inodes->first / IMAGE_BLOCK_BYTES),
        .attributes_block = write_report(inodes),
        .uuid = {plan->key.high, plan->key.low},
        .volume = "shardfs",
        .required_features = CHUNKED_FILES | DEVICE_TABLE,
        .device_count = (uint16_t)plan->devices->count,
        .first_device_slot = (SUPERBLOCK_AT + sizeof superblock) / sizeof(struct device_slot),
    };
    superblock.block_count =
        (uint32_t)(output_align(inodes->out, IMAGE_BLOCK_BYTES) / IMAGE_BLOCK_BYTES);
    output_patch(inodes->out, SUPERBLOCK_AT, &superblock, sizeof superblock);
    output_flush(inodes->out);
}

static int write_all(const struct image_plan *plan, struct output_file *out,
                     struct request *request)
{
    SCOPED(inodes_free) struct inodes inodes = {0};
    write_start(out, plan->devices);
    TRY(inodes_start(&inodes, plan, out, request));
    TRY(image_walk(&inodes, request));
    write_end(&inodes);
    TRY(output_check(out, &request->error));
    struct image_header header;
    if (!image_make_header(out->descriptor, plan->key, &header))
        return FAIL_ERRNO(&request->error, "%s: cannot read", out->path);
    output_patch(out, 0, &header, sizeof header);
    return output_check(out, &request->error);
}

/* With no name it cannot be left behind, however we are stopped. NFS has no such files. */
static int create(const char *path, char **temporary, int *file, struct error *error)
{
    SCOPED_FREE char *directory = path_directory(path);
    *file = open(directory, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    return *file >= 0 ? 0 : file_create_temporary(path, 0600, temporary, file, error);
}

/* Sets errno. */
static bool give_name(int file, char **temporary, const char *path)
{
    if (*temporary)
        return fsync(file) == 0 && rename(*temporary, path) == 0;
    struct stat status;
    if (fstat(file, &status) != 0)
        return false;
    /* A link alone could not take the place of a damaged image. */
    SCOPED_FREE char *beside = xformat("%s.tmp-%llx", path, (unsigned long long)status.st_ino);
    SCOPED_FREE char *nameless = xformat("/proc/self/fd/%d", file);
    if (linkat(AT_FDCWD, nameless, AT_FDCWD, beside, AT_SYMLINK_FOLLOW) != 0)
        return false;
    *temporary = STEAL(beside);
    return rename(*temporary, path) == 0;
}

int image_write(const struct image_plan *plan, const char *path, struct request *request)
{
    SCOPED_FREE char *temporary = NULL;
    SCOPED(file_close) int file = -1;
    TRY(create(path, &temporary, &file, &request->error));
    struct output_file out = {.descriptor = file, .path = path, .lock = PTHREAD_MUTEX_INITIALIZER};
    int result = write_all(plan, &out, request);
    buffer_free(&out.waiting);
    if (result == 0 && !give_name(file, &temporary, path))
        result = FAIL_ERRNO(&request->error, "%s: cannot write", path);
    if (result && temporary)
        unlink(temporary);
    return result;
}

bool image_write_empty(int file, bool has_device)
{
    struct empty {
        char ignored[SUPERBLOCK_AT];
        struct superblock superblock;
        struct device_slot slots[3]; /* to the end of a block */
        struct inode top;
        char rest[IMAGE_BLOCK_BYTES - sizeof(struct inode)];
    } image = {.top = {.form = INODE_FLAT, .mode = S_IFDIR, .link_count = 1}};
    image.superblock = (struct superblock){
        .magic = EROFS_MAGIC,
        .block_bits = IMAGE_BLOCK_BITS,
        .root = offsetof(struct empty, top) / INODE_STEP,
        .block_count = sizeof image / IMAGE_BLOCK_BYTES,
        .required_features = CHUNKED_FILES | DEVICE_TABLE,
        .device_count = has_device,
        .first_device_slot = offsetof(struct empty, slots) / sizeof(struct device_slot),
    };
    return file_write_exactly(file, &image, sizeof image);
}
