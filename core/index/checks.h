/*
 * Two copies of a shard can agree in name, size and both ends, and differ in the middle. So before
 * a published index serves a member of another copy, a check shows that the member is still there:
 * a tar member's header, the line ends around a JSONL row, or the footer of a Parquet file.
 */
#pragma once

#include "index/index.h"
#include "store/store.h"

/* Check N is for member N; Parquet has only check 0. */
uint32_t index_check_count(const struct index *index);

/* Appends SECTION_CHECKS, from the store that was indexed. */
int index_checks_make(const struct index *index, struct store *store, struct buffer *section,
                      struct request *request);

/* `near` is as for store_read_near(). */
int index_check_verify(const struct index *index, uint32_t check, struct store *store,
                       struct range near, struct request *request);
int index_check_fail(const struct store *store, uint64_t offset, struct error *error);
