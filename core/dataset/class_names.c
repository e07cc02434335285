#include "dataset/class_names.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

#include "base/limits.h"
#include "base/text.h"

/* Plain numbers are keyed by scope alone, which spares printing one for every sample. */
static uint32_t scope_of(struct label label)
{
    return label.text ? 0 : label.number + 1;
}

static const char *name_of(struct label label)
{
    return label.text ? label.text : "";
}

bool label_set_add(struct label_set *set, struct label label)
{
    bool added;
    uint32_t *position = name_map_add(&set->positions, scope_of(label), name_of(label),
                                      strlen(name_of(label)), &added);
    if (!added)
        return false;
    *position = (uint32_t)set->labels.count;
    strings_add(&set->labels, label.text ? xstrdup(label.text) : xformat("%u", label.number));
    if (label.kind == LABEL_NUMBER)
        set->number_limit = (uint32_t)max_u64(set->number_limit, label.number + 1);
    set->has_names |= label.kind == LABEL_NAME;
    set->has_floats |= label.kind != LABEL_NAME && label.text;
    return true;
}

bool label_set_has_all(const struct label_set *set, const struct label_set *others)
{
    for (size_t i = 0; i < others->labels.count; i++)
        if (!label_set_find(set, label_of_text(others->labels.items[i])))
            return false;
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
    const struct picks *picks = split_picks(survey->split, position);
    if (!shard_may_have_images(shard) || picks_are_none(picks))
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
        if (picks_has(picks, sample) && label.kind != LABEL_NEGATIVE &&
            (label.kind != LABEL_NONE || label.text))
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

void label_set_free(struct label_set *set)
{
    name_map_free(&set->positions);
    strings_free(&set->labels);
}

char *label_numbered_directory_name(size_t number, int width, const char *name)
{
    /* ImageNet's lists give synonyms after a comma. */
    SCOPED_FREE char *text = xformat("%0*zu-%.*s", width, number, (int)strcspn(name, ","), name);
    for (char *at = text; (at = strpbrk(at, " \t/"));)
        *at = '_';
    return label_directory_name(text);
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
