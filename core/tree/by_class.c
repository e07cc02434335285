/* by-class/<split>/. Place 0 is the split, 1 + N is class N, and the table's files follow. */
#include <string.h>

#include "base/limits.h"
#include "tree/dataset_tree.h"
#include "tree/member.h"

enum { FIRST_FILE = 1 + LIMIT_CLASSES };

struct by_class {
    struct classes *classes;
    struct split *split;
    _Atomic(const struct class_table *) table;
};

static int get_table(struct node node, const struct class_table **table, struct request *request)
{
    struct by_class *by_class = node.view->owner;
    if ((*table = by_class->table))
        return 0;
    TRY(classes_table(by_class->classes, by_class->split, table, request));
    by_class->table = *table;
    return 0;
}

static int describe(struct view *view, const struct class_table *table,
                    const struct class_file *file, char name[NAME_MAX + 1], struct entry *entry,
                    struct request *request)
{
    SCOPED_SHARD open = {0};
    TRY(shard_open(table->split->shards[file->shard], &open, request));
    uint32_t image = index_sample_image(open.index, file->sample);
    const char *field = index_member_field(open.index, image), *dot = strrchr(field, '.');
    class_file_stem(table, file, open.index, name);
    size_t length = strlen(name);
    *entry = (struct entry){.node = {view, FIRST_FILE + (uint64_t)(file - table->files)},
                            .image_stem = length};
    const char *ending = dot ? dot + 1 : field;
    name[length] = '.';
    *(char *)mempcpy(name + length + 1, ending, strnlen(ending, NAME_MAX - length - 1)) = '\0';
    return member_describe(&open, image, false, entry, request);
}

/* Finds the file whose stem is the first `length` bytes of `wanted`, and says its whole name. */
static int find_file(struct node directory, const char *wanted, size_t length,
                     char name[NAME_MAX + 1], struct entry *entry, struct request *request)
{
    const struct class_table *table;
    if (directory.place == 0 || length > NAME_MAX)
        return -ENOENT;
    TRY(get_table(directory, &table, request));
    memcpy(name, wanted, length);
    name[length] = '\0';
    const struct class_file *file = class_table_find(table, directory.place - 1, name);
    if (!file)
        return -ENOENT;
    TRY(describe(directory.view, table, file, name, entry, request));
    return entry->image_stem == length && memcmp(name, wanted, length) == 0 ? 0 : -ENOENT;
}

static int lookup_image(struct node directory, const char *stem, struct entry *entry,
                        struct request *request)
{
    char name[NAME_MAX + 1];
    return find_file(directory, stem, strlen(stem), name, entry, request);
}

static int lookup(struct node directory, const char *name, struct entry *entry,
                  struct request *request)
{
    if (directory.place) {
        char found[NAME_MAX + 1];
        const char *dot = strrchr(name, '.');
        TRY(find_file(directory, name, dot ? (size_t)(dot - name) : 0, found, entry, request));
        return strcmp(found, name) == 0 ? 0 : -ENOENT;
    }
    const struct class_table *table;
    TRY(get_table(directory, &table, request));
    const struct strings *names = &table->names;
    size_t position = SEARCH(i, names->count, strcmp(names->items[i], name) < 0);
    if (position == names->count || strcmp(names->items[position], name) != 0)
        return -ENOENT;
    *entry = directory_entry(directory.view, 1 + position);
    return 0;
}

static int list_files(struct node directory, const struct class_table *table, uint64_t from,
                      struct listing *listing, struct request *request)
{
    size_t first = table->starts[directory.place - 1];
    size_t count = table->starts[directory.place] - first;
    for (uint64_t i = from; i < count; i++) {
        char name[NAME_MAX + 1];
        struct entry entry;
        TRY(describe(directory.view, table, &table->files[first + i], name, &entry, request));
        if (!listing->add(listing, name, &entry, i + 1))
            break;
    }
    return 0;
}

static int list(struct node directory, uint64_t from, struct listing *listing,
                struct request *request)
{
    const struct class_table *table;
    TRY(get_table(directory, &table, request));
    if (directory.place)
        return list_files(directory, table, from, listing, request);
    for (uint64_t i = from; i < table->names.count; i++) {
        struct entry entry = directory_entry(directory.view, 1 + i);
        if (!listing->add(listing, table->names.items[i], &entry, i + 1))
            break;
    }
    return 0;
}

static int open_image(struct node node, struct open_shard *open, uint32_t *member,
                      struct request *request)
{
    const struct class_table *table;
    TRY(get_table(node, &table, request));
    const struct class_file *file = &table->files[node.place - FIRST_FILE];
    TRY(shard_open(table->split->shards[file->shard], open, request));
    *member = index_sample_image(open->index, file->sample);
    return 0;
}

static int open_file(struct node node, struct open_shard *open, uint32_t *member,
                     struct request *request)
{
    const struct by_class *by_class = node.view->owner;
    TRY(open_image(node, open, member, request));
    return shard_verify_label(open, classes_label_source(by_class->classes, by_class->split),
                              index_member_sample(open->index, *member), request);
}

static int next_image(struct node file, struct node *next, struct request *request)
{
    const struct class_table *table;
    TRY(get_table(file, &table, request));
    *next = (struct node){file.view, file.place + 1};
    return next->place - FIRST_FILE < table->starts[table->names.count] ? 0 : -ENOENT;
}

static int stat_node(struct node node, struct entry *entry, struct request *request)
{
    entry->is_directory = node.place < FIRST_FILE;
    if (entry->is_directory)
        return 0;
    /* The label is verified only by a read, or `ls -l` would download every sample. */
    SCOPED_SHARD open = {0};
    uint32_t member;
    TRY(open_image(node, &open, &member, request));
    return member_describe(&open, member, false, entry, request);
}

struct node by_class_top(struct tree *tree, struct classes *classes, struct split *split)
{
    static const struct sample_ops samples = {open_file, lookup_image, next_image, NULL, NULL};
    static const struct view_ops ops = {stat_node, lookup, list, member_file_read,
                                        .samples = &samples};
    struct by_class *by_class = tree_own(tree, xcalloc(1, sizeof *by_class), free);
    by_class->classes = classes;
    by_class->split = split;
    return tree_top_of(tree, &ops, by_class, 0);
}
