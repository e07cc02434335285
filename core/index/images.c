/* Which member is a sample's image, and whether keys were cut in the wrong place. */
#include <string.h>

#include "base/name_map.h"
#include "index/index.h"

/* A sample's image is its first member of the highest rank. */
enum image_rank { NO_IMAGE, ENDS_AS_IMAGE, IS_IMAGE };

bool index_is_image_ending(const char *ending)
{
    size_t length = strnlen(ending, 5);
    if (length != 3 && length != 4)
        return false;
    char lower[4] = {0};
    for (size_t i = 0; i < length; i++)
        lower[i] = (char)(ending[i] | 0x20);
    return memcmp(lower, "jpg", 4) == 0 || memcmp(lower, "jpeg", 4) == 0 ||
           memcmp(lower, "png", 4) == 0 || memcmp(lower, "webp", 4) == 0;
}

static const char *const RARER_ENDINGS[] = {"bmp", "tiff", "tif", "gif"};

/* A table's column of images may hold any format, and a loader wants them all. */
static bool is_image_of_row(const struct index *index, const char *field)
{
    if (index->header->kind != INDEX_KIND_ROWS)
        return false;
    for (size_t i = 0; i < COUNT_OF(RARER_ENDINGS); i++)
        if (strcmp(field, RARER_ENDINGS[i]) == 0)
            return true;
    return strcmp(field, "avif") == 0;
}

static enum image_rank rank_of(const struct index *index, uint32_t member)
{
    const char *field = index_member_field(index, member), *chosen = index->image_field;
    if (!field)
        return NO_IMAGE;
    if (chosen ? strcasecmp(field, chosen) == 0
               : index_is_image_ending(field) || is_image_of_row(index, field))
        return IS_IMAGE;
    const char *dot = strrchr(field, '.');
    if (!dot || !index_is_image_ending(dot + 1))
        return NO_IMAGE;
    if (!chosen) /* where a row's first image is null, its mask must not stand in */
        return index->header->kind == INDEX_KIND_ROWS ? NO_IMAGE : ENDS_AS_IMAGE;
    size_t length = (size_t)(dot - field);
    return strlen(chosen) == length && strncasecmp(field, chosen, length) == 0 ? ENDS_AS_IMAGE
                                                                               : NO_IMAGE;
}

uint32_t index_sample_image(const struct index *index, uint32_t sample)
{
    struct member_range members = index_sample_members(index, sample);
    uint32_t found = NO_MEMBER;
    for (uint32_t member = members.first; member < members.first + members.count; member++) {
        enum image_rank rank = rank_of(index, member);
        if (rank == IS_IMAGE)
            return member;
        if (rank == ENDS_AS_IMAGE && found == NO_MEMBER)
            found = member;
    }
    return found;
}

bool index_member_is_image(const struct index *index, uint32_t member)
{
    enum image_rank rank = rank_of(index, member);
    if (rank == NO_IMAGE)
        return false;
    /* Backwards first, so that a sample of 100,000 images is not walked for each of them. */
    uint32_t sample = index_member_sample(index, member);
    for (uint32_t other = member, first = index_sample_members(index, sample).first; other > first;)
        if (rank_of(index, --other) >= rank)
            return false;
    return rank == IS_IMAGE || index_sample_image(index, sample) == member;
}

static bool may_stand_in(const struct index *index, uint32_t member)
{
    const char *field = index_member_field(index, member);
    for (size_t i = 0; field && !index->image_field && i < COUNT_OF(RARER_ENDINGS); i++)
        if (strcasecmp(field, RARER_ENDINGS[i]) == 0)
            return true;
    return false;
}

uint32_t index_sample_any_image(const struct index *index, uint32_t sample)
{
    struct member_range members = index_sample_members(index, sample);
    uint32_t found = index_sample_image(index, sample);
    for (uint32_t nth = 0; found == NO_MEMBER && nth < members.count; nth++)
        if (may_stand_in(index, members.first + nth))
            found = members.first + nth;
    return found;
}

bool index_member_is_any_image(const struct index *index, uint32_t member)
{
    if (may_stand_in(index, member))
        return index_sample_any_image(index, index_member_sample(index, member)) == member;
    return index_member_is_image(index, member);
}

static bool is_numbered_field(const char *field)
{
    const char *dot = strrchr(field, '.');
    return dot && field + strcspn(field, "0123456789") < dot;
}

/* True fields recur from sample to sample, and the rests of names such as cat.0.jpg do not. */
uint32_t index_find_miscut_member(const struct index *index)
{
    enum { MEMBERS_TRIED = 1000 };
    if (index->header->kind == INDEX_KIND_ROWS || index->header->flags & INDEX_KEYS_AT_LAST_DOT)
        return NO_MEMBER;
    SCOPED(name_map_free) struct name_map fields = {0};
    uint32_t suspects = 0, found = NO_MEMBER;
    for (uint32_t sample = 0; sample < index->sample_count; sample++) {
        struct member_range members = index_sample_members(index, sample);
        uint32_t end = members.first + (uint32_t)min_u64(members.count, MEMBERS_TRIED);
        uint32_t member = members.first;
        if (member >= MEMBERS_TRIED)
            break;
        while (member < end && is_numbered_field(index_member_field(index, member)))
            member++;
        if (member < end)
            continue;
        if (suspects++ == 0)
            found = members.first;
        for (member = members.first; member < end; member++) {
            const char *field = index_member_field(index, member);
            bool added;
            name_map_add(&fields, 0, field, (size_t)(strrchr(field, '.') - field), &added);
        }
    }
    return fields.count >= max_u64(suspects, 2) ? found : NO_MEMBER;
}
