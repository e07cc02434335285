#include "dataset/pattern.h"

#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include "base/limits.h"
#include "base/text.h"
#include "shard/inner.h"
#include "store/location.h"

enum { MOST_GROUPS = 64 }; /* in one name; it bounds the recursion */

struct expansion {
    struct strings *names;
    struct stores *stores;
    struct request *request; /* NULL if wildcards are not matched */
    uint64_t bytes;
    struct error *error;
    const char *query; /* of the address that is being matched; or NULL */
};

struct brace_range {
    int64_t first, last, step;
    int width;
    bool of_letters;
};

/* The first character from `set` that no backslash quotes, or NULL. */
static const char *find_unquoted(const char *text, const char *set)
{
    for (; *text; text += *text == '\\' && text[1] ? 2 : 1)
        if (strchr(set, *text))
            return text;
    return NULL;
}

/* The "::" that ends this part, or the end. One in brackets belongs to an IPv6 address. */
static const char *part_end(const char *text)
{
    for (const char *from = location_skip_address(text); (from = find_unquoted(from, ":")); from++)
        if (from[1] == ':')
            return from;
    return text + strlen(text);
}

/* Where its wildcards may start; NULL if it has none. Of a web server, only archives are listed. */
static const char *wild_part(const char *text)
{
    if (location_can_list(text))
        return find_unquoted(text, "*?[") ? text : NULL;
    const char *inner = inner_path_start(text),
               *wildcard = inner ? find_unquoted(inner, "*[") : NULL;
    return wildcard && wildcard < location_query(text) ? inner : NULL;
}

bool pattern_is_special(const char *text)
{
    return *part_end(text) || find_unquoted(text, "{") || wild_part(text);
}

char *pattern_from(const char *pattern, const char *base)
{
    struct buffer out = {0};
    for (const char *part = pattern, *end;; part = end + 2) {
        end = part_end(part);
        if (!location_is_absolute(part)) {
            const char *path = location_skip_address(base);
            buffer_append(&out, base, (size_t)(path - base));
            for (; *path; path++)
                buffer_printf(&out, "%s%c", strchr("{}*?[]\\:,", *path) ? "\\" : "", *path);
            buffer_append_text(&out, text_ends_with_nocase(base, "/") ? "" : "/");
        }
        buffer_append(&out, part, (size_t)(end - part));
        if (!*end)
            return buffer_take(&out);
        buffer_append_text(&out, "::");
    }
}

char *pattern_of_glob(const char *glob)
{
    struct buffer out = {0};
    const char *path = location_skip_address(glob);
    buffer_append(&out, glob, (size_t)(path - glob));
    for (; *path; path++)
        buffer_printf(&out, "%s%c", strchr("{}\\:", *path) ? "\\" : "", *path);
    return buffer_take(&out);
}

static int compare_names(const void *a, const void *b)
{
    return text_compare_natural(*(char *const *)a, *(char *const *)b);
}

void pattern_sort_names(struct strings *names, size_t first)
{
    if (names->count > first)
        qsort(names->items + first, names->count - first, sizeof *names->items, compare_names);
}

static int too_many(struct expansion *expansion)
{
    return FAIL(expansion->error, EFBIG, "it stands for more than the limit of %s names or %s",
                text_of_count(LIMIT_SHARDS).text, text_of_size(LIMIT_TEXT_BYTES).text);
}

static char *with_query(const struct expansion *expansion, const char *name)
{
    return xformat("%s%s", name, expansion->query ? expansion->query : "");
}

static int probe(const struct expansion *expansion, const char *name, struct store_entry *entry)
{
    SCOPED_FREE char *location = with_query(expansion, name);
    return store_probe(expansion->stores, location, entry, expansion->request);
}

static int add_name(struct expansion *expansion, char *name)
{
    if (expansion->query) {
        SCOPED_FREE char *bare = name;
        name = with_query(expansion, bare);
    }
    expansion->bytes += strlen(name);
    strings_add(expansion->names, name);
    bool fits = expansion->names->count <= LIMIT_SHARDS && expansion->bytes <= LIMIT_TEXT_BYTES;
    return fits ? 0 : too_many(expansion);
}

