/* Goes through a tree, several directories at once, and writes their inodes and entries. */
#pragma once

#include "erofs/inodes.h"

int image_walk(struct inodes *inodes, struct request *request);
