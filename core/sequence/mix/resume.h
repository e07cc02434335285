/* Reading resume files: cursors with an `rng_state`, our checkpoints, and Hugging Face states. */
#pragma once

#include "sequence/mix/plan.h"

/* The newest "shardfs" section that we read, and the one that we write. */
enum { CHECKPOINT_VERSION = 1 };

/* Each fills a plan fresh from plan_init(); call plan_free() whatever the result. */
int resume_load(const char *path, struct mix_plan *plan, struct error *error);
int resume_read(const struct json_document *document, struct mix_plan *plan, struct error *error);
