/* Compressed stores against their plain twins, on files from the real compressors. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>
#include <zlib.h>

#include <cmocka.h>

#include "base/file.h"
#include "store/codec/compressed_store.h"

enum { PLAIN_BYTES = (5 << 20) + 1234, MEBIBYTE = 1 << 20, LONGEST_READ = 200000 };

static char directory[] = "/tmp/shardfs-compressed-XXXXXX";
static char *plain;

static const char *const SEEKABLE[] = {
    "gzip -1 <plain",
    "split -b 700000 --filter='gzip -1' plain",
    "split -b 300000 --filter='zstd -q' plain",
};
static const char *const UNSEEKABLE[] = {"zstd -q <plain", "xz -0 <plain", "bzip2 -1 <plain"};

/* A program's view of the file "compressed". Nothing is cached from the scan. */
struct subject {
    struct runtime *runtime;
    struct stores *stores;
    struct store *file, *content;
    struct compressed_survey survey;
    struct request request;
};

static uint64_t next_random(uint64_t *state)
{
    *state = *state * 6364136223846793005 + 1442695040888963407;
    return *state >> 33;
}

static void shell(const char *command)
{
    assert_int_equal(system(command), 0);
}

static void compress_with(const char *command)
{
    char *line = xformat("(%s) >compressed", command);
    shell(line);
    free(line);
}

static int scan(struct subject *subject)
{
    *subject = (struct subject){.runtime = runtime_create("cache", 0)};
    request_init(&subject->request, true);
    struct stores *scanner = stores_create(subject->runtime);
    subject->stores = stores_create(subject->runtime);
    assert_int_equal(store_open(subject->stores, "compressed", &subject->file, &subject->request),
                     0);
    int result = compressed_scan(scanner, subject->file, &subject->survey, &subject->request);
    stores_destroy(scanner);
    return result;
}

static void open_subject(struct subject *subject)
{
    assert_int_equal(scan(subject), 0);
    assert_int_equal(compressed_store_open(subject->stores, subject->file,
                                           subject->survey.table.data, subject->survey.table.size,
                                           &subject->content, &subject->request.error),
                     0);
}

static void close_subject(struct subject *subject)
{
    store_close(subject->content);
    store_close(subject->file);
    buffer_free(&subject->survey.table);
    stores_destroy(subject->stores);
    runtime_destroy(subject->runtime);
}

static int compare(struct store *content, size_t size, uint64_t offset, struct request *request)
{
    char *bytes = xmalloc(size);
    int result = store_read(content, bytes, size, offset, request);
    if (result == 0 && memcmp(bytes, plain + offset, size) != 0)
        result = -EILSEQ;
    free(bytes);
    return result;
}

static uint64_t decompressed(const struct subject *subject)
{
    return stores_counters(subject->stores).bytes_decompressed;
}

static int read_somewhere(void *content, size_t item, struct request *request)
{
    uint64_t state = item, offset = next_random(&state) % PLAIN_BYTES;
    size_t size = min_u64(next_random(&state) % LONGEST_READ, PLAIN_BYTES - offset);
    return compare(content, size, offset, request);
}

static void for_each_compressor(void (*check)(struct subject *), bool only_seekable)
{
    for (size_t i = 0; i < COUNT_OF(SEEKABLE) + (only_seekable ? 0 : COUNT_OF(UNSEEKABLE)); i++) {
        struct subject subject;
        compress_with(i < COUNT_OF(SEEKABLE) ? SEEKABLE[i] : UNSEEKABLE[i - COUNT_OF(SEEKABLE)]);
        open_subject(&subject);
        assert_string_equal(subject.survey.damage, "");
        assert_int_equal(subject.content->size, PLAIN_BYTES);
        check(&subject);
        close_subject(&subject);
    }
}

static void check_random(struct subject *subject)
{
    assert_int_equal(threads_for_each(200, 6, read_somewhere, subject->content, &subject->request),
                     0);
}

static void random_reads_from_many_threads_are_right(void **state)
{
    (void)state;
    for_each_compressor(check_random, false);
}

static void check_in_order(struct subject *subject)
{
    for (uint64_t offset = 0; offset < PLAIN_BYTES; offset += 50001)
        assert_int_equal(compare(subject->content, min_u64(50001, PLAIN_BYTES - offset), offset,
                                 &subject->request),
                         0);
    assert_int_equal(decompressed(subject), PLAIN_BYTES);
}

static void a_reader_in_order_decompresses_each_byte_once(void **state)
{
    (void)state;
    for_each_compressor(check_in_order, false);
}

static void check_seek(struct subject *subject)
{
    struct request hurried;
    request_init(&hurried, false);
    assert_int_equal(compare(subject->content, 100, PLAIN_BYTES - 100, &hurried), -EWOULDBLOCK);
    assert_int_equal(compare(subject->content, 100, PLAIN_BYTES - 100, &subject->request), 0);
    assert_in_range(decompressed(subject), 100, MEBIBYTE * 3 / 2);
    assert_int_equal(compare(subject->content, 100, PLAIN_BYTES - 100, &hurried), 0);
}

