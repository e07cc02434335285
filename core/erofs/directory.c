#include "erofs/directory.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "erofs/layout.h"

/* In memory and in a run, it ends with its name's NUL. */
struct __attribute__((packed)) named {
    uint32_t inode;
    uint8_t type, length;
    char name[NAME_MAX + 1];
};

enum { BEFORE_NAME = offsetof(struct named, name) };

struct sorted_run {
    FILE *file;
    struct named *next;
};

struct block {
    struct name_record records[IMAGE_BLOCK_BYTES / sizeof(struct name_record)];
    char names[IMAGE_BLOCK_BYTES];
    size_t count, name_bytes;
};

static void end_block(struct block *block, struct output_file *out)
{
    size_t record_bytes = block->count * sizeof *block->records;
    for (size_t i = 0; i < block->count; i++)
        block->records[i].name_at += record_bytes;
    output_append(out, block->records, record_bytes);
    output_append(out, block->names, block->name_bytes);
    output_align(out, IMAGE_BLOCK_BYTES);
    block->count = block->name_bytes = 0;
}

static void add_to_block(struct block *block, const struct named *entry, struct output_file *out)
{
    size_t used = block->count * sizeof *block->records + block->name_bytes;
    if (used + sizeof *block->records + entry->length > IMAGE_BLOCK_BYTES)
        end_block(block, out);
    block->records[block->count++] = (struct name_record){
        .inode = entry->inode, .name_at = (uint16_t)block->name_bytes, .type = entry->type};
    memcpy(block->names + block->name_bytes, entry->name, entry->length);
    block->name_bytes += entry->length;
}

static int compare_names(const void *a, const void *b, void *entries)
{
    const char *names = (const char *)entries + BEFORE_NAME;
    return strcmp(names + *(const uint32_t *)a, names + *(const uint32_t *)b);
}

static void sort(struct image_directory *directory)
{
    qsort_r(directory->starts, directory->count, sizeof *directory->starts, compare_names,
            directory->entries.data);
}

static void take_entry(const struct image_directory *directory, size_t position,
                       struct named *entry)
{
    const char *start = directory->entries.data + directory->starts[position];
    memcpy(entry, start, BEFORE_NAME);
    memcpy(entry->name, start + BEFORE_NAME, entry->length + 1);
}

static int spill(struct image_directory *directory, struct error *error)
{
    SCOPED_FREE char *path = NULL;
    int descriptor;
    TRY(file_create_temporary(directory->out->path, 0600, &path, &descriptor, error));
    unlink(path);
    FILE *file = fdopen(descriptor, "w+");
    if (!file) {
        close(descriptor);
        return FAIL(error, ENOMEM, "%s: cannot write", path);
    }
    directory->runs = grow_array(directory->runs, directory->run_count, &directory->run_capacity,
                                 sizeof *directory->runs);
    struct named *entry = xmalloc(sizeof *entry);
    directory->runs[directory->run_count++] = (struct sorted_run){file, entry};
    sort(directory);
    for (size_t i = 0; i < directory->count; i++) {
        take_entry(directory, i, entry);
        if (!fwrite(entry, BEFORE_NAME + entry->length + 1, 1, file))
            return FAIL_ERRNO(error, "%s: cannot write", path);
    }
    directory->count = 0;
    buffer_truncate(&directory->entries, 0);
    return fseek(file, 0, SEEK_SET) == 0 ? 0 : FAIL_ERRNO(error, "%s: cannot write", path);
}

int image_directory_add(struct image_directory *directory, const char *name, uint32_t inode,
                        uint8_t type, struct error *error)
{
    if (directory->entries.size > directory->memory_bytes)
        TRY(spill(directory, error));
    struct named entry;
    entry.inode = inode;
    entry.type = type;
    entry.length = (uint8_t)strlen(name);
    directory->starts = grow_array(directory->starts, directory->count, &directory->capacity,
                                   sizeof *directory->starts);
    directory->starts[directory->count++] = (uint32_t)directory->entries.size;
    buffer_append(&directory->entries, &entry, BEFORE_NAME);
    buffer_append(&directory->entries, name, entry.length + 1);
    return 0;
}

/* The runs are kept in order of their next names, the least last. */
static int latest_first(const void *a, const void *b)
{
    return strcmp(((const struct sorted_run *)b)->next->name,
                  ((const struct sorted_run *)a)->next->name);
}

static bool advance(struct sorted_run *run)
{
    return fread(run->next, BEFORE_NAME, 1, run->file) &&
           fread(run->next->name, run->next->length + 1, 1, run->file);
}

static void drop_last_run(struct image_directory *directory)
{
    struct sorted_run *run = &directory->runs[--directory->run_count];
    fclose(run->file);
    free(run->next);
}

static int merge(struct image_directory *directory, struct block *block, struct error *error)
{
    struct sorted_run *runs = directory->runs;
    for (size_t i = 0; i < directory->run_count; i++)
        if (!advance(&runs[i]))
            return FAIL_ERRNO(error, "%s: cannot read a temporary file", directory->out->path);
    qsort(runs, directory->run_count, sizeof *runs, latest_first);
    while (directory->run_count) {
        size_t last = directory->run_count - 1;
        struct sorted_run least = runs[last];
        add_to_block(block, least.next, directory->out);
        if (advance(&least)) {
            size_t place = SEARCH(i, last, latest_first(&runs[i], &least) < 0);
            memmove(runs + place + 1, runs + place, (last - place) * sizeof *runs);
            runs[place] = least;
        } else if (ferror(least.file)) {
            return FAIL_ERRNO(error, "%s: cannot read a temporary file", directory->out->path);
        } else {
            drop_last_run(directory);
        }
    }
    return 0;
}

int image_directory_write(struct image_directory *directory, struct range *blocks,
                          struct error *error)
{
    if (directory->run_count)
        TRY(spill(directory, error));
    sort(directory);
    struct block block = {0};
    LOCK_SCOPE(&directory->out->lock);
    blocks->start = output_align(directory->out, IMAGE_BLOCK_BYTES);
    if (directory->run_count)
        TRY(merge(directory, &block, error));
    for (size_t i = 0; i < directory->count; i++) {
        struct named entry;
        take_entry(directory, i, &entry);
        add_to_block(&block, &entry, directory->out);
    }
    end_block(&block, directory->out);
    blocks->end = output_size(directory->out);
    return 0;
}

void image_directory_free(struct image_directory *directory)
{
    while (directory->run_count)
        drop_last_run(directory);
    free(directory->runs);
    free(directory->starts);
    buffer_free(&directory->entries);
}
