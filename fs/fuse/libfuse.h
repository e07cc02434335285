/* libfuse's low-level API, in the newest form that the installed version offers. */
#pragma once

#define FUSE_USE_VERSION 312
#include <fuse_lowlevel.h>