static void a_read_at_the_end_does_not_start_from_the_top(void **state)
{
    (void)state;
    for_each_compressor(check_seek, true);
}

static void expect_damage(const char *command, const char *words, uint64_t least, uint64_t most)
{
    struct subject subject;
    compress_with(command);
    open_subject(&subject);
    if (!strstr(subject.survey.damage, words) || !*words != !*subject.survey.damage)
        fail_msg("%s: \"%s\" is not \"%s\"", command, subject.survey.damage, words);
    assert_in_range(subject.content->size, least, most);
    assert_int_equal(compare(subject.content, subject.content->size, 0, &subject.request), 0);
    close_subject(&subject);
}

static void what_comes_before_a_cut_is_served(void **state)
{
    (void)state;
    const char *const commands[] = {SEEKABLE[0],   SEEKABLE[1],   SEEKABLE[2],
                                    UNSEEKABLE[0], UNSEEKABLE[1], UNSEEKABLE[2]};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        char *half = xformat("%s >whole; head -c $(($(wc -c <whole) / 2)) whole", commands[i]);
        expect_damage(half, "cut at byte", 2 * MEBIBYTE, 3 * MEBIBYTE);
        expect_damage("head -c -1 whole", "cut at byte", 4 * MEBIBYTE, PLAIN_BYTES);
        expect_damage("head -c 10 whole", "cut at byte 10", 0, 0);
        /* liblzma takes whatever follows for another stream. */
        const char *junk = strstr(commands[i], "xz") ? "cut at byte" : "come bytes that are not";
        expect_damage("cat whole; echo junk", junk, PLAIN_BYTES - 65536, PLAIN_BYTES);
        expect_damage("cat whole; head -c 4096 /dev/zero", "", PLAIN_BYTES, PLAIN_BYTES);
        free(half);
    }
}

/* Such zeros decode without an error, to bytes that were never there. */
static void the_zeros_of_an_unfinished_download_are_not_served(void **state)
{
    (void)state;
    const char *const commands[] = {SEEKABLE[0], UNSEEKABLE[0], "zstd -q --fast=20 <plain"};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        compress_with(commands[i]);
        shell("mv compressed whole");
        for (unsigned cut = 900000; cut < 1400000; cut += 100000) {
            SCOPED_FREE char *line = xformat("head -c %u whole; head -c 200000 /dev/zero", cut);
            struct subject subject;
            compress_with(line);
            open_subject(&subject);
            assert_string_not_equal(subject.survey.damage, "");
            if (!strstr(subject.survey.damage, "corrupt"))
                assert_in_range(subject.content->size, cut / 2, PLAIN_BYTES);
            assert_int_equal(compare(subject.content, subject.content->size, 0, &subject.request),
                             0);
            close_subject(&subject);
        }
    }
}

static void a_cut_gzip_that_ends_like_a_trailer_is_still_served(void **state)
{
    (void)state;
    /* One stored block follows the data, and is cut after four bytes that read as 5 MiB. */
    SCOPED_FREE uint8_t *bytes = xmalloc(2 * PLAIN_BYTES);
    z_stream stream = {.next_in = (uint8_t *)plain,
                       .avail_in = PLAIN_BYTES,
                       .next_out = bytes,
                       .avail_out = 2 * PLAIN_BYTES};
    assert_int_equal(deflateInit2(&stream, 1, Z_DEFLATED, MAX_WBITS + 16, 8, 0), Z_OK);
    assert_int_equal(deflate(&stream, Z_SYNC_FLUSH), Z_OK);
    const uint8_t block[] = {0, 100, 0, 155, 255, 0, 0, 0x50, 0};
    memcpy(stream.next_out, block, sizeof block);
    struct error error;
    assert_int_equal(file_replace("whole", bytes, stream.total_out + sizeof block, &error), 0);
    deflateEnd(&stream);
    expect_damage("cat whole", "cut at byte", 2 * MEBIBYTE, PLAIN_BYTES);
}

static bool has_sanitizers(void)
{
    const char *sanitizers = getenv("SANITIZE");
    return sanitizers && *sanitizers;
}

/* Sanitizers need an address space without a bound. */
static void lack_of_memory_is_no_damage(void **state)
{
    (void)state;
    if (has_sanitizers())
        skip();
    const char *const commands[] = {"head -c 99999 plain | zstd -q -1 --long=30",
                                    "head -c 99999 plain | xz --lzma2=preset=0,dict=768MiB"};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        struct subject subject;
        struct rlimit usual;
        compress_with(commands[i]);
        open_subject(&subject);
        struct compressed_survey survey;
        assert_int_equal(getrlimit(RLIMIT_DATA, &usual), 0);
        assert_int_equal(setrlimit(RLIMIT_DATA, &(struct rlimit){700 << 20, usual.rlim_max}), 0);
        int scanned = compressed_scan(subject.stores, subject.file, &survey, &subject.request);
        int read = compare(subject.content, 99999, 0, &subject.request);
        assert_int_equal(setrlimit(RLIMIT_DATA, &usual), 0);
        assert_int_equal(scanned, -ENOMEM);
        assert_string_equal(survey.damage, "");
        assert_int_equal(read, -ENOMEM);
        assert_int_equal(compare(subject.content, 99999, 0, &subject.request), 0);
        close_subject(&subject);
    }
}