/* `start`, and then `text` up to `end` without its quoting. */
static char *append_unquoted(const char *start, const char *text, const char *end)
{
    struct buffer out = {0};
    buffer_append_text(&out, start);
    for (; text < end; text++) {
        text += *text == '\\' && text + 1 < end;
        buffer_append(&out, text, 1);
    }
    return buffer_take(&out);
}

/* One component with wildcards, the directory in which it is matched, and what follows it. */
struct level {
    struct expansion *expansion;
    const char *directory, *component, *rest;
};

static int match(struct expansion *expansion, const char *found, const char *rest);

/* A wildcard leads into an archive only if it asks for archives, as "*.zip" does. */
static bool may_enter(const struct level *level, const char *found, enum store_kind kind)
{
    struct store_entry entry = {.kind = kind};
    if (kind == STORE_UNKNOWN && shard_name_is_known(found))
        probe(level->expansion, found, &entry);
    return entry.kind != STORE_OBJECT || shard_name_is_known(level->component);
}

static int match_entry(void *context, const char *name, enum store_kind kind)
{
    const struct level *level = context;
    if (fnmatch(level->component, name, FNM_PERIOD) != 0)
        return 0;
    SCOPED_FREE char *found = xformat("%s%s", level->directory, name);
    if (!*level->rest)
        return add_name(level->expansion, STEAL(found));
    return may_enter(level, found, kind) ? match(level->expansion, found, level->rest) : 0;
}

static int list(struct expansion *expansion, const char *directory, store_visit_fn *visit,
                void *context)
{
    SCOPED_FREE char *location = with_query(expansion, directory);
    int result = store_list(expansion->stores, location, visit, context, expansion->request);
    return store_may_pass_over(directory, result) ? 0 : result;
}

/* One of the directories that a "**" stands for, and what is matched in it. */
struct descent {
    struct expansion *expansion;
    const char *directory, *rest;
    const struct descent *parent;
    struct cache_key identity;
};

static store_visit_fn descend_into;

static int descend(struct descent *descent)
{
    struct expansion *expansion = descent->expansion;
    struct store_entry entry;
    int result = probe(expansion, descent->directory, &entry);
    if (result)
        return store_may_pass_over(descent->directory, result) ? 0 : result;
    descent->identity = entry.identity;
    for (const struct descent *above = descent->parent; above; above = above->parent)
        if (entry.is_our_mount || cache_keys_equal(above->identity, entry.identity))
            return 0;
    if (*descent->rest)
        TRY(match(expansion, descent->directory, descent->rest));
    return list(expansion, descent->directory, descend_into, descent);
}

/* At the end of a pattern, "**" stands for all the files below. */
static int descend_into(void *context, const char *name, enum store_kind kind)
{
    const struct descent *above = context;
    struct expansion *expansion = above->expansion;
    if (name[0] == '.')
        return 0;
    SCOPED_FREE char *found = xformat("%s%s", above->directory, name);
    struct store_entry entry = {.kind = kind};
    if (kind == STORE_UNKNOWN)
        probe(expansion, found, &entry);
    if (entry.kind != STORE_DIRECTORY)
        return *above->rest ? 0 : add_name(expansion, STEAL(found));
    SCOPED_FREE char *below = xformat("%s/", found);
    return descend(&(struct descent){expansion, below, above->rest, .parent = above});
}

/* Adds what `rest` matches below `found`. As in a shell, what cannot be entered matches nothing. */
static int match(struct expansion *expansion, const char *found, const char *rest)
{
    const char *wildcard = find_unquoted(rest, "*?[");
    if (!wildcard) {
        SCOPED_FREE char *name = append_unquoted(found, rest, rest + strlen(rest));
        struct store_entry entry;
        SCOPED_FREE char *location = with_query(expansion, name);
        int result = store_find(expansion->stores, location, &entry, expansion->request);
        if (entry.kind != STORE_UNKNOWN)
            return add_name(expansion, STEAL(name));
        return store_may_pass_over(name, result) ? 0 : result;
    }
    const char *start = wildcard, *end = strchrnul(wildcard, '/');
    while (start > rest && start[-1] != '/')
        start--;
    SCOPED_FREE char *directory = append_unquoted(found, rest, start);
    SCOPED_FREE char *component = xstrndup(start, (size_t)(end - start));
    if (strcmp(component, "**") != 0)
        return list(expansion, directory, match_entry,
                    &(struct level){expansion, directory, component, end});
    while (text_starts_with(end, "/**/"))
        end += strlen("/**");
    return descend(&(struct descent){expansion, directory, .rest = end + (*end == '/')});
}

