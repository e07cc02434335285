#include "dataset/table_names.h"

#include <string.h>

#include "base/limits.h"
#include "base/log.h"
#include "base/text.h"
#include "format/table/features.h"
#include "store/location.h"

static void add_names(const char *described, const char *column, struct strings *names)
{
    SCOPED(features_free) struct features features;
    features_parse(&features, described);
    features_class_names(&features, column, names);
}

/* S3 may refuse to say that a file is absent, so a failure costs the names and no more. */
static int add_names_from_file(struct stores *stores, const char *directory, const char *column,
                               struct strings *names, struct request *request)
{
    SCOPED_FREE char *location = location_join(directory, "dataset_info.json");
    SCOPED(buffer_free) struct buffer text = {0};
    int result = store_fetch(stores, location, LIMIT_TEXT_BYTES, &text, request);
    if (result == 0)
        add_names(text.data, column, names);
    else if (!is_fault(result) && result != -ENOENT)
        return result;
    else if (!store_is_absence(result))
        log_warning("%s; classes get no names from it", request->error.text);
    return 0;
}

static int add_names_of_shard(struct shard *shard, const char *label_source, struct strings *names,
                              struct request *request)
{
    SCOPED_FREE char *metadata = NULL;
    SCOPED_FREE char *label_column = NULL;
    TRY(shard_describe_table(shard, &metadata, &label_column, request));
    const char *column = strcmp(label_source, "cls") == 0 ? label_column : NULL;
    if (text_starts_with(label_source, "json:"))
        column = label_source + strlen("json:");
    if (!column)
        return 0;
    size_t before = names->count;
    add_names(metadata, column, names);
    SCOPED_FREE char *directory = location_base(shard_location(shard));
    SCOPED_FREE char *above = location_base(directory);
    if (names->count == before)
        TRY(add_names_from_file(shard_stores(shard), directory, column, names, request));
    if (names->count == before)
        TRY(add_names_from_file(shard_stores(shard), above, column, names, request));
    return 0;
}

static bool are_same(const struct strings *a, const struct strings *b)
{
    bool same = a->count == b->count;
    for (size_t i = 0; i < a->count && same; i++)
        same = strcmp(a->items[i], b->items[i]) == 0;
    return same;
}

/* Configs that are read together lie in directories of their own, and may have other classes. */
int split_table_names(const struct split *split, const char *label_source, struct strings *names,
                      struct request *request)
{
    enum { MOST_DIRECTORIES = 16 };
    const struct shard *first = NULL;
    SCOPED_FREE char *previous = xstrdup("");
    for (size_t i = 0, compared = 0; i < split->shard_count && compared < MOST_DIRECTORIES; i++) {
        struct shard *shard = split->shards[i];
        SCOPED_FREE char *directory = location_directory(shard_location(shard));
        if (!shard_has_rows(shard) || strcmp(directory, previous) == 0)
            continue;
        TRY(shard_summarize(shard, request));
        if (!shard_summary(shard)->sample_count)
            continue;
        SCOPED(strings_free) struct strings others = {0};
        TRY(add_names_of_shard(shard, label_source, first ? &others : names, request));
        if (!names->count)
            return 0;
        if (others.count && !are_same(names, &others)) {
            log_warning("%s: its classes are not those of %s, so one number may stand for two "
                        "classes, and none gets a name; mount one config or directory at a time",
                        shard_name(shard), shard_name(first));
            strings_free(names);
            *names = (struct strings){0};
            return 0;
        }
        first = first ? first : shard;
        free(previous);
        previous = STEAL(directory);
        compared++;
    }
    return 0;
}
