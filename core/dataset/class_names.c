#include "dataset/class_names.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

#include "base/limits.h"
#include "base/text.h"
#include "base/text_file.h"

/* Numbers are keyed by scope alone, which spares printing one for every sample. */
static uint32_t scope_of(struct label label)
{
    return label.kind == LABEL_NUMBER ? label.number + 1 : 0;
}

static const char *name_of(struct label label)
{
    return label.kind == LABEL_NUMBER ? "" : label.text;
}

/* Returns whether the label is new. */
static bool label_set_add(struct label_set *set, struct label label)
{
    bool added;
    uint32_t *position = name_map_add(&set->positions, scope_of(label), name_of(label),
                                      strlen(name_of(label)), &added);
    if (!added)
        return false;
    *position = (uint32_t)set->labels.count;
    bool is_number = label.kind == LABEL_NUMBER;
    strings_add(&set->labels, is_number ? xformat("%u", label.number) : xstrdup(label.text));
    set->has_names |= !is_number;
    set->number_limit = (uint32_t)max_u64(set->number_limit, scope_of(label));
    return true;
}

const uint32_t *label_set_find(const struct label_set *set, struct label label)
{
    return name_map_find(&set->positions, scope_of(label), name_of(label), strlen(name_of(label)));
}

struct survey {
    pthread_mutex_t lock;
    struct label_set *set;
    struct split *split;
    const char *label_source;
};

static int survey_shard(void *context, size_t position, struct request *request)
{
    struct survey *survey = context;
    struct shard *shard = survey->split->shards[position];
    SCOPED_SHARD open = {0};
    if (!shard_may_have_images(shard))
        return 0;
    SCOPED_SHARD members = {0};
    TRY(shard_open(shard, &members, request));
    if (!shard_may_have_images(shard))
        return 0;
    if (members.index->header->flags & INDEX_LACKS_BAD_CELLS && !shard_may_be_skipped(shard))
        return FAIL(&request->error, EIO, "%s: %s; restore the shard, or give --skip-bad-shards",
                    shard_name(shard), index_warning(members.index));
    TRY(shard_open_labels(shard, survey->label_source, &open, request));
    LOCK_SCOPE(&survey->lock);
    for (uint32_t sample = 0; sample < split_samples_served(shard); sample++) {
        struct label label = index_sample_label(open.index, sample);
        if (label.kind == LABEL_NUMBER || label.kind == LABEL_NAME)
            label_set_add(survey->set, label);
    }
    if (survey->set->labels.count > LIMIT_CLASSES)
        return FAIL(&request->error, EIO,
                    "%s: the labels in %s are past the limit of %s classes; check --label",
                    shard_name(shard), survey->label_source, text_of_count(LIMIT_CLASSES).text);
    return 0;
}

int label_set_add_split(struct label_set *set, struct split *split, const char *label_source,
                        struct request *request)
{
    struct survey survey = {PTHREAD_MUTEX_INITIALIZER, set, split, label_source};
    return threads_for_each(split->shard_count, core_count(), survey_shard, &survey, request);
}

int label_set_load(struct label_set *set, struct strings *names, const char *path,
                   struct error *error)
{
    TRY(text_file_read_lines(path, names, error));
    while (names->count && !*names->items[names->count - 1])
        free(names->items[--names->count]);
    if (names->count == 0 || names->count > LIMIT_CLASSES)
        return FAIL(error, EINVAL, "%s: it names %s classes, and must name from 1 to %s", path,
                    text_of_count(names->count).text, text_of_count(LIMIT_CLASSES).text);
    size_t kept = 0, count = names->count;
    for (size_t line = 0; line < count; line++) {
        char *name = names->items[line];
        uint64_t number;
        struct label label = {.kind = LABEL_NAME, .text = name};
        if (text_to_u64(name, &number) && number < LIMIT_CLASSES)
            label = (struct label){.kind = LABEL_NUMBER, .number = (uint32_t)number};
        /* Names may repeat where labels are numbers: ImageNet has two classes called crane. */
        if (*name && !label_set_add(set, label))
            strings_add(&set->labels, xstrdup(""));
        names->items[line] = names->items[kept];
        names->items[kept] = name;
        kept += *name != '\0';
    }
    while (names->count > kept)
        free(names->items[--names->count]);
    return 0;
}

void label_set_free(struct label_set *set)
{
    name_map_free(&set->positions);
    strings_free(&set->labels);
}

char *label_directory_name(const char *label)
{
    struct buffer name = {0};
    for (const unsigned char *at = (const unsigned char *)label; *at; at++) {
        bool hides = name.size == 0 && (*at == '.' || (at[0] == '_' && at[1] == '_'));
        bool looks_escaped = *at == '%' && isxdigit(at[1]) && isxdigit(at[2]);
        if (hides || looks_escaped || *at == '/' || *at < ' ')
            buffer_printf(&name, "%%%02X", *at);
        else
            buffer_append(&name, at, 1);
    }
    if (name.size > NAME_MAX) {
        size_t cut = NAME_MAX - 17;
        while (cut && (name.data[cut] & 0xc0) == 0x80)
            cut--;
        buffer_truncate(&name, cut);
        buffer_printf(&name, "~%016" PRIx64, (uint64_t)XXH3_64bits(label, strlen(label)));
    }
    return buffer_take(&name);
}
