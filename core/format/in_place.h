/* The reading part of a format whose index says where each member's bytes lie in the shard. */
#pragma once

#include "format/format.h"

int in_place_resolve(struct format_reader *reader, uint32_t member, struct range *span,
                     struct request *request);
int in_place_read(struct format_reader *reader, uint32_t member, void *bytes, size_t size,
                  uint64_t offset, struct request *request);
