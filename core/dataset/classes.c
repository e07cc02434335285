#include "dataset/classes.h"

#include <string.h>

#include "base/limits.h"
#include "base/log.h"
#include "base/path.h"
#include "base/text.h"
#include "dataset/class_names.h"

struct classes {
    struct dataset *dataset;
    char *label;
    size_t declared_count;
    char *declared_in; /* the file of names, or NULL */
    struct strings declared_names;
    struct label_set declared;
    struct cache *tables;      /* by split; never evicted */
    struct cache *every_label; /* one label_set, for all splits */
};

static void free_set(void *set)
{
    label_set_free(set);
    free(set);
}

static int read_declared(struct classes *classes, const char *text, struct error *error)
{
    uint64_t count = 0;
    if (text[strspn(text, "0123456789")] == '\0') {
        if (!text_to_u64(text, &count) || count == 0 || count > LIMIT_CLASSES)
            return FAIL(error, EUSAGE, "--classes %s: give a number from 1 to %s, or a file", text,
                        text_of_count(LIMIT_CLASSES).text);
        classes->declared_count = count;
        return 0;
    }
    classes->declared_in = path_absolute(text);
    int result = label_set_load(&classes->declared, &classes->declared_names, text, error);
    classes->declared_count = classes->declared_names.count;
    return result;
}

int classes_create(struct dataset *dataset, const struct class_settings *settings,
                   struct classes **classes, struct error *error)
{
    const char *label = settings->label;
    if (label && (!*label || strcmp(label, "json:") == 0 || *label == '.'))
        return FAIL(error, EUSAGE, "--label \"%s\": give a field such as cls, or json:KEY", label);
    struct classes *made = xcalloc(1, sizeof *made);
    made->dataset = dataset;
    made->label = label ? xstrdup(label) : NULL;
    made->tables = cache_create("class tables", dataset->split_count, SIZE_MAX, class_table_free);
    made->every_label = cache_create("labels", 1, SIZE_MAX, free_set);
    int result = settings->classes ? read_declared(made, settings->classes, error) : 0;
    if (result)
        classes_destroy(made);
    else
        *classes = made;
    return result;
}

void classes_destroy(struct classes *classes)
{
    if (!classes)
        return;
    cache_destroy(classes->tables);
    cache_destroy(classes->every_label);
    label_set_free(&classes->declared);
    strings_free(&classes->declared_names);
    free(classes->declared_in);
    free(classes->label);
    free(classes);
}

const char *classes_label_source(const struct classes *classes, const struct split *split)
{
    if (classes->label)
        return classes->label;
    return split->label_source ? split->label_source : "cls";
}

size_t classes_declared_count(const struct classes *classes)
{
    return classes->declared_count;
}

const struct strings *classes_declared_names(const struct classes *classes)
{
    return classes->declared_in ? &classes->declared_names : NULL;
}

static int survey(struct classes *classes, struct split *split, struct label_set *set,
                  struct request *request)
{
    TRY(split_require_whole(split, request));
    return label_set_add_split(set, split, classes_label_source(classes, split), request);
}

/* Labels that are numbers */

static int check_number(void *context, struct label label, uint32_t *class_id, struct error *error)
{
    const struct classes *classes = context;
    *class_id = label.number;
    if (label.number < classes->declared_count)
        return 0;
    return FAIL(error, EIO, "its label is %u, but --classes allows 0 to %zu; raise --classes",
                label.number, classes->declared_count - 1);
}

static int fill_by_number(struct classes *classes, const struct label_set *own,
                          struct class_table *table, struct request *request)
{
    size_t count = classes->declared_count ? classes->declared_count : own->number_limit;
    int width = text_padded_width(count ? count - 1 : 0, 4);
    for (size_t i = 0; i < count; i++)
        strings_add(&table->names, xformat("%0*zu", width, i));
    return class_table_fill(table, classes_label_source(classes, table->split),
                            classes->declared_count ? check_number : NULL, classes, request);
}

/* Labels that are names */

struct naming {
    const struct classes *classes;
    const struct label_set *set;
    uint32_t *class_ids; /* by position in the set */
};

static int find_name(void *context, struct label label, uint32_t *class_id, struct error *error)
{
    const struct naming *naming = context;
    const uint32_t *position = label_set_find(naming->set, label);
    if (position) {
        *class_id = naming->class_ids[*position];
        return 0;
    }
    struct short_text number = text_of_count(label.number);
    return FAIL(error, EIO, "its label \"%s\" is not in %s; add it there",
                label.kind == LABEL_NUMBER ? number.text : label.text,
                naming->classes->declared_in ? naming->classes->declared_in : "the dataset");
}

