/* What the labels of a whole split show: classes with no samples, and sorted shards. */
#include <string.h>

#include "base/text.h"
#include "check/state.h"
#include "dataset/class_names.h"

static bool is_labelled(const struct checked_split *split)
{
    return split->census.numbered || split->census.named;
}

bool check_is_undeclared(const struct check *check, const struct checked_split *split,
                         uint32_t number, const char *name)
{
    const struct check_settings *settings = &check->settings;
    if (!settings->class_count || !split->in_dataset)
        return false;
    if (!*name)
        return number >= settings->class_count;
    return !settings->class_names || !tally_count(&check->declared_names, 0, name);
}

/* One more than the largest label that is a number. */
static uint32_t numbers_end(const struct tally *labels)
{
    uint32_t end = 0;
    for (size_t i = 0; i < labels->count && !*labels->items[i].name; i++)
        end = labels->items[i].number + 1;
    return end;
}

/* Whether by-class/<split> can be entered, so that a finding may point there. */
static bool has_class_folders(const struct checked_split *split)
{
    return split->in_dataset && !split->has_suspect_labels;
}

/* A split's folders end at `folders`, which may be before the dataset's classes do. */
static void add_empty_numbers(struct check *check, uint32_t number, uint32_t first, uint32_t end,
                              uint32_t folders)
{
    const struct checked_split *split = &check->splits[number];
    SCOPED_FREE char *path = first < folders ? xformat("by-class/%s/%0*u", split->name,
                                                       text_padded_width(folders - 1, 4), first)
                                             : NULL;
    SCOPED_FREE char *message = end - first == 1
                                    ? xformat("no sample has the label %u", first)
                                    : xformat("no sample has the labels %u to %u", first, end - 1);
    findings_add_path(&check->findings, FINDING_EMPTY_CLASS, number, path, message);
}

static void find_empty_numbers(struct check *check, uint32_t number, const struct tally *all)
{
    const struct checked_split *split = &check->splits[number];
    const struct tally *labels = &split->census.labels;
    uint32_t declared = split->in_dataset ? (uint32_t)check->settings.class_count : 0;
    uint32_t end = declared ? declared : numbers_end(all), next = 0;
    uint32_t folders = declared ? declared : numbers_end(labels);
    if (!has_class_folders(split) || *all->items[all->count - 1].name)
        folders = 0;
    for (size_t i = 0; i <= labels->count && next < end; i++) {
        bool is_number = i < labels->count && !*labels->items[i].name;
        uint32_t used = is_number ? min_u64(labels->items[i].number, end) : end;
        if (used > next)
            add_empty_numbers(check, number, next, used, folders);
        next = used + 1;
    }
}

static void find_empty_names(struct check *check, uint32_t number, const struct tally *all)
{
    const struct checked_split *split = &check->splits[number];
    if (split->in_dataset && check->settings.class_names)
        all = &check->declared_names;
    for (size_t i = 0; i < all->count; i++) {
        const char *name = all->items[i].name;
        if (!*name || tally_count(&split->census.labels, 0, name))
            continue;
        SCOPED_FREE char *folder = label_directory_name(name);
        SCOPED_FREE char *path =
            has_class_folders(split) ? xformat("by-class/%s/%s", split->name, folder) : NULL;
        SCOPED_FREE char *message = xformat("no sample has the label %s", name);
        findings_add_path(&check->findings, FINDING_EMPTY_CLASS, number, path, message);
    }
}

static void find_sorted_shards(struct check *check, const struct checked_split *split)
{
    size_t count = split->split->shard_count;
    struct class_odds odds = class_odds_of(&split->census.labels, count);
    for (size_t i = split->first_shard; i < split->first_shard + count; i++) {
        const struct class_order *order = &check->shards[i].order;
        if (!check->shards[i].is_repeat && class_order_is_sorted(order, &odds))
            findings_add(&check->findings, FINDING_SORTED_SHARD, place_in_shard(check, i, NOWHERE),
                         "the label changes %s time%s in %s samples; shuffled, it would about %s "
                         "times",
                         text_of_count(order->runs - 1).text, text_plural(order->runs - 1),
                         text_of_count(order->samples).text,
                         text_of_count((uint64_t)((order->samples - 1) * (1 - odds.same))).text);
    }
}

/* Captions and text need no labels, so their absence is a finding only where some are expected. */
static void judge_unlabelled(struct check *check, uint32_t number, bool others_have_labels)
{
    struct checked_split *split = &check->splits[number];
    const struct census *census = &split->census;
    bool is_expected = census->negative || strcmp(split->label_source, "cls") != 0 ||
                       tally_count(&census->fields, 0, "cls") ||
                       (split->in_dataset && (others_have_labels || check->settings.class_count));
    if (is_expected && census->whole_samples)
        findings_add(&check->findings, FINDING_MISSING_LABEL, place_of_split(number),
                     "no sample of the split has a label in %s%s", split->label_source,
                     census->negative ? " that is not negative" : "");
    else
        split->needs_no_labels = census->whole_samples;
}

static bool has_suspect_labels(const struct check *check, const struct checked_split *split)
{
    const struct tally *labels = &split->census.labels;
    for (size_t i = 0; i < labels->count; i++)
        if (check_is_undeclared(check, split, labels->items[i].number, labels->items[i].name))
            return true;
    return split->census.named && split->census.named < split->census.numbered;
}

static void judge_labelled(struct check *check, uint32_t number, const struct tally *all)
{
    struct checked_split *split = &check->splits[number];
    split->has_suspect_labels = has_suspect_labels(check, split);
    find_sorted_shards(check, split);
    if (split->is_incomplete)
        split->may_lack_classes = true;
    else if (split->census.named < split->census.numbered)
        find_empty_numbers(check, number, all);
    else
        find_empty_names(check, number, all);
}

/* Sound tables have a column named label that counts from 1, or is -1 in all of a test split. */
static bool has_unasked_labels(const struct check *check, const struct checked_split *split)
{
    return !check->settings.label && !check->settings.class_count && !split->split->label_source &&
           split_has_only_rows(split->split) && tally_count(&split->census.fields, 0, "cls");
}

void check_classes(struct check *check)
{
    SCOPED(tally_free) struct tally all = {0};
    for (uint32_t i = 0; i < check->split_count; i++) {
        struct checked_split *split = &check->splits[i];
        split->has_unasked_labels = has_unasked_labels(check, split);
        if (split->in_dataset && !split->has_unasked_labels)
            tally_merge(&all, &split->census.labels);
    }
    tally_sort(&all);
    for (uint32_t i = 0; i < check->split_count; i++) {
        const struct checked_split *split = &check->splits[i];
        if (split->has_unasked_labels)
            continue;
        if (is_labelled(split))
            judge_labelled(check, i, split->in_dataset ? &all : &split->census.labels);
        else
            judge_unlabelled(check, i, all.count);
    }
}
