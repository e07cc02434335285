#include "sequence/mix/selected.h"

#include <inttypes.h>
#include <string.h>

#include "dataset/subset/selection.h"

#define WOULD_SHIFT "so samples would be skipped or repeated"

static char *digest_as_text(const struct selection *selection)
{
    return xformat("%016" PRIx64, selection_digest(selection));
}

void selected_write(struct json_writer *json, const struct selection *selection)
{
    const struct strings *options = selection_options(selection);
    SCOPED_FREE char *digest = digest_as_text(selection);
    json_open_object(json, "selection");
    json_open_list(json, "options");
    for (size_t i = 0; i < options->count; i++)
        json_add_text(json, NULL, options->items[i]);
    json_close_list(json);
    json_add_text(json, "digest", digest);
    json_close_object(json);
}

int selected_read(const struct json_document *document, const cJSON *section, struct mix_plan *plan,
                  struct error *error)
{
    const cJSON *selection, *options, *digest;
    TRY(json_require(document, section, "selection", cJSON_Object, &selection, error));
    TRY(json_require(document, selection, "options", cJSON_Array, &options, error));
    TRY(json_require(document, selection, "digest", cJSON_String, &digest, error));
    for (const cJSON *option = options->child; option; option = option->next) {
        TRY(json_expect(document, option, cJSON_String, error));
        strings_add(&plan->saved_options, xstrdup(option->valuestring));
    }
    plan->saved_digest = xstrdup(digest->valuestring);
    return 0;
}

static int restore(struct mix_plan *plan, const char *resume, struct shard_pool *pool,
                   struct error *error)
{
    int result = selection_create(&plan->saved_options, &plan->restored, error);
    if (plan->restored && selection_label(plan->restored))
        result = shard_pool_prepare_labels(pool, selection_label(plan->restored), error);
    if (result)
        return FAIL(error, EINVAL,
                    "%s: its subset cannot be made again: %.600s; if a file has moved, give the "
                    "subset's options again",
                    resume, error->text);
    selection_note_labels(plan->restored, pool);
    plan->selection = plan->restored;
    return 0;
}

int selected_settle(struct mix_plan *plan, const struct mix_settings *settings, bool is_mounted,
                    struct shard_pool *pool, struct error *error)
{
    plan->selection = settings->selection;
    if (!settings->resume || (!plan->selection && !plan->saved_digest))
        return 0;
    if (!plan->selection && !is_mounted)
        TRY(restore(plan, settings->resume, pool, error));
    SCOPED_FREE char *saved = selection_describe(&plan->saved_options);
    if (!plan->selection)
        return FAIL(error, EINVAL,
                    "%s was saved from a subset, and none is given, " WOULD_SHIFT "; give %s",
                    settings->resume, saved);
    SCOPED_FREE char *given = selection_describe(selection_options(plan->selection));
    SCOPED_FREE char *digest = digest_as_text(plan->selection);
    if (!plan->saved_digest)
        return FAIL(error, EINVAL,
                    "%s was saved from all samples, " WOULD_SHIFT "; leave out %s, or start a new "
                    "run",
                    settings->resume, given);
    if (strcmp(digest, plan->saved_digest) == 0)
        return 0;
    if (strcmp(given, saved) == 0)
        return FAIL(error, EINVAL,
                    "%s: a file of its subset (%.500s) has changed since, " WOULD_SHIFT
                    "; restore it, or start a new run",
                    settings->resume, saved);
    return FAIL(error, EINVAL,
                "%s was saved from another subset, " WOULD_SHIFT "; give %s, or start a new run",
                settings->resume, saved);
}