/* A pattern with two "**" can reach a file in two ways. */
static void drop_repeats(struct strings *names, size_t first)
{
    size_t kept = first + 1;
    for (size_t i = kept; i < names->count; i++) {
        if (strcmp(names->items[i], names->items[kept - 1]) == 0)
            free(names->items[i]);
        else
            names->items[kept++] = names->items[i];
    }
    names->count = kept;
}

bool pattern_is_a_key(struct stores *stores, const char *text, struct request *request)
{
    struct store *store;
    struct error kept = request->error;
    bool opens = location_is_costly(text) && location_can_list(text) && strpbrk(text, "?[") &&
                 !strpbrk(text, "*{") && store_open(stores, text, &store, request) == 0;
    if (opens)
        store_close(store);
    request->error = kept;
    return opens;
}

static int match_from(struct expansion *expansion, const char *text, const char *wild)
{
    const char *query = location_query(text);
    SCOPED_FREE char *start = append_unquoted("", text, wild);
    SCOPED_FREE char *rest = xstrndup(wild, (size_t)(query - wild));
    SCOPED_FREE char *plain_query = append_unquoted("", query, query + strlen(query));
    expansion->query = *query ? plain_query : NULL;
    int result = match(expansion, start, rest);
    expansion->query = NULL;
    return result;
}

static int add_expanded(struct expansion *expansion, const char *text)
{
    const char *wild = expansion->request ? wild_part(text) : NULL;
    if (!wild)
        return add_name(expansion, append_unquoted("", text, text + strlen(text)));
    size_t first = expansion->names->count;
    int result = match_from(expansion, text, wild);
    if (expansion->names->count == first &&
        pattern_is_a_key(expansion->stores, text, expansion->request))
        return add_name(expansion, xstrdup(text));
    TRY(result);
    if (expansion->names->count == first) {
        SCOPED_FREE char *shown = location_for_display(text);
        return FAIL(expansion->error, ENOENT, "no file matches %.300s", shown);
    }
    pattern_sort_names(expansion->names, first);
    drop_repeats(expansion->names, first);
    return 0;
}

/* The comma or closing brace that ends the alternative at `text`, or NULL. */
static const char *alternative_end(const char *text)
{
    for (int depth = 0; (text = find_unquoted(text, "{},")); text++) {
        if (depth == 0 && *text != '{')
            return text;
        depth += (*text == '{') - (*text == '}');
    }
    return NULL;
}

static const char *read_bound(const char *text, int64_t *value, int *width)
{
    const char *digits = text + (*text == '-');
    size_t length = strspn(digits, "0123456789");
    if (!length || length > 18)
        return NULL;
    *value = strtoll(text, NULL, 10);
    if (digits[0] == '0' && length > 1)
        *width = 1;
    return digits + length;
}

/* As in bash, a leading zero on either bound pads all to the width of the longer. */
static bool read_range(const char *text, const char *end, struct brace_range *range)
{
    *range = (struct brace_range){.step = 1};
    const char *at;
    if (end - text >= 4 && isalpha((unsigned char)text[0]) && text_starts_with(text + 1, "..") &&
        isalpha((unsigned char)text[3])) {
        *range = (struct brace_range){text[0], text[3], 1, 0, true};
        at = text + 4;
    } else {
        const char *dots = read_bound(text, &range->first, &range->width);
        if (!dots || !text_starts_with(dots, "..") ||
            !(at = read_bound(dots + 2, &range->last, &range->width)))
            return false;
        range->width *= (int)max_u64((uint64_t)(dots - text), (uint64_t)(at - dots - 2));
    }
    int unused;
    if (text_starts_with(at, "..") && !(at = read_bound(at + 2, &range->step, &unused)))
        return false;
    range->step = (range->step ? llabs(range->step) : 1) * (range->last < range->first ? -1 : 1);
    return at == end;
}

