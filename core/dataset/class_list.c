#include "dataset/class_list.h"

#include <string.h>

#include "base/file.h"
#include "base/limits.h"
#include "base/log.h"
#include "base/sheet.h"
#include "base/text.h"
#include "base/text_file.h"

static const char *const NAME_HEADINGS[] = {
    "classname", "classnames", "labelname", "categoryname", "name", "names",  "label", "labels",
    "class",     "classes",    "category",  "categories",   "wnid", "synset", "cls",   NULL};
static const char *const NUMBER_HEADINGS[] = {
    "index",  "idx",   "classindex", "classid", "labelid",   "categoryid", "id",
    "number", "label", "class",      "cls",     "directory", "",           NULL};

void class_list_add(struct class_list *list, const char *name)
{
    /* Names may repeat where labels are numbers: ImageNet has two classes called crane. */
    struct label label = label_of_text(name);
    if (label.text)
        label = (struct label){.kind = LABEL_NAME, .text = name};
    if (!*name || !label_set_add(&list->set, label))
        strings_add(&list->set.labels, xstrdup(""));
    strings_add(&list->names, xstrdup(name));
}

void class_list_free(struct class_list *list)
{
    strings_free(&list->names);
    label_set_free(&list->set);
    *list = (struct class_list){0};
}

/* The file is read both as a list and as a table, until a row shows that it is no table. */
struct reading {
    struct strings list;
    size_t heading_line, left_out; /* the first `left_out` of `list` stand above the names */
    size_t last_line;

    struct strings table; /* by number */
    bool is_no_table, has_header;
    int name_column, number_column; /* the latter may be -1 */
    size_t rows;
};

static void end_reading(struct reading *reading)
{
    strings_free(&reading->list);
    strings_free(&reading->table);
}

static void add_to_list(struct reading *reading, const struct sheet_row *row)
{
    SCOPED_FREE char *whole = xstrndup(row->text, row->text_length);
    struct strings *list = &reading->list;
    bool is_heading = row->role == SHEET_HEADER && row->count == 1 &&
                      sheet_find_column(row, NAME_HEADINGS, -1) == 0;
    bool is_remark = list->count == reading->left_out &&
                     (text_starts_with(whole, "# ") ||
                      (row->role == SHEET_TITLE && sheet_reads_as_title(row->cells[0])));
    bool follows_title = list->count == 1 && reading->heading_line && !reading->left_out &&
                         row->line > reading->last_line + 1 && strpbrk(list->items[0], " :");
    if (list->count == 0 && row->role != SHEET_DATA)
        reading->heading_line = row->line;
    strings_add(list, xstrdup(row->count == 1 ? row->cells[0] : text_trim(whole)));
    if (is_heading || is_remark || follows_title)
        reading->left_out = list->count - !(is_heading || is_remark);
    reading->last_line = row->line;
}

static void choose_columns(struct reading *reading, const struct sheet_row *header)
{
    int name = sheet_find_column(header, NAME_HEADINGS, -1);
    int number = sheet_find_column(header, NUMBER_HEADINGS, name);
    int label = sheet_find_column(header, SHEET_LABEL_HEADINGS, name);
    reading->has_header = name >= 0 && (number >= 0 || label >= 0);
    reading->is_no_table = !reading->has_header;
    reading->name_column = number < 0 && label >= 0 ? label : name;
    reading->number_column = number;
}

static const char *cell_of(const struct sheet_row *row, int column)
{
    return column >= 0 && (size_t)column < row->count ? row->cells[column] : "";
}

