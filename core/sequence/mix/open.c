/* From settings to a mix: the resume file, then the options over it, then the sources. */
#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/log.h"
#include "base/text.h"
#include "sequence/mix/fingerprint.h"
#include "sequence/mix/resume.h"
#include "sequence/mix/selected.h"
#include "sequence/mix/settings.h"
#include "sequence/mix/stream.h"
#include "sequence/prefetch/prefetch.h"
#include "store/location.h"

struct opening {
    struct shard_pool *pool;
    struct dataset *mounted;
    const struct mix_settings *settings;
    struct mix_plan plan;
    struct source_list list;
    bool list_is_saved; /* it comes from a checkpoint */
    struct split **splits;
};

static void close_opening(struct opening *opening)
{
    free(opening->splits);
    settings_free_sources(&opening->list);
    plan_free(&opening->plan);
}

static bool is_held_out(const char *split)
{
    static const char *const words[] = {"val",     "valid", "validation", "dev",    "test",
                                        "testing", "eval",  "evaluation", "holdout"};
    for (const char *at = split; *at; at++) {
        if (at > split && isalpha((unsigned char)at[-1]))
            continue;
        for (size_t i = 0; i < COUNT_OF(words); i++)
            if (strncasecmp(at, words[i], strlen(words[i])) == 0 &&
                !isalpha((unsigned char)at[strlen(words[i])]))
                return true;
    }
    return false;
}

static void list_implied_sources(struct opening *opening)
{
    struct source_list *list = &opening->list;
    const struct mix_plan *plan = &opening->plan;
    opening->list_is_saved = plan->source_count && plan->sources[0].dataset;
    for (size_t i = 0; opening->list_is_saved && i < plan->source_count; i++) {
        strings_add(&list->names, xstrdup(plan->sources[i].dataset));
        strings_add(&list->places, xformat("%s: ", opening->settings->resume));
    }
    const struct dataset *mounted = opening->list_is_saved ? NULL : opening->mounted;
    for (size_t i = 0; mounted && i < mounted->split_count; i++) {
        strings_add(&list->names, xstrdup(mounted->splits[i].name));
        strings_add(&list->places, xstrdup(""));
        if (mounted->split_count > 1 && is_held_out(mounted->splits[i].name))
            log_warning("no source is named, so the mix takes every split, and mixes %s in; to "
                        "train, name the splits to use, as in --source train",
                        mounted->splits[i].name);
    }
}

static int fail_source_count(const struct opening *opening, struct error *error)
{
    const struct mix_settings *settings = opening->settings;
    size_t needed = opening->plan.source_count, given = opening->list.names.count;
    const char *fix = "name them in order, with --source DATASET for each or with --sources FILE";
    SCOPED_FREE char *found = NULL;
    if (settings->sources_file || settings->sources.count)
        found = xformat("%s names %zu",
                        settings->sources_file ? settings->sources_file : "--source", given);
    else if (given)
        found = xformat("the dataset has %zu split%s", given, text_plural(given));
    else
        found = xstrdup("none is named");

    if (settings->resume)
        return FAIL(error, EINVAL,
                    "%s holds %zu source%s, but %s; %s (`shardfs demo DIR --resume %s` makes "
                    "some up)",
                    settings->resume, needed, text_plural(needed), found, fix, settings->resume);
    if (needed)
        return FAIL(error, EUSAGE, "--probabilities is for %zu source%s, but %s; %s", needed,
                    text_plural(needed), found, fix);
    return FAIL(error, EUSAGE, "a mix needs sources; %s", fix);
}

/* Only a checkpoint of ours can tell whether the first sources that are named are still its own. */
static int add_new_sources(struct opening *opening, struct error *error)
{
    struct mix_plan *plan = &opening->plan;
    size_t count = opening->list.names.count;
    if (!plan->source_count || !plan->sources[0].dataset || count <= plan->source_count)
        return 0;
    if (!opening->settings->probabilities)
        return FAIL(error, EINVAL,
                    "%s holds %zu source%s, but %zu are named; to add sources at the end, give "
                    "--probabilities for all of them",
                    opening->settings->resume, plan->source_count, text_plural(plan->source_count),
                    count);
    plan_add_sources(plan, count);
    return 0;
}

static int make_plan(struct opening *opening, struct error *error)
{
    const struct mix_settings *settings = opening->settings;
    struct mix_plan *plan = &opening->plan;
    if (settings->resume)
        TRY(resume_load(settings->resume, plan, NULL, error));
    TRY(selected_settle(plan, settings, opening->mounted != NULL, opening->pool, error));
    TRY(settings_sources(settings, &opening->list, error));
    TRY(add_new_sources(opening, error));
    TRY(settings_apply(settings, plan, error));
    if (opening->list.names.count == 0)
        list_implied_sources(opening);
    size_t count = opening->list.names.count;
    if (count == 0 || (plan->source_count && count != plan->source_count))
        return fail_source_count(opening, error);
    if (count > MIX_MAX_SOURCES)
        return FAIL(error, EINVAL, "%zu sources are too many: a mix takes at most %d", count,
                    MIX_MAX_SOURCES);

    if (plan->source_count == 1 && !plan->has_weights)
        plan->sources[0].weight = 1;
    else if (settings->resume && !plan->has_weights)
        return FAIL(error, EUSAGE,
                    "%s holds no probabilities; give those of the run that saved it with "
                    "--probabilities, and its stop rule with --stop",
                    settings->resume);
    if (settings->resume && !plan->has_generator && !settings->seed)
        return FAIL(error, EINVAL, "%s: \"rng_state\" is missing; add it, or give --seed",
                    settings->resume);
    if (plan->source_count == 0) {
        plan_add_sources(plan, count);
        for (size_t i = 0; i < count; i++)
            plan->sources[i].weight = 1.0 / (double)count;
    }
    return 0;
}