static int expand(struct expansion *expansion, const char *text, size_t from, int groups);

/* Goes on with `choice` in place of the group from `open` to `close`. */
static int choose(struct expansion *expansion, const char *text, const char *open,
                  const char *close, const char *choice, int groups)
{
    SCOPED_FREE char *chosen = xformat("%.*s%s%s", (int)(open - text), text, choice, close + 1);
    return expand(expansion, chosen, (size_t)(open - text), groups + 1);
}

static int expand_range(struct expansion *expansion, const char *text, const char *open,
                        const char *close, const struct brace_range *range, int groups)
{
    int64_t steps = (range->last - range->first) / range->step;
    if (steps >= LIMIT_SHARDS)
        return too_many(expansion);
    for (int64_t i = 0; i <= steps; i++) {
        int64_t value = range->first + i * range->step;
        SCOPED_FREE char *choice = range->of_letters ? xformat("\\%c", (char)value)
                                                     : xformat("%0*" PRId64, range->width, value);
        TRY(choose(expansion, text, open, close, choice, groups));
    }
    return 0;
}

static int expand(struct expansion *expansion, const char *text, size_t from, int groups)
{
    if (groups > MOST_GROUPS)
        return FAIL(expansion->error, EFBIG, "more than the limit of %d pairs of braces",
                    MOST_GROUPS);
    const char *open = find_unquoted(text + from, "{");
    if (!open)
        return add_expanded(expansion, text);
    const char *first_end = alternative_end(open + 1), *close = first_end;
    while (close && *close == ',')
        close = alternative_end(close + 1);
    if (!close)
        return FAIL(expansion->error, EINVAL, "the { before `%.20s` is never closed", open + 1);

    struct brace_range range;
    if (first_end == close) {
        if (read_range(open + 1, close, &range))
            return expand_range(expansion, text, open, close, &range, groups);
        if (memmem(open, (size_t)(close - open), "..", 2) && !memchr(open + 1, '{', close - open))
            return FAIL(expansion->error, EINVAL, "%.*s is not a range such as {000..127}",
                        (int)min_u64((uint64_t)(close - open + 1), 60), open);
        return expand(expansion, text, (size_t)(open + 1 - text), groups + 1); /* plain text */
    }
    for (const char *at = open + 1, *end; at <= close; at = end + 1) {
        end = alternative_end(at);
        SCOPED_FREE char *choice = xstrndup(at, (size_t)(end - at));
        TRY(choose(expansion, text, open, close, choice, groups));
    }
    return 0;
}

static int expand_parts(struct expansion *expansion, const char *pattern)
{
    for (const char *part = pattern, *end;; part = end + 2) {
        end = part_end(part);
        if (end == part)
            return FAIL(expansion->error, EINVAL, "one of its parts is empty");
        if (end - part > LIMIT_PATTERN_BYTES)
            return FAIL(expansion->error, EFBIG, "a part is longer than the limit of %d bytes",
                        LIMIT_PATTERN_BYTES);
        SCOPED_FREE char *text = xstrndup(part, (size_t)(end - part));
        TRY(expand(expansion, text, 0, 0));
        if (!*end)
            return 0;
    }
}

int pattern_expand(const char *pattern, struct strings *names, struct error *error)
{
    return expand_parts(&(struct expansion){.names = names, .error = error}, pattern);
}

int pattern_match(struct stores *stores, const char *pattern, struct strings *names,
                  struct request *request)
{
    return expand_parts(&(struct expansion){names, stores, request, .error = &request->error},
                        pattern);
}

int pattern_pin(struct stores *stores, const char *pattern, char **pinned, struct request *request)
{
    SCOPED(buffer_free) struct buffer out = {0};
    for (const char *part = pattern, *end;; part = end + 2) {
        end = part_end(part);
        SCOPED_FREE char *text = xstrndup(part, (size_t)(end - part));
        SCOPED_FREE char *one = NULL;
        TRY(store_pin(stores, text, &one, request));
        buffer_printf(&out, "%s%s", one, *end ? "::" : "");
        if (!*end)
            break;
    }
    *pinned = buffer_take(&out);
    return 0;
}
