#include "support/gate.h"
#include "support/kernels.h"

#define MIB ((size_t)1 << 20)

static ferry_pool_stats stats_of(ferry_memory memory)
{
    ferry_pool_stats stats = {sizeof stats};
    assert_ok(ferry_pool_get_stats(test.device, memory, &stats));
    return stats;
}

TEST(statistics_follow_allocation_reuse_and_trim)
{
    for (ferry_memory memory = FERRY_DEVICE_MEMORY; memory <= FERRY_MAPPED_MEMORY; memory++) {
        assert_ok(ferry_device_trim(test.device));
        ferry_pool_stats before = stats_of(memory);
        assert_int_equal(before.used_bytes + before.cached_bytes, 0);

        for (int round = 0; round < 100; round++) {
            ferry_buffer x = new_buffer_at(TEST_HERE, test.device, memory, FERRY_TYPE(char), MIB);
            assert_int_equal(stats_of(memory).used_bytes, MIB);
            assert_ok(ferry_free(x));
        }
        ferry_pool_stats after = stats_of(memory);
        assert_int_equal(after.used_bytes, 0);
        assert_int_equal(after.cached_bytes, MIB);
        assert_true(after.peak_bytes >= MIB);
        assert_int_equal(after.allocations - before.allocations, 100);
        assert_int_equal(after.growths - before.growths, 1);
    }
}

TEST(sizes_are_rounded_up_by_at_most_an_eighth)
{
    for (size_t bytes = 4097; bytes < 64 * MIB; bytes = bytes * 3 / 2) {
        ferry_buffer x = new_buffer(test.device, char, bytes);
        assert_in_range(stats_of(FERRY_DEVICE_MEMORY).used_bytes, bytes, bytes + bytes / 8);
        assert_ok(ferry_free(x));
    }
}

static ferry_status allocate_and_free(size_t, void *)
{
    ferry_buffer x;
    FERRY_TRY(ferry_alloc(test.device, char, MIB, &x));
    return ferry_free(x);
}

TEST(memory_freed_by_threads_that_have_ended_is_not_stranded)
{
    limit_pool(test.device, FERRY_DEVICE_MEMORY, 8 * MIB);
    for (int round = 0; round < 10; round++)
        run_threads(4, allocate_and_free, NULL);
    assert_ok(ferry_free(new_buffer(test.device, char, 8 * MIB)));
    assert_ok(ferry_device_trim(test.device));
    assert_int_equal(stats_of(FERRY_DEVICE_MEMORY).cached_bytes, 0);
}

TEST(a_full_pool_says_who_holds_its_memory)
{
    ferry_buffer hoard, extra;
    limit_pool(test.device, FERRY_DEVICE_MEMORY, 8 * MIB);
    assert_int_equal(stats_of(FERRY_DEVICE_MEMORY).limit_bytes, 8 * MIB);
    assert_ok(ferry_alloc(test.device, char, 6 * MIB, &hoard));
    const char *holder = last_call_site();
    assert_refused(ferry_alloc(test.device, char, 4 * MIB, &extra), FERRY_OUT_OF_MEMORY, "4 MiB",
                   "limit", "\"hoard\"", holder);
    new_pinned(test.device, char, 9 * MIB);
    new_buffer(test.other, char, 9 * MIB);
    assert_ok(ferry_free(hoard));
}

TEST(pinned_and_mapped_memory_share_a_limit)
{
    ferry_buffer extra;
    limit_pool(test.device, FERRY_PINNED_MEMORY, 3 * MIB);
    new_pinned(test.device, char, 2 * MIB);
    assert_refused(ferry_alloc_mapped(test.device, char, 2 * MIB, &extra), FERRY_OUT_OF_MEMORY);
    assert_ok(ferry_pool_set_limit(test.device, FERRY_MAPPED_MEMORY, 0));
    new_mapped(test.device, char, 2 * MIB);
}

TEST(a_full_pool_trims_itself_once_the_work_on_its_cache_is_done)
{
    const size_t count = 6 * MIB / 4;
    limit_pool(test.device, FERRY_DEVICE_MEMORY, 8 * MIB);
    ferry_buffer old = new_filled(test.device, count, 7), kept = new_filled(test.device, 100, 0);
    keep_busy(test.queue, 20000);
    assert_ok(ferry_copy(test.queue, ferry_all(kept), ferry_slice(old, count - 100, 100)));
    assert_ok(ferry_free(old));

    ferry_buffer larger = new_buffer(test.device, uint32_t, 7 * MIB / 4);
    assert_ok(ferry_fill(new_queue(test.device), ferry_all(larger), ferry_value(8u)));
    assert_filled(ferry_all(kept), 100, 7);
    assert_int_equal(stats_of(FERRY_DEVICE_MEMORY).cached_bytes, 0);
}

TEST(trimming_leaves_live_buffers_alone)
{
    ferry_buffer buffers[40];
    for (uint32_t i = 0; i < COUNT_OF(buffers); i++)
        buffers[i] = new_filled(test.device, 100, i);
    for (uint32_t i = 0; i < COUNT_OF(buffers); i += 2)
        assert_ok(ferry_free(buffers[i]));
    assert_ok(ferry_device_trim(test.device));
    for (uint32_t i = 1; i < COUNT_OF(buffers); i += 2)
        assert_filled(ferry_all(buffers[i]), 100, i);
}

TEST(bad_arguments_of_the_pool_calls_are_refused)
{
    ferry_pool_stats stats = {0};
    assert_refused(ferry_pool_get_stats(test.device, FERRY_DEVICE_MEMORY, &stats),
                   FERRY_INVALID_ARGUMENT, "size");
    stats.size = sizeof stats;
    assert_refused(ferry_pool_get_stats(test.device, (ferry_memory)7, &stats),
                   FERRY_INVALID_ARGUMENT);
    assert_refused(ferry_pool_set_limit(test.device, (ferry_memory)7, 0), FERRY_INVALID_ARGUMENT);
}
