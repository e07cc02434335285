/* Any bytes, as a tar and as JSONL, give an index that is sound. */
#include "format/format.h"
#include "fuzz.h"

struct memory_store {
    struct store store;
    const uint8_t *bytes;
};

static int read_memory(struct store *store, void *bytes, size_t size, uint64_t offset,
                       struct request *request)
{
    (void)request;
    memcpy(bytes, CONTAINER_OF(store, struct memory_store, store)->bytes + offset, size);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static const struct store_ops ops = {.read = read_memory};
    struct memory_store memory = {{.ops = &ops, .name = "input", .size = size}, bytes};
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
