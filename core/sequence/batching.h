/*
 * Which positions of a sequence each file of tars/, jsonl/ and origin/ holds.
 *
 * A DataLoader hands files to its workers in turn, and then takes one batch from each worker in
 * turn. The files are laid out so that this gives back the order of the sequence. What a loader
 * has consumed is then always a prefix of the sequence, which is what a checkpoint can describe.
 */
#pragma once

#include "base/util.h"

enum { BATCHING_FILE_SAMPLES = 1000, BATCHING_MAX_WORKERS = 1024, BATCHING_MAX_SIZE = 65536 };

struct batching {
    uint32_t workers, batch_size;
};

/* One reader, for whom file F holds the 1,000 positions from 1,000 * F on. */
#define BATCHING_IN_ORDER ((struct batching){1, BATCHING_FILE_SAMPLES})

/* Reads "4-by-64". */
bool batching_parse(const char *text, struct batching *batching);

/* The samples in a full file: the fewest whole batches that make 1,000 or more. */
uint64_t batching_file_size(struct batching batching);

/* The position of a file's sample. It rises with `slot`, and for slot 0 with `file`. */
uint64_t batching_position(struct batching batching, uint64_t file, uint64_t slot);

/* For a sequence of that length. Only the last `workers` files can be less than full. */
uint64_t batching_file_count(struct batching batching, uint64_t length);
uint64_t batching_file_length(struct batching batching, uint64_t length, uint64_t file);