/* A split of the mounted dataset, by its bare name or as a checkpoint names it. */
static struct split *find_mounted(const struct dataset *mounted, const char *name)
{
    struct split *found = mounted ? dataset_find_split(mounted, name) : NULL;
    for (size_t i = 0; mounted && !found && i < mounted->split_count; i++) {
        SCOPED_FREE char *public_name =
            source_public_name(mounted->splits[i].source, mounted->splits[i].name);
        if (strcmp(public_name, name) == 0)
            found = &mounted->splits[i];
    }
    return found;
}

static bool has_same_shards(const struct split *a, const struct split *b)
{
    bool same = a->shard_count == b->shard_count && (!a->subset || strcmp(a->name, b->name) == 0);
    for (size_t i = 0; i < a->shard_count && same; i++)
        same = shard_promised(a->shards[i]) == shard_promised(b->shards[i]) &&
               strcmp(shard_location(a->shards[i]), shard_location(b->shards[i])) == 0;
    return same;
}

/* Named another way, a mounted split would be indexed, counted and checked twice. */
static struct split *prefer_mounted(const struct dataset *mounted, struct split *split)
{
    for (size_t i = 0; mounted && i < mounted->split_count; i++) {
        if (has_same_shards(&mounted->splits[i], split))
            return &mounted->splits[i];
    }
    return split;
}

static int fail_many_splits(const struct dataset *dataset, struct error *error)
{
    SCOPED(buffer_free) struct buffer names = {0};
    for (size_t i = 0; i < min_u64(dataset->split_count, 8); i++)
        buffer_printf(&names, "%s%.60s", i ? ", " : "", dataset->splits[i].name);
    return FAIL(error, EINVAL, "it has %zu splits (%s); pick one by ending it with #%s",
                dataset->split_count, names.data, dataset->splits[0].name);
}

static int open_split(struct opening *opening, size_t number, struct request *request)
{
    struct plan_source *source = &opening->plan.sources[number];
    const char *name = opening->list.names.items[number], *shard_dir = opening->settings->shard_dir;
    opening->splits[number] = find_mounted(opening->mounted, name);
    if (opening->splits[number])
        return 0;
    if (opening->mounted || !shard_dir)
        shard_dir = opening->list_is_saved ? source->shard_dir : NULL;
    int result = dataset_open_selected(opening->pool, name, opening->list.base, shard_dir,
                                       opening->plan.selection, &source->opened, request);
    if (is_fault(result) && opening->list_is_saved)
        error_format(&request->error,
                     "%s; if the sources have moved, or their URLs need credentials, name them "
                     "with --source or --sources",
                     request->error.text);
    TRY(result);
    opening->splits[number] = prefer_mounted(opening->mounted, &source->opened->splits[0]);
    return source->opened->split_count == 1 ? 0 : fail_many_splits(source->opened, &request->error);
}

/* A checkpoint's sources may have moved, but each cursor must still be in its own source. */
static int check_against_saved(const struct mix_plan *plan, size_t number,
                               const struct split *split, struct error *error)
{
    const struct plan_source *saved = &plan->sources[number];
    SCOPED_FREE char *name = source_public_name(split->source, split->name);
    size_t other = strcmp(name, saved->dataset) == 0 ? plan->source_count : 0;
    while (other < plan->source_count &&
           !(plan->sources[other].dataset && strcmp(name, plan->sources[other].dataset) == 0))
        other++;
    if (other < plan->source_count)
        return FAIL(error, EINVAL,
                    "it was source %zu when the checkpoint was saved, so it would get another's "
                    "cursor; name the sources in the order that the checkpoint lists",
                    other);
    /* The splits that a selection makes may have the very same shards. */
    const char *mark = strrchr(saved->dataset, '#'), *slash = mark ? strchr(mark, '/') : NULL;
    const char *saved_split = slash ? slash + 1 : mark ? mark + 1 : split->name;
    if (split->subset && strcmp(saved_split, split->name) != 0)
        return FAIL(error, EINVAL,
                    "it was the split %s when the checkpoint was saved; name that one",
                    saved_split);
    if (saved->shard_count != split->shard_count)
        return FAIL(error, EINVAL,
                    "it has %zu shard%s, but had %" PRIu64 " when the checkpoint was saved, so its "
                    "cursor may point elsewhere; restore its shards, or name them as they were "
                    "with --source or --sources",
                    split->shard_count, text_plural(split->shard_count), saved->shard_count);
    TRY(fingerprint_check_keys(&saved->fingerprint, split, error));
    return fingerprint_check_names(&saved->fingerprint, split, error);
}

