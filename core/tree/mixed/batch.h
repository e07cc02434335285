/* The samples that one file of origin/, tars/ or jsonl/ holds. Any thread may call. */
#pragma once

#include "sequence/batching.h"
#include "sequence/sequence.h"

/* A sequence, cut into files in one way. */
struct batches {
    struct sequence *sequence;
    struct batching batching;
    struct cache *layouts; /* from pack_add_layout_cache(); a sequence and its ranks share one */
};

/* One sample of a batch, with its shard open. */
struct batch_sample {
    uint64_t position;
    struct sample_ref found;
    struct open_shard open;
};

/* -ENOENT if the sequence ends before that batch. */
int batch_exists(const struct batches *batches, uint64_t number, struct request *request);

/* Visits the samples of a batch in order. Fails if any of them is lost, or may be. */
typedef int batch_visit_fn(void *context, const struct batch_sample *sample,
                           struct request *request);
int batch_visit(const struct batches *batches, uint64_t number, bool wants_cells,
                batch_visit_fn *visit, void *context, struct request *request);
