/* The judgements of shardfs check that need many cases. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>

#include "base/json.h"
#include "check/class_order.h"
#include "check/content_type.h"

static uint32_t random_below(uint64_t *state, uint32_t bound)
{
    *state = *state * 6364136223846793005 + 1442695040888963407;
    return (uint32_t)((*state >> 32) * bound >> 32);
}

/* How many of the shards, each of `length` labels, are called sorted. */
static size_t count_sorted(const uint32_t *labels, size_t shards, size_t length)
{
    struct tally all = {0};
    struct class_order *orders = xcalloc(shards, sizeof *orders);
    for (size_t shard = 0; shard < shards; shard++, labels += length) {
        struct tally own = {0};
        uint32_t runs = 0;
        for (size_t i = 0; i < length; i++) {
            tally_add(&own, labels[i], "", 1);
            runs += i == 0 || labels[i] != labels[i - 1];
        }
        orders[shard] = class_order_of(&own, runs);
        tally_merge(&all, &own);
        tally_free(&own);
    }
    struct class_odds odds = class_odds_of(&all, shards);
    size_t sorted = 0;
    for (size_t shard = 0; shard < shards; shard++)
        sorted += class_order_is_sorted(&orders[shard], &odds);
    tally_free(&all);
    free(orders);
    return sorted;
}

static void shuffled_splits_are_rarely_called_sorted(void **unused)
{
    (void)unused;
    enum { SHARDS = 4, LONGEST = 300, ROUNDS = 200 };
    static const uint32_t classes[] = {1, 2, 3, 10, 1000}, lengths[] = {2, 5, 12, 40, LONGEST};
    uint32_t labels[SHARDS * LONGEST];
    uint64_t state = 1;
    size_t splits = 0, alarms = 0;
    for (size_t shape = 0; shape < COUNT_OF(classes) * COUNT_OF(lengths); shape++) {
        uint32_t count = classes[shape % COUNT_OF(classes)];
        uint32_t length = lengths[shape / COUNT_OF(classes)];
        for (size_t round = 0; round < ROUNDS; round++, splits++) {
            for (size_t i = 0; i < SHARDS * length; i++) {
                bool is_majority = round % 2 && random_below(&state, 100) < 97;
                labels[i] = is_majority ? 0 : random_below(&state, count);
            }
            alarms += count_sorted(labels, SHARDS, length) > 0;
        }
    }
    assert_in_range(alarms, 0, splits / 1000);
}

static int compare_labels(const void *a, const void *b)
{
    return (int)*(const uint32_t *)a - (int)*(const uint32_t *)b;
}

static void each_way_of_sorting_is_seen(void **unused)
{
    (void)unused;
    enum { SHARDS = 8, LENGTH = 1251, TOTAL = SHARDS * LENGTH };
    static uint32_t labels[TOTAL];
    uint64_t state = 1;
    for (uint32_t i = 0; i < TOTAL; i++)
        labels[i] = i % 2000; /* it rises through a whole shard, yet no class is bunched */
    assert_int_equal(count_sorted(labels, SHARDS, LENGTH), 0);

    for (size_t i = 0; i < TOTAL; i++)
        labels[i] = random_below(&state, 1000);
    qsort(labels + LENGTH, LENGTH, sizeof *labels, compare_labels);
    assert_int_equal(count_sorted(labels, SHARDS, LENGTH), 1);

    qsort(labels, TOTAL, sizeof *labels, compare_labels);
    assert_int_equal(count_sorted(labels, SHARDS, LENGTH), SHARDS);

    for (size_t i = 0; i < TOTAL; i += 10) /* nearly sorted */
        labels[i] = random_below(&state, 1000);
    assert_int_equal(count_sorted(labels, SHARDS, LENGTH), SHARDS);

    for (uint32_t i = 0; i < TOTAL; i++)
        labels[i] = i / LENGTH;
    assert_int_equal(count_sorted(labels, SHARDS, LENGTH), SHARDS);
}

static bool is_json(const char *text)
{
    struct json_document document;
    struct error error;
    bool parses = json_parse(&document, "", text, strlen(text), &error) == 0;
    json_free(&document);
    return parses && content_check_json(text, strlen(text), &error) == 0;
}

/* As Python's json.loads() judges these bytes. */
static void json_is_judged_as_python_does(void **unused)
{
    (void)unused;
    static const char *const good[] = {
        "0",
        "-0",
        "[100, 0.001, -0.5, 1e05, 1E-05, 1e+05, 10.0]",
        "[NaN, -Infinity]",
        "\"007 1.\"",
        "\"\\\"\"",
        "{\"a\": \"\\\\\",\r\n\t\"b\": \"caf\xc3\xa9\"}",
        "\xef\xbb\xbf{}",
    };
    static const char *const bad[] = {
        "",     "007",   "[-01]",    "[1.]",       "[-.5]",      "1.e3",     "\"a\nb\"",
        "[1,]", "{} {}", "\"\xe9\"", "\"\\\\\t\"", "[1,\x01 2]", "{'a': 1}", "\"\\q\"",
    };
    for (size_t i = 0; i < COUNT_OF(good); i++)
        if (!is_json(good[i]))
            fail_msg("refused %s", good[i]);
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        if (is_json(bad[i]))
            fail_msg("took %s", bad[i]);
}

static void a_field_is_known_by_its_last_extension(void **unused)
{
    (void)unused;
    assert_string_equal(content_type_of_field("JPEG")->name, "JPEG");
    assert_string_equal(content_type_of_field("seg.png")->name, "PNG");
    assert_string_equal(content_type_of_field("json.gz")->name, "gzip");
    static const char *const unknown[] = {"", "jpg.", "jp", "pg", "jpg jpeg", "jpegs"};
    for (size_t i = 0; i < COUNT_OF(unknown); i++)
        assert_null(content_type_of_field(unknown[i]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shuffled_splits_are_rarely_called_sorted),
        cmocka_unit_test(each_way_of_sorting_is_seen),
        cmocka_unit_test(json_is_judged_as_python_does),
        cmocka_unit_test(a_field_is_known_by_its_last_extension),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
