/* Drivers and GPUs that differ from the usual, as the stand-in plays them. */
#include "guest/support/isolated.h"
#include "guest/support/tour.h"
#include "stand_in/driver_api.h"
#include "support/kernels.h"

#include <stdlib.h>

#define MIB ((size_t)1 << 20)

static void configure(const char *settings)
{
    assert_true(load_driver_api());
    cu.stand_in_configure("leaks=1");
    cu.stand_in_configure(settings);
}

static ferry_device_info open_and_describe(const char *name)
{
    ferry_device device;
    ferry_device_info info = {sizeof info};
    assert_ok(ferry_device_open(name, &device));
    assert_ok(ferry_device_get_info(device, &info));
    assert_ok(ferry_device_close(device));
    return info;
}

static void assert_only_auto_takes_the_cpu(const char *cause)
{
    ferry_device device;
    int count;
    assert_refused(ferry_gpu_count(&count), FERRY_NO_DEVICE, cause);
    assert_refused(ferry_device_open("cuda", &device), FERRY_NO_DEVICE, cause);
    assert_string_equal(open_and_describe("auto").name, "cpu:0");
}

static void assert_no_falling_back(const char *cause)
{
    ferry_device devices[FERRY_MAX_DEVICES];
    size_t count;
    assert_refused(ferry_device_open("cuda", devices), FERRY_DRIVER_ERROR, cause);
    assert_refused(ferry_device_open("auto", devices), FERRY_DRIVER_ERROR, cause);
    assert_refused(ferry_devices_open("all", devices, &count), FERRY_DRIVER_ERROR, cause);
    assert_false(open_and_describe("cpu").is_gpu);
}

ISOLATED_TEST(a_driver_without_a_gpu_leaves_auto_the_cpu)
{
    configure("gpus=0");
    assert_only_auto_takes_the_cpu("no GPU");
    setenv("CUDA_VISIBLE_DEVICES", "9", 1);
    assert_only_auto_takes_the_cpu("CUDA_VISIBLE_DEVICES");
}

ISOLATED_TEST(the_toolkits_stub_is_no_driver)
{
    configure("init=34");
    assert_only_auto_takes_the_cpu("stub");
}

ISOLATED_TEST(a_broken_driver_is_an_error_until_it_works)
{
    configure("init=803");
    assert_no_falling_back("CUDA_ERROR_SYSTEM_DRIVER_MISMATCH");
    configure("init=0");
    assert_true(open_and_describe("auto").is_gpu);
}

ISOLATED_TEST(the_oldest_driver_is_that_of_cuda_12_4)
{
    configure("version=12030");
    assert_no_falling_back("12.3");
    configure("version=12040");
    assert_int_equal(open_and_describe("cuda").driver_version, 12040);
}

ISOLATED_TEST(all_opens_each_gpu_and_one_more_is_no_device)
{
    ferry_device devices[FERRY_MAX_DEVICES];
    size_t count;
    configure("gpus=5");
    assert_refused(ferry_device_open("cuda:5", devices), FERRY_NO_DEVICE, "cuda:5");
    assert_ok(ferry_devices_open("all", devices, &count));
    assert_int_equal(count, 5);
    /* More of them than the ring has room for at once, had it a fixed part for each. */
    for (size_t i = 0; i < count; i++)
        tour_transfers(&(struct tour){{0},
                                      abort_on_failure,
                                      devices[i],
                                      devices[(i + 1) % count],
                                      ferry_default_queue(devices[i])});
    assert_true(ferry_ring_bytes() <= 64 * MIB);
    for (size_t i = 0; i < count; i++)
        assert_ok(ferry_device_close(devices[i]));
}

