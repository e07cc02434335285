#include "format/tar/reader.h"

#include <archive.h>
#include <archive_entry.h>
#include <inttypes.h>
#include <string.h>

#include "base/limits.h"
#include "base/text.h"

/* The smallest window holds the headers between two images; it doubles while nothing is skipped. */
enum {
    BLOCK = 512,
    SMALLEST_WINDOW = 8 << 10,
    LARGEST_WINDOW = 256 << 10,
    LABEL_FILE_BYTES = 1024
};
enum { SIZE_AT = 124, SIZE_BYTES = 12, CHECKSUM_AT = 148, CHECKSUM_BYTES = 8, TYPE_AT = 156 };

struct reader {
    struct store *store;
    struct tar_listing *listing;
    struct index_writer *writer;
    struct request *request;
    int failure; /* of the store; it ends all reading */

    char *window;
    uint64_t window_start;
    size_t window_size;
    uint64_t position; /* where libarchive reads next */
    uint64_t next;     /* the next header */
    bool salvaging, drops_next_member;
};

enum step { STEP_MEMBER, STEP_ZEROS, STEP_CORRUPT, STEP_STOP };

static uint64_t padded(uint64_t size)
{
    return divide_up(size, BLOCK) * BLOCK;
}

static bool window_holds(const struct reader *reader, uint64_t offset, size_t size)
{
    return offset >= reader->window_start &&
           range_fits(offset - reader->window_start, size, reader->window_size);
}

static bool read_store(struct reader *reader, void *bytes, size_t size, uint64_t offset)
{
    if (!reader->failure)
        reader->failure = store_read(reader->store, bytes, size, offset, reader->request);
    return !reader->failure;
}

/* Spoils what libarchive was last given, so only its callback and code between archives call it. */
static bool move_window(struct reader *reader, uint64_t offset)
{
    bool continues = offset <= reader->window_start + reader->window_size + SMALLEST_WINDOW;
    size_t size = continues ? min_u64(reader->window_size * 2, LARGEST_WINDOW) : 0;
    reader->window_start = offset;
    reader->window_size = min_u64(max_u64(size, SMALLEST_WINDOW), reader->store->size - offset);
    return read_store(reader, reader->window, reader->window_size, offset);
}

/* False if the bytes are not there. */
static bool peek(struct reader *reader, void *bytes, size_t size, uint64_t offset)
{
    if (reader->failure || !range_fits(offset, size, reader->store->size))
        return false;
    if (!window_holds(reader, offset, size))
        return read_store(reader, bytes, size, offset);
    memcpy(bytes, reader->window + (offset - reader->window_start), size);
    return true;
}

/* Like peek(), for a scan forward between archives. The last block may be short. */
static const char *scan_block(struct reader *reader, uint64_t offset, size_t *size)
{
    if (reader->failure || offset >= reader->store->size)
        return NULL;
    *size = min_u64(BLOCK, reader->store->size - offset);
    if (!window_holds(reader, offset, *size) && !move_window(reader, offset))
        return NULL;
    return reader->window + (offset - reader->window_start);
}

static la_ssize_t on_read(struct archive *archive, void *context, const void **bytes)
{
    (void)archive;
    struct reader *reader = context;
    if (reader->position >= reader->store->size)
        return 0;
    if (!window_holds(reader, reader->position, 1) && !move_window(reader, reader->position))
        return ARCHIVE_FATAL;
    size_t skipped = reader->position - reader->window_start;
    *bytes = reader->window + skipped;
    reader->position += reader->window_size - skipped;
    return (la_ssize_t)(reader->window_size - skipped);
}

static la_int64_t on_skip(struct archive *archive, void *context, la_int64_t wanted)
{
    (void)archive;
    struct reader *reader = context;
    uint64_t skipped = min_u64((uint64_t)wanted, reader->store->size - reader->position);
    reader->position += skipped;
    return (la_int64_t)skipped;
}

static bool is_zeros(const char *bytes, size_t size)
{
    return !bytes[0] && memcmp(bytes, bytes + 1, size - 1) == 0;
}

static uint64_t octal_at(const char *header, size_t at, size_t length)
{
    char digits[SIZE_BYTES + 1] = {0};
    memcpy(digits, header + at, length);
    return strtoull(digits, NULL, 8);
}

static bool is_header(const char *block)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < BLOCK; i++)
        sum += i - CHECKSUM_AT < CHECKSUM_BYTES ? ' ' : (unsigned char)block[i];
    return sum == octal_at(block, CHECKSUM_AT, CHECKSUM_BYTES);
}

static bool is_extension(const char *header)
{
    return header[TYPE_AT] && strchr("xgLK", header[TYPE_AT]);
}

static uint32_t add_name(struct tar_listing *listing, const char *name)
{
    uint32_t offset = (uint32_t)listing->names.size;
    buffer_append(&listing->names, name ? name : "", name ? strlen(name) + 1 : 1);
    return offset;
}

