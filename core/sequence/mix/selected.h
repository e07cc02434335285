/*
 * A checkpoint counts the samples that a selection keeps, so it fits no other. Version 3 holds the
 * selection, and a checkpoint of an earlier version that no earlier reader can take by mistake.
 */
#pragma once

#include "base/json_write.h"
#include "sequence/mix/mix.h"

/* Adds "selection" to the open object. */
void selected_write(struct json_writer *json, const struct selection *selection);
int selected_read(const struct json_document *document, const cJSON *section, struct mix_plan *plan,
                  struct error *error);

/*
 * Sets `plan->selection`: to the one in the settings, or, if there is none and no dataset is
 * mounted, to the resume file's. Fails if the resume file was saved under another.
 */
int selected_settle(struct mix_plan *plan, const struct mix_settings *settings, bool is_mounted,
                    struct shard_pool *pool, struct error *error);
