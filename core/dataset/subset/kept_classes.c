/* --keep-classes: the labels that stay, and their new numbers. */
#include <string.h>
#include <xxhash.h>

#include "base/limits.h"
#include "base/log.h"
#include "base/sheet.h"
#include "base/text.h"
#include "dataset/class_list.h"
#include "dataset/subset/state.h"

static const uint32_t *find(const struct kept_classes *kept, struct label label)
{
    if (label.kind == LABEL_NUMBER)
        return name_map_find(&kept->numbers, label.number + 1, "", 0);
    return label.kind == LABEL_NAME
               ? name_map_find(&kept->numbers, 0, label.text, strlen(label.text))
               : NULL;
}

const uint32_t *kept_classes_find(const struct subset *subset, struct label label)
{
    const struct kept_classes *kept = &subset->selection->classes;
    const uint32_t *number = find(kept, label);
    if (number || label.kind != LABEL_NUMBER || label.number >= subset->table_names.count)
        return number;
    return find(
        kept, (struct label){.kind = LABEL_NAME, .text = subset->table_names.items[label.number]});
}

/* Has the label stand for the class that is being added, unless it stands for one already. */
static bool claim_label(struct kept_classes *kept, struct label label)
{
    bool added;
    uint32_t *number =
        label.kind == LABEL_NUMBER
            ? name_map_add(&kept->numbers, label.number + 1, "", 0, &added)
            : name_map_add(&kept->numbers, 0, label.text, strlen(label.text), &added);
    if (added)
        *number = (uint32_t)kept->names.count;
    return added;
}

struct class_reader {
    struct kept_classes *kept;
    struct class_list declared, lines; /* by --classes FILE */
    int column;
    bool may_be_several; /* the last row, which has several cells */
};

static void end_reader(struct class_reader *reader)
{
    class_list_free(&reader->declared);
    class_list_free(&reader->lines);
}

/* A name in --classes stands for its number too, and a number is shown under that name. */
static char *claim_declared(struct class_reader *reader, const char *name)
{
    const struct strings *names = &reader->declared.names;
    struct label label = label_of_text(name);
    if (label.kind == LABEL_NUMBER)
        return label.number < names->count && *names->items[label.number]
                   ? xstrdup(names->items[label.number])
                   : xformat("%u", label.number);
    const uint32_t *position = label_set_find(&reader->declared.set, label);
    reader->kept->has_names |= !position;
    if (position) {
        claim_label(reader->kept, (struct label){.kind = LABEL_NUMBER, .number = *position});
        reader->kept->digest += XXH3_64bits_withSeed(name, strlen(name), *position);
    }
    return xstrdup(name);
}

static int read_class(void *context, const struct sheet_row *row, struct error *error)
{
    struct class_reader *reader = context;
    struct kept_classes *kept = reader->kept;
    if (row->role == SHEET_HEADER) {
        int column = sheet_find_column(row, SHEET_LABEL_HEADINGS, -1);
        reader->column = column < 0 ? 0 : column;
    }
    if (row->role != SHEET_DATA) {
        log_note("%s: line %zu is taken for a %s, not a class", kept->file, row->line,
                 row->role == SHEET_HEADER ? "header" : "title");
        return 0;
    }
    bool has_header = reader->column >= 0;
    size_t column = has_header ? (size_t)reader->column : 0;
    if (column >= row->count || !*row->cells[column])
        return FAIL(error, EINVAL, "it has no class in column %zu", column + 1);
    if (label_of_text(row->cells[column]).kind == LABEL_NEGATIVE)
        return FAIL(error, EINVAL, "%.100s is negative, and so no class", row->cells[column]);
    if (kept->names.count == LIMIT_CLASSES)
        return FAIL(error, EFBIG, "more than the limit of %s classes",
                    text_of_count(LIMIT_CLASSES).text);

    /* "tench, Tinca tinca" may be one name, or a name and a remark. */
    SCOPED_FREE char *line = xstrndup(row->text, row->text_length);
    const char *name = row->cells[column], *whole = text_trim(line);
    bool is_new = claim_label(kept, label_of_text(name));
    if (!has_header && row->count > 1) {
        is_new |= claim_label(kept, label_of_text(whole));
        name = label_set_find(&reader->declared.set, label_of_text(whole)) ? whole : name;
    }
    reader->may_be_several = !has_header && row->count > 1 && name != whole;
    if (!is_new)
        return FAIL(error, EINVAL, "\"%.100s\" stands twice, so it has no one number; remove one",
                    name);
    strings_add(&kept->names, claim_declared(reader, name));
    return 0;
}

int kept_classes_load(struct kept_classes *kept, const char *file, const char *classes,
                      struct error *error)
{
    SCOPED(end_reader) struct class_reader reader = {.kept = kept, .column = -1};
    kept->file = xstrdup(file);
    if (classes && classes[strspn(classes, "0123456789")])
        TRY(class_list_load(classes, &reader.declared, &reader.lines, error));
    TRY(sheet_read(file, SHEET_LIST, read_class, &reader, error));
    if (!kept->names.count)
        return FAIL(error, EINVAL, "%s: it names no class, so nothing would be kept", file);
    if (kept->names.count == 1 && reader.may_be_several)
        log_warning("%s: its only line is taken for one class, %s; if it holds several, put each "
                    "on a line of its own",
                    file, kept->names.items[0]);
    kept->is_met = xcalloc(kept->names.count, sizeof *kept->is_met);
    return 0;
}

void kept_classes_free(struct kept_classes *kept)
{
    free(kept->file);
    strings_free(&kept->names);
    name_map_free(&kept->numbers);
    free(kept->is_met);
}

void kept_classes_warn(const struct kept_classes *kept)
{
    size_t unmet = 0, first = 0;
    for (size_t i = 0; i < kept->names.count; i++)
        if (!kept->is_met[i] && unmet++ == 0)
            first = i;
    if (unmet)
        log_warning("%s: %s of its %s class%s match%s no sample (first: %s); write labels as "
                    "samples.tsv has them, or give their names with --classes FILE",
                    kept->file, text_of_count(unmet).text, text_of_count(kept->names.count).text,
                    kept->names.count == 1 ? "" : "es", unmet == 1 ? "es" : "",
                    kept->names.items[first]);
}