static void flip_bit(uint64_t from_end, unsigned bit)
{
    struct buffer file = {0};
    struct error error;
    assert_int_equal(file_read_all("compressed", UINT32_MAX, &file, &error), 0);
    file.data[file.size - 1 - from_end % (file.size - 16)] ^= (char)(1 << bit);
    assert_int_equal(file_replace("compressed", file.data, file.size, &error), 0);
    buffer_free(&file);
}

/* Near the end is where a flipped bit most looks like a cut, after which bytes would be served. */
static void a_flipped_bit_never_gives_wrong_bytes(void **state)
{
    (void)state;
    const char *const tools[] = {"gzip", "zstd -q", "xz -0", "bzip2"};
    uint64_t random = 1;
    for (size_t i = 0; i < COUNT_OF(tools); i++) {
        char *command = xformat("head -c 90000 plain | split -b 30000 --filter='%s'", tools[i]);
        /* Each trial makes a block cache, which a sanitizer takes long to mark. */
        unsigned noticed = 0, trials = has_sanitizers() ? 100 : 400;
        compress_with(command);
        for (unsigned trial = 0; trial < trials; trial++) {
            uint64_t place = trial % 2 ? next_random(&random) : next_random(&random) % 200;
            struct subject subject;
            flip_bit(place, trial / 2 % 8);
            open_subject(&subject);
            noticed += subject.survey.damage[0] != '\0';
            if (compare(subject.content, subject.content->size, 0, &subject.request))
                fail_msg("%s, trial %u: %s", tools[i], trial, subject.survey.damage);
            assert_true(subject.survey.damage[0] || subject.content->size == 90000);
            close_subject(&subject);
            flip_bit(place, trial / 2 % 8);
        }
        assert_in_range(noticed, trials * 9 / 10, trials);
        free(command);
    }
}

static void a_file_that_differs_from_its_table_is_refused(void **state)
{
    (void)state;
    struct subject subject;
    struct store *other, *content;
    compress_with(SEEKABLE[0]);
    open_subject(&subject);
    flip_bit(1000, 0);
    assert_int_equal(store_open(subject.stores, "compressed", &other, &subject.request), 0);
    assert_int_equal(compressed_store_open(subject.stores, other, subject.survey.table.data,
                                           subject.survey.table.size, &content,
                                           &subject.request.error),
                     0);
    assert_int_equal(compare(content, 100, 0, &subject.request), 0);
    assert_int_equal(compare(content, 100, PLAIN_BYTES - 100, &subject.request), -EIO);
    assert_non_null(strstr(subject.request.error.text, "not what was indexed"));
    store_close(content);
    store_close(other);
    close_subject(&subject);
}

static void plain_files_and_bombs_get_no_table(void **state)
{
    (void)state;
    struct subject subject;
    compress_with("echo BZh is a fine name");
    assert_int_equal(scan(&subject), 0);
    assert_int_equal(subject.survey.table.size, 0);
    close_subject(&subject);

    compress_with("head -c 300000000 /dev/zero | zstd -q");
    assert_int_equal(scan(&subject), -EFBIG);
    assert_non_null(strstr(subject.survey.damage, "SHARDFS_MAX_UNPACK_RATIO"));
    close_subject(&subject);
}

/* Text that refers back a long way, with stretches that do not compress. */
static int set_up(void **state)
{
    (void)state;
    uint64_t random = 7;
    plain = xmalloc(PLAIN_BYTES);
    for (size_t at = 0; at < PLAIN_BYTES;) {
        size_t run = min_u64(4 + next_random(&random) % 40, PLAIN_BYTES - at);
        size_t back = 1 + next_random(&random) % 30000;
        bool repeats = back <= at && next_random(&random) % 2, is_noise = at / 100000 % 8 == 7;
        for (; run; run--, at++)
            plain[at] = is_noise  ? (char)next_random(&random)
                        : repeats ? plain[at - back]
                                  : (char)('a' + next_random(&random) % 26);
    }
    struct error error;
    return !mkdtemp(directory) || chdir(directory) ||
           file_replace("plain", plain, PLAIN_BYTES, &error);
}

static int tear_down(void **state)
{
    (void)state;
    free(plain);
    return system("rm -f plain compressed whole") || rmdir(directory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_reads_from_many_threads_are_right),
        cmocka_unit_test(a_reader_in_order_decompresses_each_byte_once),
        cmocka_unit_test(a_read_at_the_end_does_not_start_from_the_top),
        cmocka_unit_test(what_comes_before_a_cut_is_served),
        cmocka_unit_test(the_zeros_of_an_unfinished_download_are_not_served),
        cmocka_unit_test(a_cut_gzip_that_ends_like_a_trailer_is_still_served),
        cmocka_unit_test(lack_of_memory_is_no_damage),
        cmocka_unit_test(a_flipped_bit_never_gives_wrong_bytes),
        cmocka_unit_test(a_file_that_differs_from_its_table_is_refused),
        cmocka_unit_test(plain_files_and_bombs_get_no_table),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
