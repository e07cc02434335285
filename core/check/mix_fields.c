/* Whether the sources of a mix give a loader samples of one form. */
#include "check/state.h"
#include "tree/fields.h"

enum { MOST_NAMED = 4 };

struct names {
    const struct tally *tally;
    uint64_t samples; /* 0 if nothing is known of them */
};

static struct names names_of(const struct check *check, size_t source, bool of_columns)
{
    const struct checked_split *split = check_split_of_source(check, source);
    return of_columns ? (struct names){&split->rows.columns, split->rows.rows}
                      : (struct names){&split->census.fields, split->census.whole_samples};
}

struct difference {
    struct buffer message;
    size_t count;
    size_t first_source; /* that lacks something */
};

static void add_if_lacked(const struct check *check, const char *name, size_t owner,
                          bool of_columns, struct difference *difference)
{
    size_t lacking = 0, first = 0;
    for (size_t i = 0; i < mix_source_count(check->settings.mix); i++) {
        struct names names = names_of(check, i, of_columns);
        bool is_known = names.samples && !(of_columns && names.tally->count == MOST_COLUMNS);
        if (is_known && !tally_count(names.tally, 0, name) && !lacking++)
            first = i;
    }
    if (!lacking)
        return;
    if (!difference->count++)
        difference->first_source = first;
    struct buffer *out = &difference->message;
    if (difference->count > MOST_NAMED)
        return;
    buffer_printf(out, "%sthe %s %.60s is in source %zu but not in source %zu",
                  out->size ? "; " : "", of_columns ? "column" : "field", name, owner, first);
    if (lacking > 1)
        buffer_printf(out, " and %zu more", lacking - 1);
}

/* A name counts if most samples of one source have it, and no sample of another does. */
static void compare_sources(const struct check *check, bool of_columns,
                            struct difference *difference)
{
    SCOPED(tally_free) struct tally seen = {0};
    for (size_t source = 0; source < mix_source_count(check->settings.mix); source++) {
        const struct checked_split *split = check_split_of_source(check, source);
        struct names names = names_of(check, source, of_columns);
        for (size_t i = 0; names.samples && i < names.tally->count; i++) {
            const struct tally_item *item = &names.tally->items[i];
            bool counts = of_columns || (fields_show(check->settings.fields, item->name) &&
                                         !is_unasked_field(split, item->name));
            if (!counts || item->count <= names.samples / 2 || tally_count(&seen, 0, item->name))
                continue;
            tally_add(&seen, 0, item->name, 1);
            add_if_lacked(check, item->name, source, of_columns, difference);
        }
    }
}

void check_mix_fields(struct check *check)
{
    struct difference difference = {0};
    compare_sources(check, false, &difference);
    if (fields_show(check->settings.fields, "json"))
        compare_sources(check, true, &difference);
    if (difference.count > MOST_NAMED)
        buffer_printf(&difference.message, "; and %zu more differ", difference.count - MOST_NAMED);
    if (difference.count) {
        const struct checked_split *split = check_split_of_source(check, difference.first_source);
        findings_add(&check->findings, FINDING_MIXED_FIELDS,
                     place_of_split((uint32_t)(split - check->splits)), "%s",
                     difference.message.data);
    }
    buffer_free(&difference.message);
}
