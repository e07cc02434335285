#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

#include "base/file.h"
#include "erofs/directory.h"
#include "erofs/layout.h"

enum { NAMES = 3001, STRIDE = 1237 };

/* Names sort as their numbers do, and every seventh is as long as a name can be. */
static void make_name(uint32_t number, char name[256])
{
    snprintf(name, 256, "%05u%0*d", number, number % 7 ? 1 : 250, 0);
}

static void expect_sorted_blocks(const char *bytes, size_t size)
{
    uint32_t next = 0;
    for (const char *block = bytes; block < bytes + size; block += IMAGE_BLOCK_BYTES) {
        const struct name_record *records = (const struct name_record *)block;
        size_t count = records[0].name_at / sizeof *records;
        for (size_t i = 0; i < count; i++, next++) {
            char name[256];
            make_name(next, name);
            const char *found = block + records[i].name_at;
            size_t end = i + 1 < count ? records[i + 1].name_at : IMAGE_BLOCK_BYTES;
            assert_int_equal(strnlen(found, end - records[i].name_at), strlen(name));
            assert_memory_equal(found, name, strlen(name));
            assert_int_equal(records[i].inode, next);
        }
    }
    assert_int_equal(next, NAMES);
}

static void a_directory_is_sorted_in_any_amount_of_memory(void **state)
{
    (void)state;
    static const size_t memories[] = {1000, 50000, DIRECTORY_MEMORY_BYTES};
    for (size_t i = 0; i < COUNT_OF(memories); i++) {
        FILE *file = tmpfile();
        struct output_file out = {.descriptor = fileno(file),
                                  .path = P_tmpdir "/shardfs-image",
                                  .lock = PTHREAD_MUTEX_INITIALIZER};
        SCOPED(image_directory_free)
        struct image_directory directory = {.out = &out, .memory_bytes = memories[i]};
        struct error error;
        for (uint32_t k = 0; k < NAMES; k++) {
            char name[256];
            make_name(k * STRIDE % NAMES, name);
            assert_int_equal(
                image_directory_add(&directory, name, k * STRIDE % NAMES, TYPE_FILE, &error), 0);
            assert_true(directory.entries.size < memories[i] + 300);
        }
        struct range blocks;
        assert_int_equal(image_directory_write(&directory, &blocks, &error), 0);
        output_flush(&out);
        SCOPED_FREE char *bytes = xmalloc(blocks.end);
        assert_true(file_read_exactly(out.descriptor, bytes, blocks.end, 0));
        expect_sorted_blocks(bytes, blocks.end);
        buffer_free(&out.waiting);
        fclose(file);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_directory_is_sorted_in_any_amount_of_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