struct named {
    char *directory;
    uint32_t position;
};

static int compare_named(const void *a, const void *b)
{
    return strcmp(((const struct named *)a)->directory, ((const struct named *)b)->directory);
}

static int fill_by_name(struct classes *classes, const struct label_set *set,
                        struct class_table *table, struct request *request)
{
    const struct strings *labels = classes->declared_in ? &classes->declared_names : &set->labels;
    for (size_t i = 0; i < labels->count; i++)
        if (!*set->labels.items[i])
            return FAIL(&request->error, EIO, "%s: \"%s\" stands twice; remove one",
                        classes->declared_in, labels->items[i]);
    SCOPED_FREE struct named *order = xcalloc(labels->count, sizeof *order);
    for (uint32_t i = 0; i < labels->count; i++)
        order[i] = (struct named){label_directory_name(labels->items[i]), i};
    qsort(order, labels->count, sizeof *order, compare_named);

    SCOPED_FREE uint32_t *class_ids = xcalloc(labels->count, sizeof *class_ids);
    bool reordered = false;
    for (uint32_t i = 0; i < labels->count; i++) {
        strings_add(&table->names, order[i].directory);
        class_ids[order[i].position] = i;
        reordered |= order[i].position != i;
    }
    if (reordered && classes->declared_in)
        log_warning("%s: loaders number classes by sorted name, not in this file's order",
                    classes->declared_in);
    return class_table_fill(table, classes_label_source(classes, table->split), find_name,
                            &(struct naming){classes, set, class_ids}, request);
}

static int add_split_labels(struct classes *classes, struct split *split, struct label_set *all,
                            struct request *request)
{
    SCOPED(label_set_free) struct label_set own = {0};
    TRY(survey(classes, split, &own, request));
    if (own.labels.count && !own.has_names)
        log_fault("by-class/%s: its labels are all numbers while another split has names, so "
                  "their classes are numbered apart; list all labels in --classes FILE",
                  split->name);
    return survey(classes, split, all, request);
}

static int load_every_label(void *context, struct cache_item *item, struct request *request)
{
    struct classes *classes = context;
    SCOPED(label_set_free) struct label_set all = {0};
    for (size_t i = 0; i < classes->dataset->split_count; i++)
        TRY(add_split_labels(classes, &classes->dataset->splits[i], &all, request));
    if (classes->declared_count && classes->declared_count != all.labels.count)
        return FAIL(&request->error, EIO,
                    "--classes is %zu, but the labels are %zu names; give a file of names",
                    classes->declared_count, all.labels.count);
    item->value = memcpy(xmalloc(sizeof all), &all, sizeof all);
    all = (struct label_set){0};
    return 0;
}

/* A list such as 7, 8, cat names the labels also for a split that has no cat. */
static bool lists_numbers_as_names(const struct label_set *declared, const struct label_set *own)
{
    for (uint32_t number = 0; number < own->number_limit && declared->has_names; number++) {
        struct label label = {.kind = LABEL_NUMBER, .number = number};
        if (label_set_find(own, label) && !label_set_find(declared, label))
            return false;
    }
    return declared->has_names;
}

static int fill(struct classes *classes, const struct label_set *own, struct class_table *table,
                struct request *request)
{
    if (!own->has_names && !lists_numbers_as_names(&classes->declared, own))
        return fill_by_number(classes, own, table, request);
    if (classes->declared_in)
        return fill_by_name(classes, &classes->declared, table, request);
    SCOPED_ITEM all = NULL;
    TRY(cache_get(classes->every_label, (struct cache_key){0}, load_every_label, classes, &all,
                  request));
    return fill_by_name(classes, all->value, table, request);
}

struct table_load {
    struct classes *classes;
    struct split *split;
};

static int load_table(void *context, struct cache_item *item, struct request *request)
{
    const struct table_load *load = context;
    SCOPED(label_set_free) struct label_set own = {0};
    TRY(survey(load->classes, load->split, &own, request));
    struct class_table *table = xcalloc(1, sizeof *table);
    table->split = load->split;
    int result = fill(load->classes, &own, table, request);
    if (result)
        class_table_free(table);
    else
        item->value = table;
    return result;
}

int classes_table(struct classes *classes, struct split *split, const struct class_table **table,
                  struct request *request)
{
    struct table_load load = {classes, split};
    struct cache_key key = {(uint64_t)(split - classes->dataset->splits), 0};
    SCOPED_ITEM item = NULL;
    TRY(cache_get(classes->tables, key, load_table, &load, &item, request));
    *table = item->value;
    return 0;
}
