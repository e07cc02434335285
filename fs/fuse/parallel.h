/* Lets the kernel look up several names in one directory at once. */
#pragma once

#include "fuse/libfuse.h"

/* Call between mounting and serving. Does nothing where libfuse gives no way. */
void parallel_lookups_enable(struct fuse_session *session);
