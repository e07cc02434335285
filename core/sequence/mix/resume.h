/* Reading resume files: cursors with an `rng_state`, our checkpoints, and Hugging Face states. */
#pragma once

#include "sequence/mix/plan.h"

/* A stream with no shuffle and one lane writes version 1, and any other version 2. A subset wraps
 * either in version 3. */
enum { CHECKPOINT_NEWEST_VERSION = 3 };

/* Each fills a plan fresh from plan_init(); call plan_free() whatever the result. `name` may end in
 * #K to pick one of several states. The state's text is appended to `copy`, unless that is NULL. */
int resume_load(const char *name, struct mix_plan *plan, struct buffer *copy, struct error *error);
int resume_read(const struct json_document *document, struct mix_plan *plan, struct error *error);
