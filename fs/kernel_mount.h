/* shardfs mount --kernel: writes an image of the tree, has the kernel mount it, and returns. */
#pragma once

#include "base/request.h"
#include "options.h"

int kernel_mount(const char *dataset, const char *point, const struct options *options,
                 struct request *request);
