#include "format/table/columns.h"

#include <string.h>

#include "base/json_write.h"
#include "base/text.h"

enum { MOST_NAMED = 20 };

static void add_column(struct chosen_columns *choice, const char *name, const char *shown_name)
{
    size_t place = choice->count;
    for (size_t i = 0; i < choice->count; i++)
        if (strcmp(choice->items[i].shown_name, shown_name) == 0)
            place = i + 1;
    choice->items =
        grow_array(choice->items, choice->count, &choice->capacity, sizeof *choice->items);
    struct chosen_column *column = &choice->items[place];
    memmove(column + 1, column, (choice->count++ - place) * sizeof *column);
    *column = (struct chosen_column){.name = xstrdup(name), .shown_name = xstrdup(shown_name)};
    json_add_text(JSON_WRITER(&column->key, JSON_COMPACT), NULL, shown_name);
}

static void spell(struct chosen_columns *choice)
{
    struct buffer text = {0};
    for (size_t i = 0; i < choice->count; i++) {
        const struct chosen_column *column = &choice->items[i];
        buffer_printf(&text, "%s%s", i ? "," : "", column->name);
        if (strcmp(column->name, column->shown_name) != 0)
            buffer_printf(&text, "=%s", column->shown_name);
    }
    choice->text = buffer_take(&text);
}

static bool has_column(const struct chosen_columns *choice, const char *name)
{
    for (size_t i = 0; i < choice->count; i++)
        if (strcmp(choice->items[i].name, name) == 0)
            return true;
    return false;
}

int chosen_columns_parse(struct chosen_columns *choice, const char *text, struct error *error)
{
    *choice = (struct chosen_columns){0};
    SCOPED_FREE char *copy = xstrdup(text);
    for (char *rest = copy, *item; (item = strsep(&rest, ","));) {
        const char *name = text_trim(strsep(&item, "="));
        const char *shown_name = item ? text_trim(item) : name;
        if (!*name || !*shown_name || strchr(shown_name, '='))
            return FAIL(error, EUSAGE,
                        "--columns %s: give COLUMN or COLUMN=NEW_NAME, with commas between them",
                        text);
        if (has_column(choice, name))
            return FAIL(error, EUSAGE, "--columns %s: \"%s\" stands twice", text, name);
        add_column(choice, name, shown_name);
    }
    spell(choice);
    return 0;
}

void chosen_columns_for_key(struct chosen_columns *choice, const char *key)
{
    *choice = (struct chosen_columns){.may_find_none = true};
    SCOPED_FREE char *outer = xstrndup(key, strcspn(key, "."));
    add_column(choice, key, key);
    if (!has_column(choice, outer))
        add_column(choice, outer, outer);
    spell(choice);
}

void chosen_columns_free(struct chosen_columns *choice)
{
    for (size_t i = 0; i < choice->count; i++) {
        free(choice->items[i].name);
        free(choice->items[i].shown_name);
        buffer_free(&choice->items[i].key);
    }
    free(choice->items);
    free(choice->text);
    *choice = (struct chosen_columns){0};
}

int chosen_columns_fail_none(const struct chosen_columns *choice, const struct strings *present,
                             struct error *error)
{
    SCOPED(buffer_free) struct buffer names = {0};
    for (size_t i = 0; i < present->count && i <= MOST_NAMED; i++)
        buffer_printf(&names, "%s%.60s", i ? ", " : "", i < MOST_NAMED ? present->items[i] : "...");
    return FAIL(error, ENOKEY, "it has none of --columns %.200s; it has %s", choice->text,
                names.size ? names.data : "no columns");
}

static void find_chosen(struct shown_columns *shown, const struct chosen_columns *choice,
                        const struct field *top)
{
    const char *taken = NULL;
    for (size_t i = 0; i < choice->count; i++) {
        const struct chosen_column *column = &choice->items[i];
        const struct field *field = top->children;
        while (field && strcmp(field->name, column->name) != 0)
            field = field->next;
        if (field && !(taken && strcmp(taken, column->shown_name) == 0)) {
            shown->items[shown->count++] = (struct shown_column){field, &column->key};
            taken = column->shown_name;
        }
    }
}

int shown_columns_find(struct shown_columns *shown, const struct chosen_columns *choice,
                       const struct field *top, struct error *error)
{
    size_t count = 0;
    for (const struct field *field = top->children; field; field = field->next)
        count++;
    *shown = (struct shown_columns){xcalloc(count + 1, sizeof *shown->items), 0};
    if (choice)
        find_chosen(shown, choice, top);
    else
        for (const struct field *field = top->children; field; field = field->next)
            shown->items[shown->count++] = (struct shown_column){field, &field->key};
    if (shown->count || !choice || choice->may_find_none)
        return 0;
    SCOPED(strings_free) struct strings present = {0};
    for (const struct field *field = top->children; field; field = field->next)
        strings_add(&present, xstrdup(field->name));
    return chosen_columns_fail_none(choice, &present, error);
}

void shown_columns_free(struct shown_columns *shown)
{
    free(STEAL(shown->items));
}
