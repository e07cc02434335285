#include "sequence/batching.h"

#include <string.h>

#include "base/text.h"

bool batching_parse(const char *text, struct batching *batching)
{
    uint64_t workers, size;
    const char *rest = text_read_padded(text, 1, &workers);
    if (!rest || !text_starts_with(rest, "-by-"))
        return false;
    rest = text_read_padded(rest + strlen("-by-"), 1, &size);
    if (!rest || *rest || !workers || !size || workers > BATCHING_MAX_WORKERS ||
        size > BATCHING_MAX_SIZE)
        return false;
    *batching = (struct batching){(uint32_t)workers, (uint32_t)size};
    return true;
}

static uint64_t batches_in_file(struct batching batching)
{
    return divide_up(BATCHING_FILE_SAMPLES, batching.batch_size);
}

uint64_t batching_file_size(struct batching batching)
{
    return batches_in_file(batching) * batching.batch_size;
}

uint64_t batching_position(struct batching batching, uint64_t file, uint64_t slot)
{
    uint64_t turn =
        file / batching.workers * batches_in_file(batching) + slot / batching.batch_size;
    uint64_t batch = turn * batching.workers + file % batching.workers;
    return batch * batching.batch_size + slot % batching.batch_size;
}

uint64_t batching_file_count(struct batching batching, uint64_t length)
{
    uint64_t batches = divide_up(length, batching.batch_size);
    uint64_t in_round = batches_in_file(batching) * batching.workers;
    return batches / in_round * batching.workers + min_u64(batches % in_round, batching.workers);
}

uint64_t batching_file_length(struct batching batching, uint64_t length, uint64_t file)
{
    return SEARCH(slot, batching_file_size(batching),
                  batching_position(batching, file, slot) < length);
}
