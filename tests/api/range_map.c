/* The range map against a plain array. It is the one internal that is tested directly. */
#include "base/range_map.h"
#include "support/harness.h"

enum { SPAN = 200, VALUES = 4 };

static int holders[VALUES];

static void count_value(uintptr_t value, int change)
{
    holders[value] += change;
    assert_true(holders[value] >= 0);
}

/* Each run of equal values must be exactly one entry, found from every address up to its end. */
static void assert_matches(const struct range_map *map, uint64_t base, const uintptr_t *values)
{
    int runs[VALUES] = {0};
    size_t asked = 0;
    for (size_t begin = 0, end = 1; begin < SPAN; begin = end++) {
        while (end < SPAN && values[end] == values[begin])
            end++;
        if (values[begin] == 0)
            continue;
        runs[values[begin]]++;
        for (; asked < end; asked++) {
            const struct range_entry *entry = ferry__range_map_from(map, base + asked);
            assert_true(entry && entry->begin == base + begin && entry->end == base + end &&
                        entry->value == values[begin]);
        }
    }
    assert_null(ferry__range_map_from(map, base + asked));
    assert_memory_equal(holders, runs, sizeof runs);
}

static void set_at_random_from(uint64_t base)
{
    struct range_map map = {.count_value = count_value};
    uintptr_t values[SPAN] = {0};
    uint64_t seed = base;
    for (int round = 0; round < 20000; round++) {
        size_t begin = random_below(&seed, SPAN), most = round % 50 ? 6 : SPAN;
        size_t end = begin + random_below(&seed, most < SPAN - begin ? most : SPAN - begin + 1);
        uintptr_t value = random_below(&seed, VALUES);
        assert_true(ferry__range_map_set(&map, base + begin, base + end, value));
        for (size_t i = begin; i < end; i++)
            values[i] = value;
        assert_matches(&map, base, values);
    }
    ferry__range_map_clear(&map);
    assert_matches(&map, base, (uintptr_t[SPAN]){0});
}

static void a_map_matches_an_array_from_the_first_address(void **)
{
    set_at_random_from(0);
}

static void a_map_matches_an_array_up_to_the_last_address(void **)
{
    set_at_random_from(UINT64_MAX - SPAN);
}

/* An unbalanced tree would take hours over this. */
static void entries_added_in_order_stay_quick_to_find(void **)
{
    struct range_map map = {0};
    for (uint64_t i = 0; i < 300000; i++)
        assert_true(ferry__range_map_set(&map, 2 * i, 2 * i + 1, 1));
    for (uint64_t i = 1; i < 300000; i++)
        assert_int_equal(ferry__range_map_from(&map, 2 * i - 1)->begin, 2 * i);
    ferry__range_map_clear(&map);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_map_matches_an_array_from_the_first_address),
        cmocka_unit_test(a_map_matches_an_array_up_to_the_last_address),
        cmocka_unit_test(entries_added_in_order_stay_quick_to_find),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
