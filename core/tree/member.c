#include "tree/member.h"

int member_describe(const struct open_shard *open, uint32_t member, bool in_listing,
                    struct entry *entry, struct request *request)
{
    entry->mtime = shard_summary(open->shard)->mtime;
    /* Zero would stand for the time of the mount. */
    if (entry->mtime.tv_sec == 0 && entry->mtime.tv_nsec == 0)
        entry->mtime.tv_nsec = 1;
    entry->is_bare = in_listing && shard_has_costly_sizes(open->shard);
    if (entry->is_bare)
        return 0;
    struct shard_member resolved;
    TRY(shard_resolve(open, member, &resolved, request));
    entry->size = resolved.size;
    return 0;
}

static int open_member(struct node file, struct open_shard *open, uint32_t *member,
                       struct request *request)
{
    struct member_ref found;
    int result = file.view->ops->member(file, &found, request);
    if (result)
        return result;
    *member = found.member;
    return shard_open(found.shard, open, request);
}

int member_stat(struct node file, struct entry *entry, struct request *request)
{
    struct open_shard open;
    uint32_t member;
    int result = open_member(file, &open, &member, request);
    if (result)
        return result;
    result = member_describe(&open, member, false, entry, request);
    shard_close(&open);
    return result;
}

int member_read(struct node file, void *bytes, size_t size, uint64_t offset,
                struct request *request)
{
    SCOPED_SHARD open = {0};
    uint32_t number;
    struct shard_member member;
    TRY(open_member(file, &open, &number, request));
    TRY(shard_resolve(&open, number, &member, request));
    return shard_read(&member, bytes, size, offset, request);
}