/* Points `member` at its extents, and returns how many bytes they take in the shard. */
static uint64_t add_extents(struct reader *reader, struct archive_entry *entry,
                            struct tar_member *member)
{
    struct buffer *section = &reader->writer->sections[SECTION_EXTENTS];
    size_t counter_at = section->size;
    struct index_extent counter = {0};
    uint64_t stored = 0, end = 0;
    buffer_append(section, &counter, sizeof counter);
    for (la_int64_t at, length; archive_entry_sparse_next(entry, &at, &length) == ARCHIVE_OK;) {
        struct index_extent extent = {(uint64_t)at, member->offset + stored, (uint64_t)length};
        if (extent.member_offset < end || !range_fits(extent.member_offset, length, member->size))
            return UINT64_MAX / 2;
        if (!length)
            continue;
        buffer_append(section, &extent, sizeof extent);
        counter.length++;
        stored += extent.length;
        end = extent.member_offset + extent.length;
    }
    memcpy(section->data + counter_at, &counter, sizeof counter);
    member->offset = counter_at / sizeof counter;
    member->is_sparse = true;
    return stored;
}

static enum tar_type type_of(struct archive_entry *entry)
{
    if (archive_entry_hardlink(entry) && archive_entry_size(entry) == 0)
        return TAR_HARD_LINK;
    switch (archive_entry_filetype(entry)) {
    case AE_IFREG:
        return TAR_FILE;
    case AE_IFDIR:
        return TAR_DIRECTORY;
    case AE_IFLNK:
        return TAR_SYMLINK;
    default:
        return TAR_OTHER;
    }
}

static bool within_limits(struct reader *reader, const struct tar_member *member)
{
    const char *limit = NULL;
    if (reader->listing->count >= LIMIT_MEMBERS)
        limit = "4,000,000 members in a shard";
    else if (reader->listing->names.size + reader->writer->sections[SECTION_STRINGS].size +
                 reader->writer->sections[SECTION_EXTENTS].size >
             LIMIT_NAME_POOL_BYTES)
        limit = "256 MiB of names in a shard";
    else if (member->size >= LIMIT_MEMBER_BYTES)
        limit = "1 TiB in a member";
    if (!limit)
        return true;
    index_writer_damage(reader->writer, "byte %" PRIu64 ": past the limit of %s; split the shard",
                        reader->next, limit);
    reader->listing->count = 0; /* refused whole: naming that many would take long */
    return false;
}

static void keep_member(struct reader *reader, struct archive_entry *entry,
                        struct tar_member member)
{
    struct tar_listing *listing = reader->listing;
    member.path = add_name(listing, archive_entry_pathname(entry));
    if (member.type == TAR_HARD_LINK || member.type == TAR_SYMLINK)
        member.target =
            add_name(listing, member.type == TAR_SYMLINK ? archive_entry_symlink(entry)
                                                         : archive_entry_hardlink(entry));
    listing->members =
        grow_array(listing->members, listing->count, &listing->capacity, sizeof member);
    listing->members[listing->count++] = member;
}

static enum step read_member(struct reader *reader, struct archive *archive, uint64_t base,
                             struct archive_entry *entry)
{
    uint64_t data = base + (uint64_t)archive_filter_bytes(archive, 0), size = reader->store->size;
    const char *path = archive_entry_pathname(entry) ? archive_entry_pathname(entry) : "";
    struct tar_member member = {.offset = data,
                                .size = (uint64_t)archive_entry_size(entry),
                                .type = type_of(entry),
                                .is_salvaged = reader->salvaging};
    if (!within_limits(reader, &member))
        return STEP_STOP;
    uint64_t stored = member.type == TAR_FILE ? member.size : 0;
    if (member.type == TAR_FILE && archive_entry_sparse_reset(entry))
        stored = add_extents(reader, entry, &member);
    if (stored > member.size)
        return STEP_CORRUPT;
    if (!range_fits(data, stored, size)) {
        index_writer_damage(reader->writer,
                            "cut at byte %" PRIu64 ", inside %.200s, which lacks %" PRIu64 " bytes",
                            size, path, data + stored - size);
        return STEP_STOP;
    }

    char label[LABEL_FILE_BYTES];
    if (member.type == TAR_FILE && !member.is_sparse && member.size <= sizeof label &&
        text_ends_with_nocase(path, ".cls") && peek(reader, label, member.size, data))
        member.label = index_writer_label(reader->writer, label, member.size);

    uint64_t next = size; /* if the cut is in the padding, the member is still whole */
    if (archive_read_data_skip(archive) == ARCHIVE_OK) {
        next = base + (uint64_t)archive_filter_bytes(archive, 0);
        if (member.type == TAR_FILE && next != data + padded(stored))
            return STEP_CORRUPT;
    } else if (range_fits(data, padded(stored), size) && member.type == TAR_FILE) {
        return STEP_CORRUPT;
    }
    if (!reader->drops_next_member)
        keep_member(reader, entry, member);
    reader->drops_next_member = false;
    reader->next = next;
    return STEP_MEMBER;
}

