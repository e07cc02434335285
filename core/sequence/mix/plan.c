#include "sequence/mix/plan.h"

#include <string.h>

#include "dataset/subset/selection.h"

static const char *const STOP_NAMES[] = {
    [STOP_FIRST_EXHAUSTED] = "first_exhausted",
    [STOP_ALL_EXHAUSTED] = "all_exhausted",
    [STOP_WITHOUT_REPLACEMENT] = "all_exhausted_without_replacement",
    [STOP_NEVER] = "never",
};

void plan_init(struct mix_plan *plan)
{
    *plan = (struct mix_plan){.length = MIX_NO_LENGTH, .lanes = 1};
}

void plan_add_sources(struct mix_plan *plan, size_t count)
{
    plan->sources = xrealloc(plan->sources, count, sizeof *plan->sources);
    while (plan->source_count < count)
        plan->sources[plan->source_count++] = (struct plan_source){0};
}

void plan_free(struct mix_plan *plan)
{
    for (size_t i = 0; i < plan->source_count; i++) {
        free(plan->sources[i].cursor_type);
        free(plan->sources[i].dataset);
        free(plan->sources[i].shard_dir);
        free(plan->sources[i].counts);
        dataset_free(plan->sources[i].opened);
    }
    free(plan->sources);
    selection_free(plan->restored);
    strings_free(&plan->saved_options);
    free(plan->saved_digest);
    plan_init(plan);
}

double plan_total_weight(const struct mix_plan *plan)
{
    double total = 0;
    for (size_t i = 0; i < plan->source_count; i++)
        total += plan->sources[i].weight;
    return total;
}

const char *plan_stop_name(enum mix_stop stop)
{
    return STOP_NAMES[stop];
}

bool plan_stop_from_name(const char *name, enum mix_stop *stop)
{
    for (size_t i = 0; i < COUNT_OF(STOP_NAMES); i++) {
        if (strcmp(name, STOP_NAMES[i]) == 0) {
            *stop = (enum mix_stop)i;
            return true;
        }
    }
    return false;
}
