/*
 * A directory could be read by its files' names before shardfs knew the layouts of `datasets`.
 * Commands that were written then must give what they gave, unless that was wrong.
 */
#pragma once

#include "dataset/dataset_draft.h"

/*
 * For a draft that has a layout and names no config. With a warning, it takes from the names a
 * split that was asked for and is not in the layout, and the order of any split that has the same
 * shards.
 */
int layout_undo_needless_changes(struct dataset_draft *draft, struct request *request);
