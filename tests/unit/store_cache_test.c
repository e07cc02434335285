/* The block cache, and the choice of what to read ahead. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#include "store/blocks/cache.h"
#include "store/cache_dir.h"
#include "store/http/readahead.h"

enum { MEBIBYTE = 1 << 20, SAMPLE_BYTES = 110000 };

static char directory[] = "/tmp/shardfs-blocks-XXXXXX";

static char byte_at(uint64_t object, uint64_t offset)
{
    return (char)(object * 31 + offset + offset / 251);
}

static void put(struct block_cache *cache, uint64_t object, uint64_t start, uint64_t end,
                bool at_end)
{
    struct block_writer writer = {
        .cache = cache, .key = {object, object}, .position = start, .to_disk = true};
    char piece[7001];
    while (writer.position < end) {
        size_t size = min_u64(sizeof piece, end - writer.position);
        for (size_t i = 0; i < size; i++)
            piece[i] = byte_at(object, writer.position + i);
        block_writer_add(&writer, piece, size);
    }
    block_writer_finish(&writer, at_end);
}

/* How many leading bytes of the range are there; all of those must be right. */
static size_t held(struct block_cache *cache, uint64_t object, uint64_t start, uint64_t end)
{
    char *bytes = xmalloc(end - start);
    struct wanted wanted = {bytes, end - start, start};
    block_cache_read(cache, (struct cache_key){object, object}, &wanted, true);
    for (uint64_t at = start; at < wanted.offset; at++)
        if (bytes[at - start] != byte_at(object, at))
            fail_msg("byte %zu is wrong", (size_t)at);
    free(bytes);
    return wanted.offset - start;
}

static void only_whole_blocks_and_the_last_are_kept(void **state)
{
    (void)state;
    struct block_cache *cache = block_cache_create(NULL, 0, MEBIBYTE);
    put(cache, 1, 100, 3 * BLOCK_BYTES + 100, false);
    assert_int_equal(held(cache, 1, 100, 200), 0);
    assert_int_equal(held(cache, 1, BLOCK_BYTES, 4 * BLOCK_BYTES), 2 * BLOCK_BYTES);
    assert_int_equal(held(cache, 2, BLOCK_BYTES, 4 * BLOCK_BYTES), 0);
    struct range missing =
        block_cache_missing(cache, (struct cache_key){1, 1}, (struct range){BLOCK_BYTES, 70000});
    assert_int_equal(missing.start, 3 * BLOCK_BYTES);
    assert_int_equal(missing.end, 5 * BLOCK_BYTES);
    put(cache, 1, 3 * BLOCK_BYTES, 3 * BLOCK_BYTES + 100, true);
    assert_int_equal(held(cache, 1, 3 * BLOCK_BYTES, 3 * BLOCK_BYTES + 100), 100);
    block_cache_destroy(cache);
}

static void little_memory_is_used_only_beside_a_disk(void **state)
{
    (void)state;
    for (int has_disk = 0; has_disk < 2; has_disk++) {
        struct block_cache *cache =
            block_cache_create(has_disk ? "little" : NULL, 64 * MEBIBYTE, MEBIBYTE);
        block_cache_use_little_memory(cache, 2 * BLOCK_BYTES);
        put(cache, 1, 0, 3 * BLOCK_BYTES, true);
        char byte;
        struct wanted first = {&byte, 1, 0};
        assert_int_equal(block_cache_read(cache, (struct cache_key){1, 1}, &first, false),
                         !has_disk);
        assert_int_equal(held(cache, 1, 0, 3 * BLOCK_BYTES), 3 * BLOCK_BYTES);
        block_cache_destroy(cache);
    }
}

static void a_spoiled_file_loses_blocks_and_never_changes_them(void **state)
{
    (void)state;
    struct block_cache *cache = block_cache_create(".", 64 * MEBIBYTE, BLOCK_BYTES);
    put(cache, 1, 0, 5 * MEBIBYTE, true);
    block_cache_destroy(cache);
    cache = block_cache_create(".", 64 * MEBIBYTE, BLOCK_BYTES);
    assert_int_equal(held(cache, 1, 0, 5 * MEBIBYTE), 5 * MEBIBYTE);

    assert_int_equal(system("cd blocks && for f in *-0.blocks1; do "
                            "cp $f $(echo $f | sed s/01/02/g); printf xx | "
                            "dd of=$f bs=1 seek=50000 conv=notrunc status=none; done && "
                            "truncate -s 30000 *-1.blocks1"),
                     0);
    assert_int_equal(held(cache, 1, 0, MEBIBYTE), 2 * BLOCK_BYTES);
    assert_int_equal(held(cache, 1, 4 * MEBIBYTE, 5 * MEBIBYTE), BLOCK_BYTES);
    assert_int_equal(held(cache, 2, 0, MEBIBYTE), 0);
    block_cache_destroy(cache);
}