static int add_to_table(struct reading *reading, const struct sheet_row *row, struct error *error)
{
    if (!reading->rows && !reading->has_header &&
        label_of_text(row->cells[0]).kind != LABEL_NUMBER) { /* cat,0 */
        reading->name_column = 0;
        reading->number_column = 1;
    }
    const char *name = cell_of(row, reading->name_column);
    const char *number = cell_of(row, reading->number_column);
    struct label label = label_of_text(number);
    if (reading->rows++ == 0 && reading->has_header && label.kind != LABEL_NUMBER)
        reading->number_column = -1;
    if (reading->number_column < 0)
        label = (struct label){.kind = LABEL_NUMBER, .number = (uint32_t)reading->table.count};
    struct strings *table = &reading->table;
    bool is_taken = label.number < table->count && *table->items[label.number];
    if (!reading->has_header && (row->count != 2 || label.kind != LABEL_NUMBER || is_taken)) {
        reading->is_no_table = true;
        return 0;
    }
    if (label.kind != LABEL_NUMBER || is_taken)
        return FAIL(error, EINVAL, "\"%.100s\" is %s", number,
                    is_taken ? "the number of an earlier class too" : "not the number of a class");
    while (table->count <= label.number)
        strings_add(table, xstrdup(""));
    free(table->items[label.number]);
    table->items[label.number] = xstrdup(name);
    return 0;
}

static int take_row(void *context, const struct sheet_row *row, struct error *error)
{
    struct reading *reading = context;
    if (memchr(row->text, '\n', row->text_length))
        return FAIL(error, EINVAL, "a name goes on past the end of its line");
    add_to_list(reading, row);
    if (row->role == SHEET_HEADER)
        choose_columns(reading, row);
    return row->role == SHEET_DATA && !reading->is_no_table ? add_to_table(reading, row, error) : 0;
}

static bool are_equal(const struct strings *a, const struct strings *b)
{
    bool equal = a->count == b->count;
    for (size_t i = 0; equal && i < a->count; i++)
        equal = strcmp(a->items[i], b->items[i]) == 0;
    return equal;
}

static int read_lines(const char *path, struct buffer *text, struct class_list *lines,
                      struct error *error)
{
    TRY(file_read_all(path, LIMIT_TEXT_BYTES, text, error));
    TRY(sheet_refuse_workbook(text, path, error));
    TRY(text_file_normalize(text, path, NULL, error));
    TRY(sheet_refuse_json(text, path, error));
    SCOPED_FREE char *copy = xstrdup(text->data);
    for (char *rest = copy; rest && lines->names.count <= LIMIT_CLASSES;) {
        const char *name = text_trim(strsep(&rest, "\n"));
        if (*name)
            class_list_add(lines, name);
    }
    if (lines->names.count == 0 || lines->names.count > LIMIT_CLASSES)
        return FAIL(error, EINVAL, "%s: it names %s classes, and must name from 1 to %s", path,
                    lines->names.count ? "too many" : "0", text_of_count(LIMIT_CLASSES).text);
    return 0;
}

int class_list_load(const char *path, struct class_list *list, struct class_list *lines,
                    struct error *error)
{
    SCOPED(buffer_free) struct buffer text = {0};
    SCOPED(end_reading) struct reading reading = {.name_column = 1};
    TRY(read_lines(path, &text, lines, error));
    int result = sheet_parse(&text, path, SHEET_LIST, take_row, &reading, error);
    if (result && reading.has_header)
        return result;
    if (result) /* names may hold any quotation marks and separators */
        log_warning("%s; so each line is taken for a name, as it is written", error->text);

    /* "Boeing,737" is a name, unless the numbers leave no gap. */
    bool has_gaps =
        !reading.has_header && !reading.name_column && reading.table.count != reading.rows;
    bool is_table = !reading.is_no_table && reading.rows && !has_gaps;
    const struct strings *names = is_table ? &reading.table : &reading.list;
    size_t first = is_table ? 0 : reading.left_out;
    if (result || first == names->count || (!first && are_equal(names, &lines->names))) {
        *list = *lines;
        *lines = (struct class_list){0};
        return 0;
    }
    if (first)
        log_warning("%s: \"%s\" is taken for a heading, and \"%s\" for the first class", path,
                    names->items[first - 1], names->items[first]);
    for (size_t i = first; i < names->count; i++)
        class_list_add(list, names->items[i]);
    return 0;
}
