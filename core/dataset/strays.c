#include "dataset/strays.h"

#include <string.h>

#include "base/log.h"
#include "base/text.h"
#include "dataset/split_words.h"
#include "store/location.h"

/* As for Spark, _id=7 is a partition, and holds data. */
static bool is_leftover(const char *relative)
{
    for (const char *slash; (slash = strchr(relative, '/')); relative = slash + 1)
        if (*relative == '_' && !memchr(relative, '=', (size_t)(slash - relative)))
            return true;
    return false;
}

void strays_drop_leftovers(const char *directory, struct strings *paths)
{
    size_t skipped = strlen(directory), leftovers = 0, kept = 0;
    SCOPED_FREE char *first = NULL;
    for (size_t i = 0; i < paths->count; i++)
        if (is_leftover(paths->items[i] + skipped) && leftovers++ == 0)
            first = location_for_display(paths->items[i]);
    if (!leftovers)
        return;
    if (leftovers == paths->count) {
        log_warning("%s: a directory that starts with _ holds leftovers as a rule, but it is read, "
                    "as there are no other shards",
                    first);
        return;
    }
    log_warning("%s: left out, with any others in directories that start with _ (%s in all); to "
                "read them, give a pattern",
                first, text_of_count(leftovers).text);
    for (size_t i = 0; i < paths->count; i++) {
        if (is_leftover(paths->items[i] + skipped))
            free(paths->items[i]);
        else
            paths->items[kept++] = paths->items[i];
    }
    paths->count = kept;
}

/* The directory that all its shards are below says nothing about any one of them. */
static size_t common_length(const struct split *split)
{
    const char *first = shard_name(split->shards[0]);
    size_t length = strlen(first);
    for (size_t i = 1; i < split->shard_count; i++) {
        size_t same = 0;
        while (same < length && shard_name(split->shards[i])[same] == first[same])
            same++;
        length = same;
    }
    while (length && first[length - 1] != '/')
        length--;
    return length;
}

void strays_warn(const struct split *split)
{
    if (!split->shard_count)
        return;
    size_t skipped = common_length(split), suspects = 0, unnamed = 0;
    const char *suspect = NULL, *nameless = NULL;
    for (size_t i = 0; i < split->shard_count; i++) {
        const char *name = shard_name(split->shards[i]), *relative = name + skipped;
        if ((is_leftover(relative) || split_words_set_aside(relative)) && suspects++ == 0)
            suspect = name;
        if (!split_words_find(relative, SPLIT_WORDS_ALL).split && unnamed++ == 0)
            nameless = name;
    }
    const char *fix = "to keep it out, move it, or give a narrower pattern or a manifest";
    if (suspects && suspects < split->shard_count)
        log_warning("%s: named like held-out or leftover data, but read as part of train (%s "
                    "such shard%s); %s",
                    suspect, text_of_count(suspects).text, text_plural(suspects), fix);
    else if (unnamed && unnamed < split->shard_count)
        log_warning("%s: it names no split, and joins the shards that are named train (%s such "
                    "shard%s); %s",
                    nameless, text_of_count(unnamed).text, text_plural(unnamed), fix);
}
