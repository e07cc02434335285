/* Our own reads and writes of /dev/fuse, for what libfuse's lack. A process serves one mount. */
#pragma once

#include "fuse/libfuse.h"

/* Call between mounting and serving. It may serve INIT. */
void device_take_over(struct fuse_session *session);