/* `datasets` sorts the files of a directory or a wildcard by bytes, and we sort numbers by value.
 */
static int check_order_of_shards(const struct mix_plan *plan, const struct split *split,
                                 struct error *error)
{
    for (size_t i = 1; i < split->shard_count && split->is_sorted_by_us; i++) {
        const struct shard *earlier = split->shards[i - 1], *later = split->shards[i];
        if (strcmp(shard_location(earlier), shard_location(later)) <= 0)
            continue;
        error_format(error,
                     "we put %.200s before %.200s, but `datasets` sorts them the other way, so its "
                     "cursor may point into another shard; give the shards in the order that it "
                     "read them, in a manifest or a pattern such as 'part-{0,1,10,11,2,3}.jsonl'",
                     shard_name(earlier), shard_name(later));
        if (plan->is_hf_state)
            return -EINVAL;
        log_warning("%s", error->text);
        break;
    }
    return 0;
}

/* A checkpoint of version 1 was saved when a directory was read by its files' names alone. */
static void prefer_shards_by_names(struct opening *opening, size_t number, struct request *request)
{
    struct plan_source *saved = &opening->plan.sources[number];
    const struct split *split = opening->splits[number];
    struct dataset *by_names;
    if (!saved->dataset || saved->fingerprint.has_names || !split->source_by_names ||
        dataset_open(opening->pool, split->source_by_names, NULL, NULL, &by_names, request) != 0)
        return;
    if (by_names->splits[0].shard_count != saved->shard_count ||
        has_same_shards(&by_names->splits[0], split)) {
        dataset_free(by_names);
        return;
    }
    log_warning("source %zu: the checkpoint was saved when this split had other shards, by the "
                "rules of shardfs 0.1, so it goes on with those, which are %s",
                number, split->source_by_names);
    dataset_free(saved->opened);
    saved->opened = by_names;
    opening->splits[number] = &by_names->splits[0];
}

/* A job that is started again names its sources as before, though a branch may have moved since. */
static int prefer_saved_commit(struct opening *opening, size_t number, struct request *request)
{
    struct plan_source *saved = &opening->plan.sources[number];
    if (!saved->dataset)
        return 0;
    const char *now = opening->splits[number]->source;
    SCOPED_FREE char *earlier = location_at_commit_of(now, saved->dataset);
    SCOPED_FREE char *overruled =
        location_at_commit_of(opening->list.names.items[number], saved->dataset);
    if (!earlier || overruled)
        return 0;
    log_warning("source %zu: the checkpoint was saved at another commit, so it goes on with %s; to "
                "change over, give the source as %s",
                number, earlier, now);
    dataset_free(STEAL(saved->opened));
    TRY(dataset_open_selected(opening->pool, earlier, NULL, NULL, opening->plan.selection,
                              &saved->opened, request));
    opening->splits[number] = &saved->opened->splits[0];
    return 0;
}

static int open_source(struct opening *opening, size_t number, struct request *request)
{
    TRY(open_split(opening, number, request));
    TRY(prefer_saved_commit(opening, number, request));
    prefer_shards_by_names(opening, number, request);
    if (opening->plan.sources[number].dataset)
        return check_against_saved(&opening->plan, number, opening->splits[number],
                                   &request->error);
    if (opening->settings->resume && !opening->plan.sources[0].dataset)
        return check_order_of_shards(&opening->plan, opening->splits[number], &request->error);
    return 0;
}

int mix_open(struct shard_pool *pool, struct dataset *mounted, const struct mix_settings *settings,
             struct mix **mix, struct request *request)
{
    SCOPED(close_opening)
    struct opening opening = {.pool = pool, .mounted = mounted, .settings = settings};
    plan_init(&opening.plan);
    *mix = NULL;
    TRY(make_plan(&opening, &request->error));
    opening.splits = xcalloc(opening.plan.source_count, sizeof(struct split *));
    for (size_t i = 0; i < opening.plan.source_count; i++) {
        SCOPED_FREE char *shown = source_public_name(opening.list.names.items[i], NULL);
        TRY_PREFIXED(open_source(&opening, i, request), &request->error,
                     "%ssource %zu (%.300s): ", opening.list.places.items[i], i, shown);
    }
    int result = mix_create(&opening.plan, opening.splits, mix, request);
    if (result) {
        mix_free(STEAL(*mix));
        return result;
    }
    const struct mix_plan *plan = &(*mix)->plan;
    uint32_t lanes = (uint32_t)plan->lanes;
    (*mix)->sequence.ahead = (struct sequence_ahead){
        prefetcher_create(pool, plan->source_count, lanes), lanes, 1, plan_has_windows(plan)};
    double total = plan_total_weight(plan);
    if (fabs(total - 1) > 1e-3)
        log_warning("the probabilities add up to %g, not 1; each is divided by that", total);
    return 0;
}
