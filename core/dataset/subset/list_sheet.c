/* Reads a list of keys, or rows of samples.tsv with or without their header. */
#include <string.h>
#include <xxhash.h>

#include "base/limits.h"
#include "base/log.h"
#include "base/sheet.h"
#include "base/text.h"
#include "dataset/subset/sample_list.h"

struct columns {
    int key, shard, split; /* -1 if there is none */
};

struct sheet_reader {
    struct sample_list *list;
    struct columns columns;     /* from the header, if it has a key */
    size_t widest, widest_line; /* of the rows whose first cell is taken for want of a header */
};

static const char *cell_at(const struct sheet_row *row, int column)
{
    return column >= 0 && (size_t)column < row->count && *row->cells[column] ? row->cells[column]
                                                                             : NULL;
}

/* A spreadsheet may have made 3.0 of 3. */
static bool read_number(const char *cell, uint64_t *number)
{
    char *end;
    double value = strtod(cell, &end);
    if (end == cell || *end || !(value >= 0 && value <= LIMIT_SAMPLES))
        return false;
    *number = (uint64_t)value;
    return (double)*number == value;
}

static struct columns guess_columns(const struct sheet_row *row)
{
    uint64_t number;
    bool is_of_samples = row->count >= 3 && read_number(row->cells[0], &number) &&
                         read_number(row->cells[1], &number);
    return is_of_samples ? (struct columns){2, 1, -1} : (struct columns){0, -1, -1};
}

static void read_header(struct sheet_reader *reader, const struct sheet_row *row)
{
    static const char *const shard[] = {"shard", NULL}, *const split[] = {"split", NULL};
    reader->columns =
        (struct columns){sheet_find_column(row, SHEET_KEY_HEADINGS, -1),
                         sheet_find_column(row, shard, -1), sheet_find_column(row, split, -1)};
}

static unsigned form_of(const char *key, const char *split, bool has_shard)
{
    unsigned dotted = strchr(key, '.') ? LIST_BY_MEMBER : 0;
    if (split)
        return dotted | (has_shard ? LIST_BY_SPLIT_AND_SHARD : LIST_BY_SPLIT);
    return dotted | (has_shard ? LIST_BY_SHARD : LIST_BY_KEY);
}

/* Lists from Windows have backslashes, and those for Caffe a label after the image's name. */
static void add_other_spelling(struct sample_list *list, uint32_t row, uint64_t scope,
                               const char *key)
{
    if (!strpbrk(key, " \\"))
        return;
    SCOPED_FREE char *other = xstrdup(key);
    for (char *at = other; (at = strchr(at, '\\'));)
        *at = '/';
    char *space = strrchr(other, ' ');
    uint64_t label;
    if (space && text_to_u64(space + 1, &label)) {
        *space = '\0';
        const char *dot = strrchr(other, '.');
        if (!dot || !index_is_image_ending(dot + 1))
            *space = ' ';
    }
    if (strcmp(other, key) != 0)
        sample_list_add(list, row, scope, other, strlen(other));
}

static int read_row(void *context, const struct sheet_row *row, struct error *error)
{
    struct sheet_reader *reader = context;
    struct sample_list *list = reader->list;
    bool is_guess = row->role != SHEET_DATA;
    bool has_header = !is_guess && reader->columns.key >= 0;
    struct columns columns = has_header ? reader->columns : guess_columns(row);
    if (row->role == SHEET_HEADER)
        read_header(reader, row);
    const char *key = cell_at(row, columns.key), *shard = cell_at(row, columns.shard);
    const char *split = cell_at(row, columns.split);
    if (!key)
        return is_guess ? 0 : FAIL(error, EINVAL, "it has no key in column %d", columns.key + 1);
    uint64_t position = COUNT_UNKNOWN;
    if (shard && !read_number(shard, &position))
        return FAIL(error, EINVAL, "the shard is \"%.100s\"; give its number, as samples.tsv does",
                    shard);
    while (text_starts_with(key, "./"))
        key += 2;

    uint64_t scope = sample_list_scope(split, position);
    uint32_t number = sample_list_add_row(list, row->line, is_guess);
    sample_list_add(list, number, scope, key, strlen(key));
    if (!shard) /* there a backslash is samples.tsv's */
        add_other_spelling(list, number, scope, key);
    if (!has_header && !shard && row->count > 1) /* the key may hold a comma */
        sample_list_add(list, number, 0, row->text, row->text_length);
    if (!has_header && !shard && !is_guess && row->count > reader->widest) {
        reader->widest = row->count;
        reader->widest_line = row->line;
    }
    list->forms |= form_of(key, split, shard != NULL);
    if (!is_guess)
        list->digest += XXH3_64bits_withSeed(key, strlen(key), scope);
    return 0;
}

int sample_list_read_sheet(struct sample_list *list, struct buffer *text, struct error *error)
{
    struct sheet_reader reader = {list, .columns = {-1, -1, -1}};
    TRY(sheet_parse(text, list->name, SHEET_LIST, read_row, &reader, error));
    /* Rows of two cells are keys with their labels as a rule. */
    if (reader.widest > 2 || (reader.widest == 2 && list->unmatched == 1))
        log_warning("%s: line %zu: only the first of its %zu cells is taken for a key; put each "
                    "key on a line of its own, or head their column \"key\"",
                    list->name, reader.widest_line, reader.widest);
    return 0;
}