static void two_programs_together_stay_within_the_bound(void **state)
{
    (void)state;
    enum { BOUND = 16 * MEBIBYTE, OBJECTS = 100, SIZE = MEBIBYTE / 2 };
    struct block_cache *caches[] = {block_cache_create(".", BOUND, BLOCK_BYTES),
                                    block_cache_create(".", BOUND, BLOCK_BYTES)};
    struct cache_dir_rule count = {.max_bytes = UINT64_MAX, .is_ours = block_files_owns_name};
    struct cache_dir_result usage;
    struct error error;
    for (uint64_t object = 10; object < OBJECTS; object++) {
        put(caches[object % 2], object, 0, SIZE, true);
        assert_int_equal(cache_dir_prune(CACHE_DIR_BLOCKS, &count, &usage, &error), 0);
        assert_in_range(usage.kept.bytes, SIZE, BOUND);
    }
    assert_in_range(usage.kept.bytes, BOUND / 2, BOUND);
    assert_int_equal(held(caches[0], OBJECTS - 1, 0, SIZE), SIZE);
    assert_int_equal(held(caches[0], 10, 0, SIZE), 0);
    uint64_t evicted = block_cache_disk_usage(caches[0]).evicted_files +
                       block_cache_disk_usage(caches[1]).evicted_files;
    assert_in_range(evicted + usage.kept.files, OBJECTS - 10, OBJECTS - 10 + 3);
    block_cache_destroy(caches[0]);
    block_cache_destroy(caches[1]);
}

static void the_largest_bound_of_those_running_holds(void **state)
{
    (void)state;
    assert_int_equal(system("rm -rf blocks"), 0);
    struct block_cache *large = block_cache_create(".", 64 * MEBIBYTE, BLOCK_BYTES);
    struct block_cache *small = block_cache_create(".", 2 * MEBIBYTE, BLOCK_BYTES);
    put(large, 1, 0, 8 * MEBIBYTE, true);
    assert_in_range(block_cache_disk_usage(large).bytes, 8 * MEBIBYTE, 9 * MEBIBYTE);
    assert_in_range(block_cache_disk_usage(small).bytes, 8 * MEBIBYTE, 9 * MEBIBYTE);
    put(small, 2, 0, 3 * MEBIBYTE, true);
    assert_int_equal(held(small, 1, 0, 8 * MEBIBYTE), 8 * MEBIBYTE);
    assert_int_equal(block_cache_disk_usage(small).evicted_bytes, 0);

    block_cache_destroy(large);
    put(small, 3, 0, 2 * MEBIBYTE, true);
    struct block_usage usage = block_cache_disk_usage(small);
    assert_in_range(usage.bytes, 1, usage.limit);
    assert_in_range(usage.evicted_bytes, 11 * MEBIBYTE, 14 * MEBIBYTE);
    block_cache_destroy(small);
}

/* Returns how much would be fetched ahead of a reader of these samples, none of it twice. */
static uint64_t ahead_of(uint64_t (*sample)(uint64_t), uint64_t budget)
{
    struct readahead *readahead = xcalloc(1, sizeof *readahead);
    uint64_t total = 0, fetched = 0;
    for (uint64_t turn = 0; turn < 1000; turn++) {
        struct range near = {sample(turn) * SAMPLE_BYTES, (sample(turn) + 1) * SAMPLE_BYTES};
        struct range plan = readahead_note(readahead, &total, near, budget).range;
        if (plan.start == plan.end)
            continue;
        assert_in_range(plan.start, fetched, UINT64_MAX);
        assert_in_range(plan.end, near.end, block_ceiling(near.end) + budget);
        total += plan.end - plan.start;
        fetched = plan.end;
    }
    free(readahead);
    return total;
}

static uint64_t in_order(uint64_t turn)
{
    return turn;
}

static uint64_t one_rank_of_four(uint64_t turn)
{
    return 4 * turn + 1;
}

static uint64_t shuffled(uint64_t turn)
{
    return turn * 7919 % 10007;
}

/* Four loader workers, each with its own batch of 25. */
static uint64_t workers(uint64_t turn)
{
    return turn / 100 * 100 + turn % 4 * 25 + turn % 100 / 4;
}

static void only_readers_in_order_are_read_ahead(void **state)
{
    (void)state;
    uint64_t read = 1000 * SAMPLE_BYTES;
    assert_in_range(ahead_of(in_order, 64 * MEBIBYTE), read, read + 32 * MEBIBYTE);
    assert_in_range(ahead_of(in_order, MEBIBYTE), read - MEBIBYTE, read + MEBIBYTE);
    assert_int_equal(ahead_of(one_rank_of_four, 64 * MEBIBYTE), 0);
    assert_int_equal(ahead_of(shuffled, 64 * MEBIBYTE), 0);
}

/* Their plans may overlap, which the downloads sort out; what counts is who has to wait. */
static void loader_workers_seldom_wait(void **state)
{
    (void)state;
    struct readahead *readahead = xcalloc(1, sizeof *readahead);
    bool planned[4000] = {false};
    unsigned waits = 0;
    for (uint64_t turn = 0; turn < 1000; turn++) {
        uint64_t sample = workers(turn);
        struct range near = {sample * SAMPLE_BYTES, (sample + 1) * SAMPLE_BYTES};
        waits += !planned[sample];
        struct range plan = readahead_note(readahead, &waits, near, 1 << 30).range;
        for (uint64_t at = plan.start; at < plan.end; at += SAMPLE_BYTES / 2)
            planned[at / SAMPLE_BYTES] = true;
    }
    assert_in_range(waits, 1, 50);
    free(readahead);
}

static int set_up(void **state)
{
    (void)state;
    return !mkdtemp(directory) || chdir(directory);
}

static int tear_down(void **state)
{
    (void)state;
    return system("rm -rf blocks little") || rmdir(directory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_whole_blocks_and_the_last_are_kept),
        cmocka_unit_test(little_memory_is_used_only_beside_a_disk),
        cmocka_unit_test(a_spoiled_file_loses_blocks_and_never_changes_them),
        cmocka_unit_test(two_programs_together_stay_within_the_bound),
        cmocka_unit_test(the_largest_bound_of_those_running_holds),
        cmocka_unit_test(only_readers_in_order_are_read_ahead),
        cmocka_unit_test(loader_workers_seldom_wait),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
