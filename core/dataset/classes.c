#include "dataset/classes.h"

#include <string.h>

#include "base/limits.h"
#include "base/log.h"
#include "base/path.h"
#include "base/text.h"
#include "dataset/class_list.h"
#include "dataset/table_names.h"

struct classes {
    struct dataset *dataset;
    char *label;
    size_t declared_count;
    char *declared_in; /* the file of names, or NULL */
    struct class_list declared, declared_lines;
    bool shows_names;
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
    int result = class_list_load(text, &classes->declared, &classes->declared_lines, error);
    classes->declared_count = classes->declared.names.count;
    return result;
}

int classes_create(struct dataset *dataset, const struct class_settings *settings,
                   struct classes **classes, struct error *error)
{
    const char *label = settings->label;
    struct classes *made = xcalloc(1, sizeof *made);
    made->dataset = dataset;
    made->label = label ? xstrdup(label) : NULL;
    made->shows_names = settings->shows_names;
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
    class_list_free(&classes->declared);
    class_list_free(&classes->declared_lines);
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

/* From --keep-classes, which takes the place of --classes; or NULL. */
static const struct strings *kept_names(const struct classes *classes)
{
    const struct dataset *dataset = classes->dataset;
    return dataset->split_count ? subset_class_names(dataset->splits[0].subset) : NULL;
}

size_t classes_declared_count(const struct classes *classes)
{
    return kept_names(classes) ? kept_names(classes)->count : classes->declared_count;
}

const struct strings *classes_declared_names(const struct classes *classes)
{
    if (kept_names(classes))
        return kept_names(classes);
    return classes->declared_in ? &classes->declared.names : NULL;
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
    const struct class_table *table = context;
    *class_id = label.kind == LABEL_NUMBER ? label.number : NO_CLASS;
    if (*class_id == NO_CLASS || label.number < table->names.count)
        return 0;
    return FAIL(
        error, EIO,
        "its label is %u, but --classes allows 0 to %zu; raise --classes, or add to its file",
        label.number, table->names.count - 1);
}

/* `names` are those of the first classes, or of none. */
static int fill_by_number(struct classes *classes, size_t count, const struct strings *names,
                          struct class_table *table, struct request *request)
{
    int width = text_padded_width(count ? count - 1 : 0, 4);
    for (size_t i = 0; i < count; i++) {
        const char *name = i < names->count ? names->items[i] : "";
        strings_add(&table->names, *name && classes->shows_names
                                       ? label_numbered_directory_name(i, width, name)
                                       : xformat("%0*zu", width, i));
        strings_add(&table->meanings, *name ? xstrdup(name) : xformat("%zu", i));
    }
    if (classes->shows_names && count && !names->count)
        log_warning("--name-classes: the labels are numbers, and nothing gives their names; list "
                    "those in --classes FILE");
    return class_table_fill(table, classes_label_source(classes, table->split), check_number, table,
                            request);
}

/* A table's names add no directories: ImageFolder refuses an empty one, and needs none at the end.
 */
static int fill_by_own_numbers(struct classes *classes, size_t count, struct class_table *table,
                               struct request *request)
{
    SCOPED(strings_free) struct strings names = {0};
    if (count)
        TRY(split_table_names(table->split, classes_label_source(classes, table->split), &names,
                              request));
    return fill_by_number(classes, count, &names, table, request);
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
    if (label.kind == LABEL_NONE) {
        *class_id = NO_CLASS;
        return 0;
    }
    struct short_text number = text_of_count(label.number);
    return FAIL(error, EIO, "its label \"%s\" is not in %s; add it there",
                label.text ? label.text : number.text,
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

/* `labels` are those of `set`, as they are written. */
static int fill_by_name(struct classes *classes, const struct label_set *set,
                        const struct strings *labels, struct class_table *table,
                        struct request *request)
{
    SCOPED_FREE struct named *order = xcalloc(labels->count, sizeof *order);
    uint32_t count = 0;
    for (size_t i = 0; i < labels->count; i++)
        if (*labels->items[i] && !*set->labels.items[i])
            return FAIL(&request->error, EIO, "%s: \"%s\" stands twice; remove one",
                        classes->declared_in, labels->items[i]);
    for (uint32_t i = 0; i < labels->count; i++)
        if (*labels->items[i])
            order[count++] = (struct named){label_directory_name(labels->items[i]), i};
    qsort(order, count, sizeof *order, compare_named);

    SCOPED_FREE uint32_t *class_ids = xcalloc(labels->count, sizeof *class_ids);
    bool reordered = false;
    for (uint32_t i = 0; i < count; i++) {
        strings_add(&table->names, order[i].directory);
        strings_add(&table->meanings, xstrdup(labels->items[order[i].position]));
        class_ids[order[i].position] = i;
        reordered |= order[i].position != i;
    }
    if (reordered && classes->declared_in)
        log_warning("%s: loaders number classes by sorted name, not in this file's order",
                    classes->declared_in);
    return class_table_fill(table, classes_label_source(classes, table->split), find_name,
                            &(struct naming){classes, set, class_ids}, request);
}

static int load_every_label(void *context, struct cache_item *item, struct request *request)
{
    struct classes *classes = context;
    SCOPED(label_set_free) struct label_set all = {0};
    SCOPED(strings_free) struct strings numbered = {0};
    for (size_t i = 0; i < classes->dataset->split_count; i++) {
        struct split *split = &classes->dataset->splits[i];
        SCOPED(label_set_free) struct label_set own = {0};
        TRY(survey(classes, split, &own, request));
        if (own.labels.count && !own.has_names && !own.has_floats && !classes->declared_in)
            strings_add(&numbered, xstrdup(split->name));
        TRY(survey(classes, split, &all, request));
    }
    for (size_t i = 0; all.has_names && i < numbered.count; i++)
        log_fault("by-class/%s: its labels are all numbers while another split has names, so "
                  "their classes are numbered apart; list all labels in --classes FILE",
                  numbered.items[i]);
    item->value = memcpy(xmalloc(sizeof all), &all, sizeof all);
    all = (struct label_set){0};
    return 0;
}

/* It is never evicted, so it outlives the release. */
static int get_every_label(struct classes *classes, const struct label_set **all,
                           struct request *request)
{
    SCOPED_ITEM item = NULL;
    TRY(cache_get(classes->every_label, (struct cache_key){0}, load_every_label, classes, &item,
                  request));
    *all = item->value;
    return 0;
}

static bool holds_labels(const struct class_list *list, const struct label_set *labels)
{
    return label_set_has_all(&list->set, labels) ||
           (!labels->has_names && labels->number_limit <= list->names.count);
}

static int fill_by_list(struct classes *classes, const struct label_set *own,
                        struct class_table *table, struct request *request)
{
    const struct class_list *list = &classes->declared, *lines = &classes->declared_lines;
    if (lines->names.count) {
        const struct label_set *all;
        TRY(get_every_label(classes, &all, request));
        if (!holds_labels(list, all) && holds_labels(lines, all)) {
            log_warning("%s: the labels fit it only if each of its lines is a class, \"%s\" too, "
                        "so it is read that way",
                        classes->declared_in, lines->names.items[0]);
            list = lines;
        }
    }
    /* A list such as 7, 8, cat names the labels also for a split that has no cat. */
    if (own->has_names || (list->set.has_names && label_set_has_all(&list->set, own)))
        return fill_by_name(classes, &list->set, &list->names, table, request);
    return fill_by_number(classes, list->names.count, &list->names, table, request);
}

static void warn_of_odd_names(const struct label_set *all, const char *source)
{
    size_t names = 0;
    const char *first = NULL;
    for (size_t i = 0; i < all->labels.count; i++) {
        const char *label = all->labels.items[i];
        if (*label && strchr("[{", *label) && strchr("]}", label[strlen(label) - 1])) {
            log_warning("the label %s in %s is a list or an object, and its whole text is taken "
                        "for the name of a class; for a part of JSON, give --label json:KEY",
                        label, source);
            return;
        }
        if (label_of_text(label).kind == LABEL_NAME && names++ == 0)
            first = label;
    }
    if (2 * names < all->labels.count)
        log_warning("most labels in %s are whole numbers, but \"%s\" is not, so all are taken for "
                    "names, and loaders put 10 before 2",
                    source, first);
}

static int fill(struct classes *classes, const struct label_set *own, struct class_table *table,
                struct request *request)
{
    const struct strings *kept = kept_names(classes);
    if (kept)
        return fill_by_number(classes, kept->count, kept, table, request);
    if (classes->declared_in)
        return fill_by_list(classes, own, table, request);
    const struct label_set *all = own;
    if (own->has_names || own->has_floats)
        TRY(get_every_label(classes, &all, request));
    size_t declared = classes->declared_count;
    if (!all->has_names)
        return fill_by_own_numbers(classes, declared ? declared : own->number_limit, table,
                                   request);
    if (declared && declared != all->labels.count)
        return FAIL(&request->error, EIO,
                    "--classes is %zu, but the labels are %zu names; give a file of names",
                    declared, all->labels.count);
    warn_of_odd_names(all, classes_label_source(classes, table->split));
    return fill_by_name(classes, all, &all->labels, table, request);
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
