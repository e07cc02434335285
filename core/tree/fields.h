/* The fields that by-index and mixed/ show: --fields. An empty list stands for no choice. */
#pragma once

#include "shard/shard.h"

/* From "jpg,cls". Fails with -EUSAGE. */
int fields_parse(struct strings *fields, const char *text, struct error *error);

/* In any letter case. With no choice, all are shown. */
bool fields_show(const struct strings *fields, const char *field);

/* Whether there is a choice, and it has no field but json. */
bool fields_are_only_json(const struct strings *fields);

/* Fails with -EIO, for a sample that has none of them. */
int fields_fail_none(const struct open_shard *open, uint32_t sample, struct error *error);
