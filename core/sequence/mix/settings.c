#include "sequence/mix/settings.h"

#include <math.h>
#include <string.h>
#include <sys/stat.h>

#include "base/limits.h"
#include "base/path.h"
#include "base/text.h"
#include "base/text_file.h"

static int read_weight(char *text, size_t source, double *weight, struct error *error)
{
    char *rest;
    text = text_trim(text);
    *weight = strtod(text, &rest);
    if (rest == text || *rest || text[strspn(text, "0123456789+-.eE")] || !isfinite(*weight))
        return FAIL(error, EUSAGE,
                    "--probabilities: source %zu has \"%.40s\", which is no number; write them "
                    "like 0.7,0.3",
                    source, text);
    return 0;
}

static int apply_weights(const struct mix_settings *settings, struct mix_plan *plan,
                         struct error *error)
{
    size_t count = 1;
    for (const char *at = settings->probabilities; *at; at++)
        count += *at == ',';
    if (plan->source_count == 0)
        plan_add_sources(plan, count);
    if (count != plan->source_count)
        return FAIL(error, EUSAGE,
                    "--probabilities lists %zu, but the mix has %zu source%s; give one for each",
                    count, plan->source_count, text_plural(plan->source_count));
    SCOPED_FREE char *copy = xstrdup(settings->probabilities);
    char *rest = copy;
    for (size_t i = 0; i < count; i++)
        TRY(read_weight(strsep(&rest, ","), i, &plan->sources[i].weight, error));
    plan->has_weights = true;
    return 0;
}

int settings_apply(const struct mix_settings *settings, struct mix_plan *plan, struct error *error)
{
    if (settings->stop && !plan_stop_from_name(settings->stop, &plan->stop))
        return FAIL(error, EUSAGE, "--stop %.40s: expected " PLAN_STOP_NAMES, settings->stop);
    if (settings->length &&
        (!text_to_u64(settings->length, &plan->length) || plan->length > LIMIT_SAMPLES))
        return FAIL(error, EUSAGE, "--length %.40s: expected a whole number up to 10000000000",
                    settings->length);
    return settings->probabilities ? apply_weights(settings, plan, error) : 0;
}

int settings_generator(const struct mix_settings *settings, struct generator *generator,
                       struct error *error)
{
    uint128 seed = 0;
    if (settings->seed && !text_to_u128(settings->seed, &seed))
        return FAIL(error, EUSAGE, "--seed %.60s: expected a whole number from 0, below 2^128",
                    settings->seed);
    *generator = generator_from_seed(seed);
    return 0;
}

/* A line may be written as it would be for a shell: in quotes, or starting with ~/. */
static char *source_of_line(const char *line)
{
    size_t length = strlen(line);
    if (length > 2 && (line[0] == '"' || line[0] == '\'') && line[length - 1] == line[0])
        return xstrndup(line + 1, length - 2);
    const char *home = getenv("HOME");
    return home && text_starts_with(line, "~/") ? path_join(home, line + 2) : xstrdup(line);
}

static int read_sources_file(const char *path, struct source_list *list, struct error *error)
{
    SCOPED(strings_free) struct strings lines = {0};
    TRY(text_file_read_lines(path, &lines, error));
    for (size_t i = 0; i < lines.count; i++) {
        if (!lines.items[i][0] || lines.items[i][0] == '#')
            continue;
        strings_add(&list->names, source_of_line(lines.items[i]));
        strings_add(&list->places, xformat("%s: line %zu, ", path, i + 1));
    }
    if (list->names.count == 0)
        return FAIL(error, EINVAL, "%s: it names no sources; put one DATASET on each line", path);

    /* A pipe is in no directory. */
    struct stat status;
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && !text_starts_with(path, "/dev/")) {
        SCOPED_FREE char *absolute = path_absolute(path);
        list->base = path_directory(absolute);
    }
    return 0;
}

int settings_sources(const struct mix_settings *settings, struct source_list *list,
                     struct error *error)
{
    if (settings->sources_file && settings->sources.count)
        return FAIL(error, EUSAGE, "give --source or --sources, not both: their order matters");
    if (settings->sources_file)
        return read_sources_file(settings->sources_file, list, error);
    for (size_t i = 0; i < settings->sources.count; i++) {
        strings_add(&list->names, xstrdup(settings->sources.items[i]));
        strings_add(&list->places, xstrdup(""));
    }
    return 0;
}

void settings_free_sources(struct source_list *list)
{
    strings_free(&list->names);
    strings_free(&list->places);
    free(list->base);
}
