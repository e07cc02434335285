/* What the three by- views share: a file that is a member of a shard. */
#pragma once

#include "tree/tree.h"

/* Sets the entry's size and mtime. In a listing, a size that is costly makes it bare instead. */
int member_describe(const struct open_shard *open, uint32_t member, bool in_listing,
                    struct entry *entry, struct request *request);

/* A `stat` and a `read` for the files of any view that has `member`. */
int member_stat(struct node file, struct entry *entry, struct request *request);
int member_read(struct node file, void *bytes, size_t size, uint64_t offset,
                struct request *request);
