/* The common mistakes of CUDA host code, made with ferry. Each is harmless or explained. */
#include "support/harness.h"
#include "support/kernels.h"

enum { COUNT = 1 << 16, PARTS = 4, PART = COUNT / PARTS };

TEST(an_offset_in_bytes_on_the_device_side_is_explained)
{
    ferry_queue queue = new_queue(test.device);
    float *samples = new_zeros(COUNT * sizeof *samples);
    ferry_buffer input = new_buffer(test.device, float, COUNT);
    const char *allocated = last_call_site();
    assert_ok(ferry_label(input, "input"));
    assert_refused(ferry_upload(queue, ferry_slice(input, PART * sizeof(float), PART),
                                ferry_host_slice(ferry_host(samples, COUNT), PART, PART)),
                   FERRY_OUT_OF_RANGE, "\"input\"", "65536", "bytes and elements", allocated);
}

TEST(an_offset_in_bytes_on_the_host_side_is_explained)
{
    float *samples = new_zeros(COUNT * sizeof *samples);
    ferry_buffer input = new_buffer(test.device, float, COUNT);
    ferry_host_range part =
        ferry_host_slice(ferry_host(samples, COUNT), PART * sizeof(float), PART);
    assert_refused(ferry_upload(test.queue, ferry_slice(input, PART, PART), part),
                   FERRY_OUT_OF_RANGE, "host", "65536", "bytes and elements");
}

TEST(a_count_in_bytes_is_explained)
{
    ferry_queue queue = new_queue(test.device);
    float *samples = new_zeros(COUNT * sizeof *samples);
    ferry_buffer input = new_buffer(test.device, float, COUNT);
    assert_refused(
        ferry_fill(queue, ferry_slice(input, 0, COUNT * sizeof(float)), ferry_value(0.f)),
        FERRY_OUT_OF_RANGE, "262144", "65536", "bytes and elements");
    assert_refused(
        ferry_upload(queue, ferry_all(input), ferry_host(samples, COUNT / sizeof(float))),
        FERRY_OUT_OF_RANGE, "16384", "65536", "bytes and elements");
}

TEST(a_number_without_ferry_value_is_explained)
{
    ferry_buffer x = new_filled(test.device, 8, 1), y = new_buffer(test.device, uint32_t, 8);
    /* What C makes of a bare 2 among the arguments. */
    assert_refused(ferry_launch(test.queue, new_kernel(test.device, &add_kernel), ferry_over(8),
                                ferry_out(y), ferry_in(x), ((ferry_arg){(ferry_use)2})),
                   FERRY_WRONG_TYPE, "argument 3", "needs ferry_value()");
}

TEST(a_void_pointer_is_explained)
{
    ferry_buffer x = new_buffer(test.device, float, 8);
    assert_refused(ferry_upload(test.queue, ferry_all(x), ferry_host(new_zeros(32), 8)),
                   FERRY_WRONG_TYPE, "void *");
}

TEST(a_buffer_that_went_with_its_device_says_so)
{
    ferry_device device;
    ferry_buffer x;
    assert_ok(ferry_device_open("cpu:7", &device));
    assert_ok(ferry_alloc(device, float, 8, &x));
    assert_ok(ferry_device_close(device));
    const char *closed = last_call_site();
    assert_refused(ferry_free(x), FERRY_STALE_HANDLE, closed, "its device was closed");
}

TEST(an_offset_and_a_count_both_in_bytes_are_explained)
{
    ferry_buffer input = new_buffer(test.device, float, 1000);
    assert_refused(
        ferry_assume_written(ferry_slice(input, 700 * sizeof(float), 290 * sizeof(float))),
        FERRY_OUT_OF_RANGE, "bytes and elements");
}

TEST(the_hint_knows_the_size_of_a_struct)
{
    struct point {
        float x, y, z;
    } points[120] = {0};
    ferry_buffer cloud = new_buffer(test.device, struct point, COUNT_OF(points));
    assert_refused(ferry_upload(test.queue, ferry_slice(cloud, 0, 10), ferry_host(points, 120)),
                   FERRY_OUT_OF_RANGE, "12", "bytes and elements");
}

TEST(a_size_that_is_merely_wrong_gets_no_hint)
{
    float *samples = new_zeros(COUNT * sizeof *samples);
    ferry_buffer input = new_buffer(test.device, float, COUNT);
    assert_refused(ferry_upload(test.queue, ferry_all(input), ferry_host(samples, COUNT - 1)),
                   FERRY_OUT_OF_RANGE, "65535", "65536");
    assert_null(strstr(ferry_error_message(), "bytes and elements"));
    assert_refused(ferry_assume_written(ferry_slice(input, 1, COUNT)), FERRY_OUT_OF_RANGE);
    assert_null(strstr(ferry_error_message(), "bytes and elements"));
}

