/* ferry leaves the host's contexts and captures alone, and notices when the host ends a context. */
#include "guest/support/host.h"
#include "guest/support/isolated.h"
#include "guest/support/tour_cuda.h"
#include "support/usage.h"

#define COUNT ((size_t)1 << 19)

static thread_local CUcontext expected_context;

static void check_thread_is_as_it_was(ferry_status status, const char *call)
{
    abort_on_failure(status, call);
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
    assert_cuda(cu.cuThreadExchangeStreamCaptureMode(&mode));
    if (current_context() != expected_context || mode != CU_STREAM_CAPTURE_MODE_GLOBAL)
        test_fail("the context or the capture mode changed in %s", call);
}

static ferry_status take_tour(size_t, void *)
{
    struct tour tour = {{device_name(0), device_name(1)}, check_thread_is_as_it_was};
    tour_open(&tour);
    tour_legs(&tour);
    tour_cuda_code(&tour);
    tour_close(&tour);
    return FERRY_OK;
}

ISOLATED_TEST(a_foreign_context_is_current_after_every_call_with_its_stack_intact)
{
    CUcontext primary = enter_primary_context();
    expected_context = enter_new_context();
    load_hosts_kernel();
    take_tour(0, NULL);
    destroy_new_context();
    assert_ptr_equal(current_context(), primary);
    assert_cuda(cu.cuCtxPopCurrent(NULL));
    assert_null(current_context());
}

ISOLATED_TEST(a_thread_without_a_context_gets_none_and_closing_lets_the_gpu_go)
{
    assert_true(load_driver_api());
    take_tour(0, NULL);
    unsigned flags;
    int active;
    assert_cuda(cu.cuDevicePrimaryCtxGetState(0, &flags, &active));
    assert_false(active);
}

static void tour_during_capture(CUstreamCaptureMode mode, unsigned stream_flags, bool same_thread)
{
    if (is_under_memcheck())
        skip_process("compute-sanitizer's own calls invalidate a capture");
    expected_context = enter_primary_context();
    load_hosts_kernel();
    CUstream stream = host_stream(stream_flags);
    uint32_t *pinned = host_pinned_memory(4), *on_device = host_device_memory(4);
    assert_cuda(cu.cuStreamBeginCapture(stream, mode));
    host_copy(on_device, pinned, 4, stream);
    if (same_thread)
        take_tour(0, NULL);
    else
        run_threads(1, take_tour, NULL);
    *pinned = 77;
    end_capture_and_launch(stream);
    assert_int_equal(*(uint32_t *)host_read(on_device, 4, stream), 77);
}

ISOLATED_TEST(a_global_capture_on_another_thread_survives)
{
    tour_during_capture(CU_STREAM_CAPTURE_MODE_GLOBAL, CU_STREAM_DEFAULT, false);
}

ISOLATED_TEST(a_capture_on_the_same_thread_survives)
{
    tour_during_capture(CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, CU_STREAM_NON_BLOCKING, true);
}

/* Uses all that a device keeps: pools, the ring, events, a module, a graph and the worker. */
static ferry_buffer use_thoroughly(ferry_device device)
{
    struct tour tour = {{0}, abort_on_failure, device, device, ferry_default_queue(device)};
    tour_transfers(&tour);
    tour_host_buffers(&tour);
    tour_textures(&tour);
    tour_batches(&tour);
    tour_worker(&tour);
    return new_filled(device, COUNT, 1);
}

static void assert_lost(ferry_device device, ferry_buffer x)
{
    ferry_queue queue = ferry_default_queue(device), another;
    uint32_t *words = new_zeros(COUNT * sizeof *words);
    ferry_buffer y;
    assert_refused(ferry_download(queue, ferry_host(words, COUNT), ferry_all(x)),
                   FERRY_CONTEXT_LOST, "context");
    assert_refused(ferry_upload(queue, ferry_all(x), ferry_host(words, COUNT)), FERRY_CONTEXT_LOST);
    assert_refused(ferry_fill(queue, ferry_all(x), ferry_value(2u)), FERRY_CONTEXT_LOST);
    assert_refused(ferry_alloc(device, uint32_t, 8 * COUNT, &y), FERRY_CONTEXT_LOST);
    assert_refused(ferry_queue_create(device, &another), FERRY_CONTEXT_LOST);
    ferry_free(x);
    ferry_device_close(device);
}

static void assert_works_and_close(ferry_device device)
{
    assert_ok(ferry_free(use_thoroughly(device)));
    assert_ok(ferry_device_close(device));
    assert_int_equal(ferry_live_handles(NULL, 0), 0);
}

ISOLATED_TEST(a_destroyed_context_is_a_clear_error_and_other_devices_go_on)
{
    ferry_device device, other;
    assert_ok(ferry_cuda_wrap_context(enter_new_context(), &device));
    ferry_buffer x = use_thoroughly(device);
    assert_ok(ferry_device_open("cuda:0", &other));
    destroy_new_context();
    assert_ok(ferry_free(use_thoroughly(other)));
    assert_lost(device, x);
    assert_works_and_close(other);
}

ISOLATED_TEST(a_new_context_is_not_taken_for_the_destroyed_one_whose_handle_it_got)
{
    ferry_device lost, device;
    assert_ok(ferry_cuda_wrap_context(enter_new_context(), &lost));
    ferry_buffer x = use_thoroughly(lost);
    destroy_new_context();
    assert_ok(ferry_cuda_wrap_context(enter_new_context(), &device));
    assert_true(device.id != lost.id);
    assert_lost(lost, x);
    assert_works_and_close(device);
}

ISOLATED_TEST(a_reset_is_a_clear_error_and_the_gpu_opens_again)
{
    ferry_device lost, device;
    assert_true(load_driver_api());
    assert_ok(ferry_device_open("cuda:0", &lost));
    ferry_buffer x = use_thoroughly(lost);
    assert_cuda(cu.cuDevicePrimaryCtxReset(0));
    enter_primary_context(); /* as the runtime does at its next call */
    void *hosts = host_device_memory(4 * COUNT);

    assert_ok(ferry_device_open("cuda:0", &device));
    assert_true(device.id != lost.id);
    assert_lost(lost, x);
    assert_works_and_close(device);
    host_read(hosts, 4 * COUNT, NULL);
}

ISOLATED_TEST(memcpy_works_after_a_reset)
{
    for (uint64_t round = 0; round < 2; round++) {
        enter_primary_context();
        void *data = new_random(4 * COUNT, round), *on_device = host_device_memory(4 * COUNT);
        assert_ok(ferry_memcpy(on_device, data, 4 * COUNT, NULL));
        assert_same_bytes(host_read(on_device, 4 * COUNT, NULL), data, 4 * COUNT);
        assert_cuda(cu.cuDevicePrimaryCtxReset(0));
    }
    ferry_memcpy_trim();
}
