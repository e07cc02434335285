#include "dataset/subset/sample_list.h"

#include <string.h>
#include <xxhash.h>

#include "base/file.h"
#include "base/limits.h"
#include "base/log.h"
#include "base/text.h"

/* With 96 bits, not even billions of samples match a long list by chance. */
struct list_entry {
    uint64_t low;
    uint32_t high, row;
};

struct list_row {
    uint32_t line : 31;
    uint32_t is_guess : 1;
    _Atomic uint32_t matched_in; /* a shard's mark; 0 until it matches */
};

static struct list_entry entry_of(uint64_t scope, const char *key, size_t length)
{
    XXH128_hash_t hash = XXH3_128bits_withSeed(key, length, scope);
    return (struct list_entry){.low = hash.low64, .high = (uint32_t)hash.high64};
}

uint64_t sample_list_scope(const char *split, uint64_t position)
{
    if (!split && position == COUNT_UNKNOWN)
        return 0;
    return XXH3_64bits_withSeed(split, split ? strlen(split) : 0, position) | UINT64_C(1) << 63;
}

uint32_t sample_list_add_row(struct sample_list *list, size_t line, bool is_guess)
{
    list->rows = grow_array(list->rows, list->row_count, &list->row_capacity, sizeof *list->rows);
    list->rows[list->row_count] = (struct list_row){.line = line, .is_guess = is_guess};
    list->unmatched += !is_guess;
    return (uint32_t)list->row_count++;
}

void sample_list_add(struct sample_list *list, uint32_t row, uint64_t scope, const char *key,
                     size_t length)
{
    list->entries =
        grow_array(list->entries, list->entry_count, &list->entry_capacity, sizeof *list->entries);
    list->entries[list->entry_count] = entry_of(scope, key, length);
    list->entries[list->entry_count++].row = row;
}

static uint32_t *head_of(const struct sample_list *list, struct list_entry entry)
{
    return &list->heads[(uint128)entry.low * list->entry_count >> 64];
}

static void chain_entries(struct sample_list *list)
{
    list->heads = xcalloc(list->entry_count + 1, sizeof *list->heads);
    list->nexts = xcalloc(list->entry_count + 1, sizeof *list->nexts);
    for (uint32_t number = 1; number <= list->entry_count; number++) {
        uint32_t *head = head_of(list, list->entries[number - 1]);
        list->nexts[number] = *head;
        *head = number;
    }
}

static int read_keys(struct sample_list *list, struct buffer *text, bool is_to_exclude,
                     struct error *error)
{
    TRY(sample_list_read_sheet(list, text, error));
    if (list->unmatched)
        return 0;
    if (!is_to_exclude)
        return FAIL(error, EINVAL, "%s: it names no sample%s, so --include would keep nothing",
                    list->name, list->row_count ? " below what looks like a header" : "");
    log_warning("%s: it names no sample to exclude", list->name);
    return 0;
}

static int read_file(struct sample_list *list, bool is_to_exclude, struct error *error)
{
    SCOPED(buffer_free) struct buffer text = {0};
    TRY(file_read_all(list->name, LIMIT_SAMPLE_LIST_BYTES, &text, error));
    if (is_to_exclude && sample_list_is_energon(list->name))
        return sample_list_read_energon(list, &text, error);
    if (!sample_list_is_json(&text))
        return read_keys(list, &text, is_to_exclude, error);
    if (!is_to_exclude)
        return FAIL(error, EINVAL,
                    "%s: JSON, but --include takes keys, one a line, or rows of samples.tsv; a "
                    "report of `shardfs check` goes with --exclude",
                    list->name);
    return sample_list_read_report(list, &text, error);
}

int sample_list_load(struct sample_list *list, const char *path, bool is_to_exclude,
                     struct error *error)
{
    list->name = xstrdup(path);
    TRY(read_file(list, is_to_exclude, error));
    chain_entries(list);
    return 0;
}

void sample_list_free(struct sample_list *list)
{
    for (size_t i = 0; i < list->shard_count; i++) {
        free(list->shards[i].location);
        free(list->shards[i].split);
    }
    free(list->shards);
    free(list->entries);
    free(list->heads);
    free(list->nexts);
    free(list->rows);
    free(list->name);
}

/* SIZE_MAX in the very place. Else, in a split of that name, the whole names that both end with. */
static size_t likeness(const struct reported_shard *reported, const struct list_place *place)
{
    const char *own = shard_name(place->shard), *other = reported->location;
    if (strcmp(own, other) == 0)
        return SIZE_MAX;
    if (strcmp(reported->split, place->split) != 0 && strcmp(reported->split, place->home) != 0)
        return 0;
    size_t names = 0;
    for (size_t i = strlen(own), k = strlen(other); i && k && own[i - 1] == other[k - 1]; i--, k--)
        names += own[i - 1] == '/';
    return names;
}

void sample_list_meet(struct sample_list *list, const struct list_place *place)
{
    uint64_t file = sample_list_hash_file(shard_name(place->shard));
    for (size_t i = 0; i < list->shard_count; i++) {
        struct reported_shard *reported = &list->shards[i];
        if (reported->file == file)
            reported->likeness = max_u64(reported->likeness, likeness(reported, place));
    }
}

static void note_match(struct list_probe *probe, uint32_t number, bool should_be_one)
{
    struct sample_list *list = probe->list;
    struct list_row *row = &list->rows[number];
    uint32_t earlier = 0;
    if (atomic_compare_exchange_strong(&row->matched_in, &earlier, probe->shard_mark))
        list->unmatched -= !row->is_guess;
    else if (should_be_one && earlier != probe->shard_mark)
        atomic_compare_exchange_strong(&list->first_doubled_line, &(size_t){0}, row->line);
}

