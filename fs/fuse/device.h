/* Our own reads and writes of /dev/fuse, for what libfuse's lack. A process serves one mount. */
#pragma once

#include "fuse/libfuse.h"

/* Call between mounting and serving. Does nothing before libfuse 3.14, which gives no way. */
void device_take_over(struct fuse_session *session);
