#include "tree/fields.h"

#include <string.h>

#include "base/text.h"

enum { MOST_NAMED = 20 };

int fields_parse(struct strings *fields, const char *text, struct error *error)
{
    SCOPED_FREE char *copy = xstrdup(text);
    for (char *rest = copy, *item; (item = strsep(&rest, ","));) {
        const char *field = text_trim(item);
        field += *field == '.';
        if (!*field || strchr(field, '/'))
            return FAIL(error, EUSAGE, "--fields %s: give fields with commas, such as jpg,cls",
                        text);
        strings_add(fields, xstrdup(field));
    }
    return 0;
}

bool fields_show(const struct strings *fields, const char *field)
{
    for (size_t i = 0; i < fields->count; i++)
        if (strcasecmp(fields->items[i], field) == 0)
            return true;
    return !fields->count;
}

bool fields_are_only_json(const struct strings *fields)
{
    return fields->count == 1 && fields_show(fields, "json");
}

int fields_fail_none(const struct open_shard *open, uint32_t sample, struct error *error)
{
    struct member_range members = index_sample_members(open->index, sample);
    SCOPED(buffer_free) struct buffer names = {0};
    for (uint32_t i = 0; i < members.count && i <= MOST_NAMED; i++)
        buffer_printf(&names, "%s%.60s", i ? ", " : "",
                      i < MOST_NAMED ? index_member_field(open->index, members.first + i) : "...");
    /* The same text for samples that are alike, so that they are one problem in the log. */
    return FAIL(error, EIO, "%s: a sample has none of --fields; it has %s", shard_name(open->shard),
                names.data);
}
