/* ferry_memcpy: every direction, and the order that cudaMemcpyAsync has. */
#include "guest/support/host.h"
#include "support/usage.h"

#define SMALL ((size_t)1000)
#define LARGE (((size_t)5 << 20) + 3)

static CUstream enter_with_stream(void)
{
    enter_primary_context();
    return host_stream(CU_STREAM_NON_BLOCKING);
}

/* Device memory that the stream will fill with `data` only after a while. */
static void *filled_late(const void *data, size_t bytes, CUstream stream)
{
    void *on_device = host_device_memory(bytes), *pinned = host_pinned_memory(bytes);
    host_copy(on_device, pinned, bytes, stream);
    assert_cuda(cu.cuStreamSynchronize(stream));
    memcpy(pinned, data, bytes);
    hold_stream_briefly(stream);
    host_copy(on_device, pinned, bytes, stream);
    return on_device;
}

static void assert_round_trip(char *on_device, size_t bytes, CUstream stream)
{
    const char *data = (char *)new_random(bytes + 1, bytes) + 1;
    char *back = new_zeros(bytes + 4);
    assert_ok(ferry_memcpy(on_device, data, bytes, stream));
    assert_ok(ferry_memcpy(back + 3, on_device, bytes, stream));
    assert_same_bytes(back + 3, data, bytes);
    assert_true(back[2] == 0 && back[bytes + 3] == 0);
}

TEST(memcpy_moves_pageable_memory_of_any_size_and_alignment)
{
    CUstream stream = enter_with_stream();
    char *on_device = host_device_memory(LARGE + 5);
    const size_t sizes[] = {1, 4097, 65536, 65537, (1 << 20) - 1, LARGE};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        assert_round_trip(on_device + i, sizes[i], stream);
}

static void restore_limits(uint64_t)
{
    assert_ok(ferry_set_limits(&(ferry_limits){sizeof(ferry_limits)}));
}

TEST(memcpy_of_more_than_the_ring_stays_within_it_and_trim_gives_it_back)
{
    CUstream stream = enter_with_stream();
    ferry_memcpy_trim();
    assert_ok(ferry_device_trim(test.device));
    at_test_end(restore_limits, 0);
    assert_ok(ferry_set_limits(&(ferry_limits){sizeof(ferry_limits), 3, 1 << 20}));
    assert_round_trip(host_device_memory(LARGE), LARGE, stream);
    assert_in_range(ferry_ring_bytes(), 1, 1 << 20);
    ferry_memcpy_trim();
    assert_int_equal(ferry_ring_bytes(), 0);
}

TEST(memcpy_up_follows_the_stream_and_leaves_the_source_free_on_return)
{
    CUstream stream = enter_with_stream();
    for (size_t bytes = SMALL; bytes <= LARGE; bytes += LARGE - SMALL) {
        void *data = new_random(bytes, 1);
        void *on_device = filled_late(new_random(bytes, 2), bytes, stream);
        assert_ok(ferry_memcpy(on_device, data, bytes, stream));
        memset(data, 0, bytes);
        assert_same_bytes(host_read(on_device, bytes, stream), new_random(bytes, 1), bytes);
    }
}

TEST(memcpy_down_follows_the_stream)
{
    CUstream stream = enter_with_stream();
    for (size_t bytes = SMALL; bytes <= LARGE; bytes += LARGE - SMALL) {
        void *data = new_random(bytes, 3), *back = new_zeros(bytes);
        assert_ok(ferry_memcpy(back, filled_late(data, bytes, stream), bytes, stream));
        assert_same_bytes(back, data, bytes);
    }
}

TEST(memcpy_without_pageable_memory_is_only_queued)
{
    CUstream stream = enter_with_stream();
    void *from = host_pinned_memory(LARGE), *to = host_pinned_memory(LARGE);
    void *first = host_device_memory(LARGE), *second = host_device_memory(LARGE);
    struct hold *hold = hold_stream(stream);
    assert_ok(ferry_memcpy(first, from, LARGE, stream));
    assert_ok(ferry_memcpy(second, first, LARGE, stream));
    assert_ok(ferry_memcpy(to, second, LARGE, stream));
    memcpy(from, new_random(LARGE, 4), LARGE);
    lift_hold(hold);
    assert_cuda(cu.cuStreamSynchronize(stream));
    assert_same_bytes(to, from, LARGE);
}

