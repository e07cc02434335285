#include "index/damage.h"

#include <assert.h>
#include <string.h>

enum damage_kind index_damage_kind(const struct index *index)
{
    const char *damage = index_damage(index);
    assert(damage);
    if (strstr(damage, "cut at "))
        return DAMAGE_CUT;
    if (strstr(damage, "no end marker"))
        return DAMAGE_UNCLOSED;
    if (strstr(damage, "past the limit"))
        return DAMAGE_PAST_LIMIT;
    return DAMAGE_CORRUPT;
}