TEST(an_upload_of_a_quarter_of_the_data_is_found_by_its_reader)
{
    uint32_t *samples = new_zeros(COUNT * sizeof *samples);
    ferry_kernel add = new_kernel(test.device, &add_kernel);
    ferry_buffer input, output = new_buffer(test.device, uint32_t, COUNT);
    assert_ok(ferry_alloc(test.device, uint32_t, COUNT, &input));
    const char *allocated = last_call_site();
    assert_ok(ferry_upload(test.queue, ferry_slice(input, 0, PART), ferry_host(samples, PART)));
    const char *uploaded = last_call_site();
    assert_ok(ferry_queue_wait(test.queue));

    assert_refused(ferry_launch(test.queue, add, ferry_over(COUNT), ferry_out(output),
                                ferry_in(input), ferry_value(1u)),
                   FERRY_NEVER_WRITTEN, "launch of \"add\"", "\"input\"[0, 65536)",
                   "[16384, 65536) was never written", uploaded, "quarter", "bytes and elements",
                   allocated, test.info.name);
    assert_ok(ferry_free(input));
}

TEST(a_quarter_of_each_part_is_found_too)
{
    uint32_t *samples = new_zeros(COUNT * sizeof *samples);
    ferry_kernel add = new_kernel(test.device, &add_kernel);
    ferry_buffer input = new_buffer(test.device, uint32_t, COUNT);
    ferry_buffer output = new_buffer(test.device, uint32_t, PART);
    for (size_t at = 0; at < COUNT; at += PART) {
        ferry_queue queue = new_queue(test.device);
        assert_ok(
            ferry_upload(queue, ferry_slice(input, at, PART / 4), ferry_host(samples, PART / 4)));
        const char *uploaded = last_call_site();
        assert_refused(ferry_launch(queue, add, ferry_over(PART), ferry_out(output),
                                    ferry_in(ferry_slice(input, at, PART)), ferry_value(1u)),
                       FERRY_NEVER_WRITTEN, uploaded, "bytes and elements");
    }
}

TEST(a_program_that_ignores_a_failure_does_not_get_the_last_frame_again)
{
    ferry_queue queue = new_queue(test.device);
    ferry_kernel add = new_kernel(test.device, &add_kernel);
    ferry_buffer input = new_filled(test.device, 100, 1), output = new_filled(test.device, 100, 2);
    uint32_t frame[100] = {0};

    ferry_status ignored = ferry_upload(queue, ferry_all(input), ferry_host(frame, 99));
    const char *upload = last_call_site();
    ignored |= ferry_launch(queue, add, ferry_over(100), ferry_out(output), ferry_in(input),
                            ferry_value(1u));
    (void)ignored;
    assert_refused(ferry_download(queue, ferry_host(frame, 100), ferry_all(output)),
                   FERRY_OUT_OF_RANGE, upload, "99");
}

struct filter {
    ferry_device device;
    ferry_kernel kernel;
    ferry_buffer frame;
};

static ferry_status build_filter(size_t, void *user)
{
    struct filter *filter = user;
    FERRY_TRY(ferry_device_open(test.info.name, &filter->device));
    FERRY_TRY(ferry_kernel_load(filter->device, &count_from_kernel, &filter->kernel));
    return ferry_alloc(filter->device, uint32_t, 3, &filter->frame);
}

static ferry_status run_filter(size_t, void *user)
{
    struct filter *filter = user;
    return ferry_launch(ferry_default_queue(filter->device), filter->kernel, ferry_over(3),
                        ferry_out(filter->frame), ferry_value(5u));
}

static ferry_status destroy_filter(size_t, void *user)
{
    struct filter *filter = user;
    FERRY_TRY(ferry_free(filter->frame));
    FERRY_TRY(ferry_kernel_destroy(filter->kernel));
    return ferry_device_close(filter->device);
}

TEST(handles_outlive_the_threads_that_made_and_used_them)
{
    struct filter filter;
    run_threads(1, build_filter, &filter);
    run_threads(1, run_filter, &filter);
    assert_holds(ferry_all(filter.frame), ((uint32_t[]){5, 6, 7}), 3);
    run_threads(1, destroy_filter, &filter);
}

TEST(memory_of_another_device_is_refused_with_both_names)
{
    ferry_kernel count_from = new_kernel(test.device, &count_from_kernel);
    ferry_buffer far = new_buffer(test.other, uint32_t, 10);
    const char *allocated = last_call_site();
    assert_refused(
        ferry_launch(test.queue, count_from, ferry_over(10), ferry_out(far), ferry_value(0u)),
        FERRY_WRONG_DEVICE, test.info.name, test.other_info.name, allocated);
}