TEST(memcpy_from_pinned_to_pageable_memory_follows_the_stream)
{
    CUstream stream = enter_with_stream();
    void *data = new_random(LARGE, 5), *pinned = host_pinned_memory(LARGE);
    void *back = new_zeros(LARGE), *again = new_zeros(LARGE);
    host_copy(pinned, filled_late(data, LARGE, stream), LARGE, stream);
    assert_ok(ferry_memcpy(back, pinned, LARGE, stream));
    assert_ok(ferry_memcpy(again, back, LARGE, stream));
    assert_same_bytes(again, data, LARGE);
}

TEST(memcpy_takes_memory_of_which_only_the_start_is_registered)
{
    CUstream stream = enter_with_stream();
    char *data = new_random(LARGE, 11), *on_device = host_device_memory(LARGE);
    assert_cuda(cu.cuMemHostRegister(data, SMALL / 2, 0));
    for (size_t bytes = SMALL; bytes <= LARGE; bytes += LARGE - SMALL) {
        assert_ok(ferry_memcpy(on_device, data, bytes, stream));
        memset(data, 0, bytes);
        assert_ok(ferry_memcpy(data, on_device, bytes, stream));
        assert_same_bytes(data, new_random(LARGE, 11), bytes);
    }
    assert_cuda(cu.cuMemHostUnregister(data));
}

TEST(memcpy_takes_managed_memory)
{
    CUstream stream = enter_with_stream();
    CUdeviceptr managed;
    assert_cuda(cu.cuMemAllocManaged(&managed, LARGE, CU_MEM_ATTACH_GLOBAL));
    assert_round_trip((char *)managed, LARGE, stream);
    assert_cuda(cu.cuMemFree(managed));
}

TEST(memcpy_on_the_null_stream_follows_blocking_streams)
{
    enter_primary_context();
    void *data = new_random(LARGE, 6), *back = new_zeros(LARGE);
    void *on_device = filled_late(data, LARGE, host_stream(CU_STREAM_DEFAULT));
    assert_ok(ferry_memcpy(back, on_device, LARGE, NULL));
    assert_same_bytes(back, data, LARGE);
}

TEST(memcpy_follows_the_per_thread_stream)
{
    enter_primary_context();
    void *data = new_random(LARGE, 7), *back = new_zeros(LARGE);
    void *on_device = filled_late(data, LARGE, CU_STREAM_PER_THREAD);
    assert_ok(ferry_memcpy(back, on_device, LARGE, CU_STREAM_PER_THREAD));
    assert_same_bytes(back, data, LARGE);
}

TEST(memcpy_uses_the_context_of_the_stream_and_not_the_current_one)
{
    CUstream stream = enter_with_stream();
    void *on_device = host_device_memory(LARGE);
    CUcontext foreign = enter_new_context();
    assert_round_trip(on_device, LARGE, stream);
    assert_ptr_equal(current_context(), foreign);
}

struct lane {
    void *data, *on_device, *back;
    CUstream stream;
};

static ferry_status go_there_and_back(size_t index, void *lanes)
{
    const struct lane *lane = (struct lane *)lanes + index;
    CUcontext after;
    FERRY_TRY(ferry_memcpy(lane->on_device, lane->data, LARGE, lane->stream));
    FERRY_TRY(ferry_memcpy(lane->back, lane->on_device, LARGE, lane->stream));
    if (cu.cuCtxGetCurrent(&after) != CUDA_SUCCESS || after)
        return ferry_fail(FERRY_USER_ERROR, "the thread was left with a context");
    return FERRY_OK;
}

