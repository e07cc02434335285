/*
 * No JSON library tells where a value lies in its text. Parsing and printing one again would cost
 * what --columns is meant to save, and change how its numbers are written.
 */
#include "format/table/json_columns.h"

#include <string.h>

#include "base/json.h"
#include "base/json_write.h"

#define SPACE " \t\r\n"

struct text {
    const char *start, *end;
};

/* A buffer ends with a NUL, at which each of these stops. They give NULL if it comes too soon. */

static const char *pass_string(const char *at)
{
    for (const char *start = at; (at = strchr(at + 1, '"'));) {
        const char *escapes = at;
        while (escapes > start && escapes[-1] == '\\')
            escapes--;
        if ((at - escapes) % 2 == 0)
            return at + 1;
    }
    return NULL;
}

static const char *pass_value(const char *at)
{
    if (*at != '"' && *at != '{' && *at != '[') {
        size_t length = strcspn(at, SPACE ",:\"{}[]");
        return length ? at + length : NULL;
    }
    for (size_t depth = 0; at && *at; at += strcspn(at, "\"{}[]")) {
        depth += *at == '{' || *at == '[';
        depth -= *at == '}' || *at == ']';
        at = *at == '"' ? pass_string(at) : at + 1;
        if (!at || !depth)
            return at;
    }
    return NULL;
}

/* Passes one mark, with the space around it. */
static bool take_mark(const char **at, char mark)
{
    *at += strspn(*at, SPACE);
    if (**at != mark)
        return false;
    *at += 1 + strspn(*at + 1, SPACE);
    return true;
}

typedef void member_fn(void *context, struct text key, struct text value);

/* Returns NULL, or else where the row stops being an object. A key comes with its quotes. */
static const char *visit_members(const struct buffer *row, member_fn *visit, void *context)
{
    const char *at = row->size ? row->data : "", *end = at + row->size;
    if (!take_mark(&at, '{'))
        return at;
    for (bool is_first = true; !take_mark(&at, '}'); is_first = false) {
        if ((!is_first && !take_mark(&at, ',')) || *at != '"')
            return at;
        struct text key = {at, pass_string(at)};
        if (!key.end)
            return at;
        at = key.end;
        if (!take_mark(&at, ':'))
            return at;
        struct text value = {at, pass_value(at)};
        if (!value.end)
            return at;
        visit(context, key, value);
        at = value.end;
    }
    return at == end ? NULL : at;
}

struct search {
    const struct chosen_columns *choice;
    struct text *values; /* for each chosen column; of a repeated key the last, as parsers do */
};

static void note_member(void *context, struct text key, struct text value)
{
    const struct search *search = context;
    const char *name = key.start + 1;
    size_t length = (size_t)(key.end - name) - 1;
    SCOPED(json_free) struct json_document unescaped = {0};
    struct error ignored;
    if (memchr(name, '\\', length)) {
        if (json_parse(&unescaped, "", key.start, length + 2, &ignored))
            return;
        name = unescaped.root->valuestring;
        length = strlen(name);
    }
    for (size_t i = 0; i < search->choice->count; i++) {
        const char *wanted = search->choice->items[i].name;
        if (strncmp(wanted, name, length) == 0 && !wanted[length])
            search->values[i] = value;
    }
}

int json_columns_append(struct buffer *out, const struct buffer *row,
                        const struct chosen_columns *choice, struct error *error)
{
    SCOPED_FREE struct text *values = xcalloc(choice->count, sizeof *values);
    const char *stop = visit_members(row, note_member, &(struct search){choice, values});
    if (stop)
        return FAIL(error, EBADMSG, "at its byte %zu it is not a JSON object, so it has no columns",
                    row->size ? (size_t)(stop - row->data) : 0);
    struct json_writer *json = JSON_WRITER(out, JSON_COMPACT);
    const char *taken = NULL;
    json_open_object(json, NULL);
    for (size_t i = 0; i < choice->count; i++) {
        const struct chosen_column *column = &choice->items[i];
        if (!values[i].start || (taken && strcmp(taken, column->shown_name) == 0))
            continue;
        taken = column->shown_name;
        json_add_key(json, &column->key);
        buffer_append(json_start_value(json, NULL), values[i].start,
                      (size_t)(values[i].end - values[i].start));
    }
    json_close_object(json);
    return 0;
}

static void note_name(void *names, struct text key, struct text value)
{
    (void)value;
    strings_add(names, xstrndup(key.start + 1, (size_t)(key.end - key.start) - 2));
}

void json_columns_list(const struct buffer *row, struct strings *names)
{
    visit_members(row, note_name, names);
}
