/* The names of classes that tables bring with them, from Hugging Face's ClassLabel. */
#pragma once

#include "dataset/split.h"

/*
 * Fills the empty `names` for the numbers that `label_source` gives, if the split agrees on any.
 * They come from its first whole shard's schema, or else from a dataset_info.json in that shard's
 * directory or the one above.
 */
int split_table_names(const struct split *split, const char *label_source, struct strings *names,
                      struct request *request);
