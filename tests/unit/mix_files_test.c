/* The generated parts of mixed/tars, at sizes that are too large for a test on a mount. */
#include <archive.h>
#include <archive_entry.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "base/json.h"
#include "tree/mixed/info.h"
#include "tree/mixed/tar_header.h"

static void check_header(const char *field, uint64_t size)
{
    char whole[4 * TAR_BLOCK] = {0}, bytewise[sizeof whole] = {0};
    uint64_t end =
        mixed_header_put(&(struct reading){whole, sizeof whole, 0, NULL}, 0, 12345, field, size);
    assert_int_equal(end, mixed_header_size(field));
    for (uint64_t at = 0; at < end; at++)
        mixed_header_put(&(struct reading){bytewise + at, 1, at, NULL}, 0, 12345, field, size);
    assert_memory_equal(whole, bytewise, sizeof whole);

    struct archive *tar = archive_read_new();
    struct archive_entry *member;
    char *name = xformat("0000012345.%s", field);
    archive_read_support_format_tar(tar);
    assert_int_equal(archive_read_open_memory(tar, whole, end), ARCHIVE_OK);
    assert_int_equal(archive_read_next_header(tar, &member), ARCHIVE_OK);
    assert_string_equal(archive_entry_pathname(member), name);
    assert_int_equal(archive_entry_size(member), size);
    assert_int_equal(archive_filter_bytes(tar, 0), end);
    archive_read_free(tar);
    free(name);
}

static void libarchive_reads_headers_of_any_name_and_size(void **state)
{
    (void)state;
    static const uint64_t sizes[] = {0, 513, (UINT64_C(1) << 33) - 1, UINT64_C(1) << 33,
                                     UINT64_C(1) << 40};
    char field[600] = {0};
    for (size_t length = 0; length < sizeof field; field[length++] = 'f')
        check_header(field, sizes[length % COUNT_OF(sizes)]);
}

static void check_info(uint64_t length)
{
    size_t size = mixed_info_size(BATCHING_IN_ORDER, length);
    char *text = xcalloc(size, 1);
    for (size_t at = 0; at < size; at += 37)
        mixed_info_put(&(struct reading){text + at, min_u64(37, size - at), at, NULL},
                       BATCHING_IN_ORDER, length);
    struct json_document document;
    struct error error;
    assert_int_equal(json_parse(&document, "_info.json", text, size, &error), 0);
    const cJSON *train = json_get(json_get(document.root, "splits"), "train"), *item;
    uint64_t total = 0, number;
    cJSON_ArrayForEach (item, json_get(train, "shard_lengths")) {
        assert_int_equal(json_to_u64(&document, item, &number, &error), 0);
        assert_int_equal(number, min_u64(length - total, 1000));
        total += number;
    }
    assert_int_equal(total, length);
    assert_int_equal(cJSON_GetArraySize(json_get(train, "filenames")), divide_up(length, 1000));
    assert_int_equal(json_to_u64(&document, json_get(train, "num_samples"), &number, &error), 0);
    assert_int_equal(number, length);
    json_free(&document);
    free(text);
}

static void the_manifest_is_whole_when_read_in_pieces(void **state)
{
    (void)state;
    static const uint64_t lengths[] = {0, 1, 999, 1000, 1001, 2000, 12345678};
    for (size_t i = 0; i < COUNT_OF(lengths); i++)
        check_info(lengths[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(libarchive_reads_headers_of_any_name_and_size),
        cmocka_unit_test(the_manifest_is_whole_when_read_in_pieces),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
