/* The size of a mount's shards, for df. Any thread may call. */
#pragma once

#include "workspace.h"

/* It does nothing until it is asked, and belongs to the workspace's tree. */
struct usage *usage_create(struct workspace *workspace);

/*
 * Local shards are measured in the background from the first call, which waits a moment for that.
 * No server is asked, so its shards count once they have been opened.
 */
uint64_t usage_bytes(struct usage *usage);
