/* Any bytes, as a tar and as JSONL, give an index that is sound. */
#include "format/format.h"
#include "fuzz.h"
#include "memory_store.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct memory_store memory = memory_store_of(bytes, size);
    for (int as_rows = 0; as_rows <= 1; as_rows++) {
        struct request *request = fuzz_request();
        struct index_writer writer;
        struct buffer file = {0};
        struct index index;
        const struct format *format = as_rows ? &FORMAT_JSONL : &FORMAT_TAR;
        index_writer_init(&writer, format->index_kind);
        int result = format->scan(NULL, &memory.store, &writer, request);
        assert(result == 0);
        index_writer_finish(&writer, &(struct shard_identity){.size = size}, &file);
        result = index_parse(&index, file.data, file.size, &request->error);
        assert(result == 0);
        fuzz_walk_index(&index);
        index_writer_free(&writer);
        buffer_free(&file);
    }
    return 0;
}