TEST(memcpy_works_from_many_threads_that_have_no_context)
{
    struct lane lanes[6];
    enter_primary_context();
    for (size_t i = 0; i < COUNT_OF(lanes); i++)
        lanes[i] = (struct lane){new_random(LARGE, i), host_device_memory(LARGE), new_zeros(LARGE),
                                 i % 2 ? host_stream(CU_STREAM_NON_BLOCKING) : NULL};
    run_threads(COUNT_OF(lanes), go_there_and_back, lanes);
    for (size_t i = 0; i < COUNT_OF(lanes); i++)
        assert_same_bytes(lanes[i].back, lanes[i].data, LARGE);
}

TEST(memcpy_behind_a_held_stream_does_not_hold_up_another)
{
    if (is_under_memcheck())
        skip_because("under compute-sanitizer one held stream holds up the others");
    CUstream held = enter_with_stream(), free_stream = host_stream(CU_STREAM_NON_BLOCKING);
    struct lane lane = {new_random(LARGE, 8), host_device_memory(LARGE), new_zeros(LARGE), held};
    void *elsewhere = host_device_memory(LARGE);
    assert_round_trip(elsewhere, LARGE, free_stream);

    struct hold *hold = hold_stream(held);
    struct test_threads *waiting = threads_start(1, go_there_and_back, &lane);
    sleep_microseconds(20000);
    assert_round_trip(elsewhere, LARGE, free_stream);
    lift_hold(hold);
    threads_join(waiting);
    assert_same_bytes(lane.back, lane.data, LARGE);
}

TEST(memcpy_works_in_the_context_that_follows_a_destroyed_one)
{
    for (int round = 0; round < 2; round++) {
        enter_new_context();
        assert_round_trip(host_device_memory(LARGE), LARGE, host_stream(CU_STREAM_NON_BLOCKING));
        destroy_new_context();
    }
    ferry_memcpy_trim();
}

TEST(memcpy_past_an_allocation_is_refused_and_copies_nothing)
{
    CUstream stream = enter_with_stream();
    void *data = new_random(LARGE, 9), *other = new_zeros(LARGE);
    char *on_device = host_device_memory(LARGE);
    host_copy(on_device, data, LARGE, stream);
    assert_refused(ferry_memcpy(on_device + 1, other, LARGE, stream), FERRY_OUT_OF_RANGE,
                   "5242883");
    assert_refused(ferry_memcpy(other, on_device + 1, LARGE, stream), FERRY_OUT_OF_RANGE,
                   "5242883");
    assert_refused(ferry_memcpy(on_device + 1, other, SIZE_MAX, stream), FERRY_OUT_OF_RANGE);
    assert_same_bytes(host_read(on_device, LARGE, stream), data, LARGE);
    assert_same_bytes(other, new_zeros(LARGE), LARGE);
}

TEST(memcpy_refuses_a_null_pointer_unless_there_is_nothing_to_copy)
{
    CUstream stream = enter_with_stream();
    void *on_device = host_device_memory(SMALL);
    assert_refused(ferry_memcpy(on_device, NULL, SMALL, stream), FERRY_INVALID_ARGUMENT, "NULL");
    assert_refused(ferry_memcpy(NULL, on_device, SMALL, stream), FERRY_INVALID_ARGUMENT, "NULL");
    assert_ok(ferry_memcpy(NULL, NULL, 0, stream));
}

TEST(memcpy_is_captured_unless_memory_is_pageable_and_the_capture_survives_that)
{
    CUstream stream = enter_with_stream();
    void *pinned = host_pinned_memory(LARGE), *on_device = host_device_memory(LARGE);
    void *data = new_random(LARGE, 10);
    assert_cuda(cu.cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    assert_ok(ferry_memcpy(on_device, pinned, LARGE, stream));
    assert_refused(ferry_memcpy(on_device, data, LARGE, stream), FERRY_UNSUPPORTED, "captur");
    assert_refused(ferry_memcpy(data, on_device, SMALL, stream), FERRY_UNSUPPORTED, "captur");
    memcpy(pinned, data, LARGE);
    end_capture_and_launch(stream);
    assert_same_bytes(host_read(on_device, LARGE, stream), data, LARGE);
}