static void assert_mode_refuses(const char *settings, ferry_compute_mode mode, const char *cause)
{
    ferry_device devices[FERRY_MAX_DEVICES];
    ferry_device_info info = {sizeof info};
    size_t count;
    configure(settings);
    assert_ok(ferry_device_describe("cuda:1", &info));
    assert_int_equal(info.compute_mode, mode);
    assert_refused(ferry_device_open("cuda:1", devices), FERRY_DRIVER_ERROR, "cuda:1", cause);
    assert_refused(ferry_device_open("cuda:1/private", devices), FERRY_DRIVER_ERROR, cause);
    assert_refused(ferry_devices_open("cuda:0,cuda:1", devices, &count), FERRY_DRIVER_ERROR, cause);
    assert_int_equal(ferry_live_handles(NULL, 0), 0);
    assert_int_equal(open_and_describe("cuda:0").compute_mode, FERRY_COMPUTE_SHARED);
}

ISOLATED_TEST(a_prohibited_gpu_says_so_and_the_others_work)
{
    assert_mode_refuses("1.mode=prohibited", FERRY_COMPUTE_PROHIBITED, "prohibited");
}

ISOLATED_TEST(an_exclusive_gpu_says_so_until_it_is_free)
{
    assert_mode_refuses("1.mode=taken", FERRY_COMPUTE_EXCLUSIVE, "exclusive");
    configure("1.mode=exclusive");
    tour_everything(&(struct tour){{"cuda:1", "cuda:0"}, abort_on_failure});
}

ISOLATED_TEST(auto_does_not_take_the_cpu_for_a_gpu_that_is_taken)
{
    configure("mode=taken");
    assert_no_falling_back("exclusive");
}

ISOLATED_TEST(describing_makes_no_context)
{
    ferry_device_info info = {sizeof info};
    configure("");
    assert_ok(ferry_device_describe("cuda:1/private", &info));
    assert_int_equal(cu.stand_in_count_calls("cuCtxCreate"), 0);
    assert_int_equal(cu.stand_in_count_calls("cuDevicePrimaryCtxRetain"), 0);
}

ISOLATED_TEST(describing_again_asks_only_for_the_compute_mode)
{
    ferry_device_info first = {sizeof first}, again = {sizeof again};
    configure("");
    assert_ok(ferry_device_describe("cuda:1", &first));
    configure("1.mode=prohibited");
    size_t asked = cu.stand_in_count_calls("cuDeviceGetAttribute");
    assert_ok(ferry_device_describe("cuda:1", &again));
    assert_int_equal(cu.stand_in_count_calls("cuDeviceGetAttribute"), asked + 1);
    assert_int_equal(first.compute_mode, FERRY_COMPUTE_SHARED);
    assert_int_equal(again.compute_mode, FERRY_COMPUTE_PROHIBITED);
    assert_int_equal(again.memory_bytes, first.memory_bytes);
    assert_ok(ferry_device_describe("cuda:0", &again));
    assert_int_equal(again.ordinal, 0);
}

static void tour_two_gpus(const char *first, const char *second)
{
    const size_t width = 100, count = 30 * 20;
    struct tour tour = {{first, second}, abort_on_failure};
    tour_everything(&tour);

    uint32_t *words = counting_words(count, 5);
    tour_open(&tour);
    ferry_buffer here = new_buffer(tour.device, uint32_t, (width * width));
    ferry_buffer there = new_buffer(tour.other, uint32_t, (width * width));
    ferry_range from = ferry_rect(here, width, 1, 2, 30, 20),
                to = ferry_rect(there, width, 9, 8, 30, 20);
    assert_ok(ferry_upload(tour.queue, from, ferry_host(words, count)));
    assert_ok(ferry_copy(tour.queue, to, from));
    tour.queue = ferry_default_queue(tour.other);
    expect_counting_in(&tour, to, count, 5);
    tour_close(&tour);
    free(words);
}

ISOLATED_TEST(gpus_that_cannot_reach_each_other_still_copy)
{
    configure("peers=0");
    tour_two_gpus("cuda:0", "cuda:1");
    tour_two_gpus("cuda:0/private", "cuda:1/private");
    assert_int_equal(cu.stand_in_count_calls("cuCtxEnablePeerAccess"), 0);
}

