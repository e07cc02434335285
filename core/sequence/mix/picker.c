#include "sequence/mix/picker.h"

#include <math.h>

_Static_assert(MIX_MAX_SOURCES <= UINT16_MAX, "the guide holds source numbers");

void picker_init(struct picker *picker, const struct mix_plan *plan)
{
    double total = plan_total_weight(plan), sum = 0;
    picker->bounds = xcalloc(plan->source_count + 1, sizeof *picker->bounds);
    for (size_t i = 0; i < plan->source_count; i++) {
        sum += plan->sources[i].weight;
        picker->bounds[i + 1] = (uint64_t)ceil(ldexp(sum / total, PICKER_FRACTION_BITS));
    }
    uint16_t source = 0;
    for (uint64_t top = 0; top < COUNT_OF(picker->guide); top++) {
        while (top << (PICKER_FRACTION_BITS - PICKER_GUIDE_BITS) >= picker->bounds[source + 1])
            source++;
        picker->guide[top] = source;
    }
}

void picker_free(struct picker *picker)
{
    free(picker->bounds);
}
