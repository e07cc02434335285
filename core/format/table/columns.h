/* Which columns a row's JSON shows, and under which names: --columns. */
#pragma once

#include "base/error.h"
#include "format/table/field.h"

struct chosen_column {
    char *name;        /* in the file */
    char *shown_name;  /* which several may share: the first that a table has is taken */
    struct buffer key; /* `shown_name` as JSON */
};

/* It never changes once it is made, so any thread may read it. */
struct chosen_columns {
    struct chosen_column *items; /* in the order of the JSON, so those of one key are neighbours */
    size_t count, capacity;
    char *text;         /* one spelling, for keys and messages */
    bool may_find_none; /* a table that has none of them has empty rows, and is no error */
};

/* From "text,content=text". Fails with -EUSAGE. Free the choice whatever the result. */
int chosen_columns_parse(struct chosen_columns *choice, const char *text, struct error *error);

/* The least that shows `key`, which may be "a.b" for b within a. */
void chosen_columns_for_key(struct chosen_columns *choice, const char *key);
void chosen_columns_free(struct chosen_columns *choice);

/* Fails with -ENOKEY, and a message without the shard's name. `present` is what it has. */
int chosen_columns_fail_none(const struct chosen_columns *choice, const struct strings *present,
                             struct error *error);

/* What a choice comes to in one table. It points into both. */
struct shown_columns {
    struct shown_column {
        const struct field *field;
        const struct buffer *key;
    } * items;
    size_t count;
};

/* With no `choice`, all children of `top`. It fails as above. Free it whatever the result. */
int shown_columns_find(struct shown_columns *shown, const struct chosen_columns *choice,
                       const struct field *top, struct error *error);
void shown_columns_free(struct shown_columns *shown);
