#include "index/digest.h"

#include <xxhash.h>

enum { READ_BYTES = 16 * SEEK_PIECE_BYTES };

/* It is built from the checksums of pieces, so that a seek table has one without storing it. */
static void add_checksum(struct digest *digest, uint64_t checksum, size_t size)
{
    digest->hash = XXH3_64bits_withSeed(&checksum, sizeof checksum, digest->hash);
    digest->bytes += size;
}

void digest_add(struct digest *digest, const void *bytes, size_t size)
{
    for (size_t at = 0; at < size; at += SEEK_PIECE_BYTES) {
        size_t piece = min_u64(SEEK_PIECE_BYTES, size - at);
        add_checksum(digest, XXH3_64bits((const char *)bytes + at, piece), piece);
    }
}

struct digest digest_of_index(const struct index *index)
{
    const struct section *stored = &index->sections[SECTION_DIGEST];
    const struct section *seeks = &index->sections[SECTION_SEEK_TABLE];
    uint64_t size = index->header->identity.size;
    struct digest digest = {0};
    struct seek_table table;
    if (seek_table_parse(&table, seeks->items, seeks->count)) {
        for (uint64_t i = 0; i < table.header->piece_count && digest.bytes < size; i++)
            add_checksum(&digest, table.checksums[i],
                         min_u64(SEEK_PIECE_BYTES, size - digest.bytes));
    } else if (stored->count) {
        digest = (struct digest){*(const uint64_t *)stored->items, size};
    }
    return digest;
}

int digest_of_file(struct store *file, uint64_t bytes, struct digest *digest,
                   struct request *request)
{
    SCOPED_FREE char *block = xmalloc(READ_BYTES);
    *digest = (struct digest){0};
    while (digest->bytes < bytes) {
        if (request_cancelled(request))
            return -EINTR;
        uint64_t at = digest->bytes;
        size_t size = min_u64(READ_BYTES, bytes - at);
        TRY(store_read_near(file, block, size, at, store_scan_range(at, size), request));
        digest_add(digest, block, size);
    }
    return 0;
}

int digest_matches(struct digest expected, struct store *file, bool *matches,
                   struct request *request)
{
    struct digest found;
    TRY(digest_of_file(file, expected.bytes, &found, request));
    *matches = found.hash == expected.hash;
    return 0;
}
