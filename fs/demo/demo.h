/* Made-up data to try shardfs on. */
#pragma once

#include "base/buffer.h"
#include "base/request.h"

/* Fails if the demo would overwrite files that are not an earlier demo's. `resume` may be NULL. */
int demo_check_directory(const char *directory, const char *resume, struct error *error);

/* Empties `content`. */
int demo_write_file(const char *directory, const char *name, struct buffer *content,
                    struct error *error);

/* Labelled pictures in two splits, with their manifest. */
int demo_write_dataset(const char *directory, struct request *request);

/*
 * resume.json, sources.txt and the sources that it lists; with `resume`, sources that fit that
 * file instead.
 */
int demo_write_mix(const char *directory, const char *resume, struct request *request);
