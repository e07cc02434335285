/* Made-up data to try shardfs on. */
#pragma once

#include "base/request.h"

/* Labelled pictures in two splits, with their manifest. */
int demo_write_dataset(const char *directory, struct request *request);

/*
 * resume.json, sources.txt and the sources that it lists; with `resume`, sources that fit that
 * file instead.
 */
int demo_write_mix(const char *directory, const char *resume, struct request *request)
    __attribute__((weak));
