/*
 * The kinds of damage that an index records. An index stores only a sentence, and saved indexes
 * outlive releases, so the words in damage.c that mark each kind are part of its format.
 */
#pragma once

#include "index/index.h"

enum damage_kind {
    DAMAGE_CORRUPT,
    DAMAGE_CUT,
    DAMAGE_UNCLOSED,   /* it ends between two members, with no end marker */
    DAMAGE_PAST_LIMIT, /* it may be sound, but it is more than we read */
};

/* The index must be of a damaged shard. */
enum damage_kind index_damage_kind(const struct index *index);