/* A warning is as a rule about a name that is not ASCII, whose bytes are intact. */
static bool header_is_sound(struct archive *archive, int status)
{
    const char *message = archive_error_string(archive);
    return status == ARCHIVE_OK ||
           (status == ARCHIVE_WARN && !(message && strstr(message, "pax extended attribute")));
}

/* Reads members from `reader->next` for as long as they come. */
static enum step read_archive(struct reader *reader)
{
    uint64_t base = reader->position = reader->next;
    struct archive *archive = archive_read_new();
    archive_read_support_format_tar(archive);
    int opened = archive_read_open2(archive, reader, NULL, on_read, on_skip, NULL);
    enum step step = opened == ARCHIVE_OK ? STEP_MEMBER : STEP_CORRUPT;
    while (step == STEP_MEMBER) {
        struct archive_entry *entry;
        if (reader->next >= reader->store->size)
            step = STEP_ZEROS;
        else if (header_is_sound(archive, archive_read_next_header(archive, &entry)))
            step = read_member(reader, archive, base, entry);
        else
            step = STEP_CORRUPT;
    }
    archive_read_free(archive);

    char block[BLOCK];
    size_t size = min_u64(BLOCK, reader->store->size - reader->next);
    bool zeros = !size || (peek(reader, block, size, reader->next) && is_zeros(block, size));
    return step == STEP_CORRUPT && zeros ? STEP_ZEROS : step;
}

/* Returns whether another tar follows. */
static bool pass_end_marker(struct reader *reader)
{
    uint64_t marker = reader->next, at = marker;
    const char *block;
    size_t size = 0;
    while ((block = scan_block(reader, at, &size)) && is_zeros(block, size))
        at += size;
    bool more = block && size == BLOCK && is_header(block);
    reader->next = at;

    struct index_writer *writer = reader->writer;
    if (at - marker >= 2 * BLOCK) {
        if (block && !more && !writer->header.damage) {
            writer->header.flags |= INDEX_LAST_SAMPLE_WHOLE;
            index_writer_damage(writer,
                                "byte %" PRIu64 ": after the end marker come bytes that are "
                                "neither zeros nor another tar",
                                at);
        }
    } else if (block) {
        index_writer_damage(writer, "byte %" PRIu64 ": corrupt header: it is all zeros", marker);
        return false;
    } else if (!reader->store->size) {
        index_writer_damage(writer, "cut at byte 0: the file is empty");
    } else {
        index_writer_damage(writer,
                            "byte %" PRIu64 ": no end marker: the shard is cut between two "
                            "members, or its writer never closed it",
                            marker);
    }
    return more;
}

static bool looks_like_pax_records(const char *block)
{
    size_t digits = 0;
    while (digits < 8 && block[digits] >= '0' && block[digits] <= '9')
        digits++;
    return digits && block[digits] == ' ' && memchr(block, '=', 64);
}

/* Says what is wrong at `reader->next`. Returns whether it found a sound header further on. */
static bool pass_corrupt_header(struct reader *reader)
{
    char bad[BLOCK];
    uint64_t at = reader->next;
    bool whole;
    while ((whole = peek(reader, bad, BLOCK, at)) && is_header(bad) && is_extension(bad))
        at += BLOCK + padded(octal_at(bad, SIZE_AT, SIZE_BYTES) % LIMIT_MEMBER_BYTES);
    if (!whole) {
        index_writer_damage(reader->writer, "cut at byte %" PRIu64 ", inside a header%s",
                            reader->store->size, at ? "" : "; or it is not a tar");
        return false;
    }
    index_writer_damage(reader->writer, "byte %" PRIu64 ": corrupt header%s", at,
                        at ? "" : "; or it is not a tar");

    /* The member after a lost extension would have the wrong name or size. */
    reader->drops_next_member = is_extension(bad);
    reader->salvaging = true;
    const char *block;
    size_t size;
    for (reader->next = at + BLOCK;
         (block = scan_block(reader, reader->next, &size)) && size == BLOCK;
         reader->next += BLOCK) {
        bool is_first = reader->next == at + BLOCK;
        /* A header where content should start is a tar in the tar, whose members are not ours. */
        if (is_header(block))
            return !is_first || octal_at(bad, SIZE_AT, SIZE_BYTES) == 0;
        reader->drops_next_member |= is_first && looks_like_pax_records(block);
    }
    return false;
}

int tar_read(struct store *store, struct tar_listing *listing, struct index_writer *writer,
             struct request *request)
{
    struct reader reader = {.store = store,
                            .listing = listing,
                            .writer = writer,
                            .request = request,
                            .window = xmalloc(LARGEST_WINDOW)};
    for (bool more = true; more && !reader.failure;) {
        enum step step = read_archive(&reader);
        if (step == STEP_ZEROS)
            more = pass_end_marker(&reader);
        else
            more = step == STEP_CORRUPT && pass_corrupt_header(&reader);
    }
    free(reader.window);
    return reader.failure;
}

void tar_listing_free(struct tar_listing *listing)
{
    free(listing->members);
    buffer_free(&listing->names);
}