ISOLATED_TEST(peer_access_is_enabled_only_between_private_contexts)
{
    configure("peers=1");
    tour_two_gpus("cuda:0", "cuda:1/private");
    assert_int_equal(cu.stand_in_count_calls("cuCtxEnablePeerAccess"), 0);
    tour_two_gpus("cuda:0/private", "cuda:1/private");
    assert_true(cu.stand_in_count_calls("cuCtxEnablePeerAccess") > 0);
}

ISOLATED_TEST(a_gpu_that_cannot_map_says_so_and_does_all_else)
{
    tour_leg *const legs[] = {tour_transfers, tour_launches, tour_textures, tour_batches,
                              tour_worker,    tour_pipeline, tour_interop};
    struct tour tour = {{"cuda:0", "cuda:1"}, abort_on_failure};
    uint32_t *words = counting_words(10, 0);
    ferry_buffer mapped, registered;
    configure("0.map=0");
    assert_false(open_and_describe("cuda:0").can_map);
    tour_open(&tour);
    for (size_t i = 0; i < COUNT_OF(legs); i++)
        legs[i](&tour);

    assert_refused(ferry_alloc_mapped(tour.device, uint32_t, 10, &mapped), FERRY_UNSUPPORTED,
                   "cuda:0", "map");
    ferry_buffer x = new_buffer(tour.device, uint32_t, 10);
    assert_ok(ferry_register(tour.device, ferry_host(words, 10), &registered));
    assert_int_not_equal(ferry_launch(tour.queue, new_kernel(tour.device, &add_kernel),
                                      ferry_over(10), ferry_out(x), ferry_in(registered),
                                      ferry_value(1u)),
                         FERRY_OK);
    assert_mentions(ferry_error_message(), "registered", "map");
    assert_ok(ferry_upload_async(tour.queue, ferry_all(x), ferry_all(registered)));
    expect_counting_in(&tour, ferry_all(x), 10, 0);
    tour_close(&tour);
    free(words);
}

ISOLATED_TEST(a_full_gpu_gets_the_cache_back_and_then_names_who_holds_it)
{
    ferry_device device;
    ferry_buffer cached, hog, one_too_many;
    ferry_texture texture;
    ferry_texture_desc desc = {sizeof desc, FERRY_TYPE(float), 1, 4096, 3072};
    configure("memory=64");
    assert_ok(ferry_device_open("cuda", &device));
    assert_ok(ferry_alloc(device, char, 32 * MIB, &cached));
    assert_ok(ferry_fill(ferry_default_queue(device), ferry_all(cached), ferry_value((char)1)));
    assert_ok(ferry_free(cached));
    assert_ok(ferry_texture_create(device, &desc, &texture));
    assert_ok(ferry_texture_destroy(texture));
    assert_ok(ferry_alloc(device, char, 40 * MIB, &hog));
    const char *held_at = last_call_site();
    assert_refused(ferry_alloc(device, char, 40 * MIB, &one_too_many), FERRY_OUT_OF_MEMORY, "hog",
                   held_at);
    assert_refused(ferry_texture_create(device, &desc, &texture), FERRY_OUT_OF_MEMORY, "hog");
    assert_ok(ferry_device_close(device));
}

ISOLATED_TEST(the_drivers_own_reason_is_quoted)
{
    static const char ptx[] = ".version 7.0\n";
    ferry_device device;
    ferry_kernel kernel;
    configure("");
    assert_ok(ferry_device_open("cuda", &device));
    assert_refused(ferry_kernel_load_cuda(device, ptx, sizeof ptx, "any", &kernel),
                   FERRY_INVALID_ARGUMENT, "CUDA_ERROR_INVALID_PTX", "holds no whole kernel");
    assert_ok(ferry_device_close(device));
}