struct list_probe list_probe_start(struct sample_list *list, const struct list_place *place)
{
    const char *location = shard_location(place->shard);
    struct list_probe probe = {
        .list = list,
        .location = shard_name(place->shard),
        .shard_mark = (uint32_t)XXH3_64bits(location, strlen(location)) | 1,
        .of_shard = sample_list_scope(NULL, place->position),
        .of_split = sample_list_scope(place->split, COUNT_UNKNOWN),
        .of_both = sample_list_scope(place->split, place->position),
    };
    uint64_t file = sample_list_hash_file(shard_name(place->shard));
    for (size_t i = 0; i < list->shard_count && !probe.verdict; i++) {
        const struct reported_shard *reported = &list->shards[i];
        if (reported->file != file || !reported->likeness ||
            likeness(reported, place) != reported->likeness)
            continue;
        probe.verdict = reported->verdict;
        probe.of_report = sample_list_report_scope(i, 0);
        if (reported->verdict != VERDICT_BAD_SAMPLES)
            note_match(&probe, reported->row, false);
        if (reported->likeness != SIZE_MAX)
            log_warning("%s: its shards are not where it says, so it is applied to those of the "
                        "same names and split",
                        list->name);
    }
    return probe;
}

void list_probe_end(struct list_probe *probe)
{
    buffer_free(&probe->text);
}

bool list_probe_may_match(const struct list_probe *probe)
{
    return probe->list->forms || probe->verdict;
}

static bool find(struct list_probe *probe, uint64_t scope, const char *key)
{
    const struct sample_list *list = probe->list;
    struct list_entry wanted = entry_of(scope, key, strlen(key));
    bool found = false;
    for (uint32_t number = *head_of(list, wanted); number; number = list->nexts[number]) {
        const struct list_entry *entry = &list->entries[number - 1];
        if (entry->low != wanted.low || entry->high != wanted.high)
            continue;
        note_match(probe, entry->row, scope || probe->has_rows);
        found = true;
    }
    return found;
}

/* Every form is tried, as each entry that matches must be noted. */
static bool find_in_sheet(struct list_probe *probe, const char *key)
{
    unsigned forms = probe->list->forms;
    bool found = forms & LIST_BY_KEY && find(probe, 0, key);
    for (const char *at = probe->location; forms & LIST_BY_PATH && (at = strchr(at, '/')); at++)
        found |= find(probe, sample_list_scope(at, COUNT_UNKNOWN), key);
    if (forms & LIST_BY_SPLIT)
        found |= find(probe, probe->of_split, key);
    if (!(forms & (LIST_BY_SHARD | LIST_BY_SPLIT_AND_SHARD)))
        return found;
    SCOPED(buffer_free) struct buffer cell = {0};
    text_append_cell(&cell, key);
    found |= find(probe, probe->of_shard, cell.data);
    return find(probe, probe->of_both, cell.data) || found;
}

/* As json_add_text() spells it. */
static const char *spell_for_report(struct buffer *out, const char *key)
{
    buffer_truncate(out, 0);
    for (const char *end = key + strlen(key); key < end;) {
        size_t valid = text_utf8_span(key, (size_t)(end - key));
        buffer_append(out, key, valid);
        key += valid;
        if (key < end)
            buffer_printf(out, "\\x%02x", (unsigned char)*key++);
    }
    return out->data;
}

bool list_probe_has(struct list_probe *probe, const struct index *index, uint32_t sample,
                    const char *key)
{
    if (probe->verdict)
        return find(probe, probe->of_report | sample, spell_for_report(&probe->text, key));
    if (!probe->list->forms)
        return false;
    bool found = find_in_sheet(probe, key);
    if (probe->has_rows) /* a spreadsheet drops the zeros */
        return find_in_sheet(probe, key + min_u64(strspn(key, "0"), strlen(key) - 1)) || found;
    if (!(probe->list->forms & LIST_BY_MEMBER))
        return found;
    struct member_range members = index_sample_members(index, sample);
    for (uint32_t member = members.first; member < members.first + members.count; member++) {
        buffer_truncate(&probe->text, 0);
        buffer_printf(&probe->text, "%s.%s", key, index_member_field(index, member));
        found |= find_in_sheet(probe, probe->text.data);
    }
    return found;
}

void sample_list_warn(const struct sample_list *list)
{
    size_t total = 0, first_line = 0;
    for (const struct list_row *row = list->rows; row < list->rows + list->row_count; row++) {
        total += !row->is_guess;
        if (!first_line && !row->is_guess && !row->matched_in)
            first_line = row->line;
    }
    if (first_line)
        log_warning("%s: %s of its %s entr%s match%s no sample (first: %s %zu); %s", list->name,
                    text_of_count(list->unmatched).text, text_of_count(total).text,
                    total == 1 ? "y" : "ies", list->unmatched == 1 ? "es" : "",
                    list->forms & LIST_BY_PATH ? "item" : "line", first_line,
                    list->shard_count ? "check the dataset again"
                                      : "labels/<split>/samples.tsv spells the keys, with their "
                                        "folders, letter case and leading zeros");
    if (list->first_doubled_line)
        log_warning("%s: line %zu matches samples in several shards; if it means one, add the "
                    "columns shard and split",
                    list->name, (size_t)list->first_doubled_line);
}
