/* A local file as a store. It holds one descriptor. */
#pragma once

#include "store/store.h"

int file_store_open(const char *path, struct store **store, struct error *error);
