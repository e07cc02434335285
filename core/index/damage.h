/* Questions about the damage that an index records. */
#pragma once

#include "index/index.h"

/* The index must be of a damaged shard. The answer is never DAMAGE_UNSTATED. */
enum damage_kind index_damage_kind(const struct index *index);

/* What to do about a shard that is damaged or lacks samples. The text is a constant. */
const char *index_damage_advice(const struct index *index);
