/* No error is lost or misplaced: unwritten and spoiled ranges, kept errors, the callback. */
#include "support/harness.h"
#include "support/kernels.h"

#include <stdio.h>

static ferry_status read_back(ferry_range range, size_t count)
{
    uint32_t *host = new_zeros(count * sizeof *host);
    return ferry_download(new_queue(test.device), ferry_host(host, count), range);
}

/* Has a fill refused for its type, and gives its site. */
static const char *spoil(ferry_range range)
{
    assert_refused(ferry_fill(test.queue, range, ferry_value(1.0f)), FERRY_WRONG_TYPE);
    return last_call_site();
}

TEST(each_status_has_its_name)
{
    assert_string_equal(ferry_status_name(FERRY_OK), "FERRY_OK");
    assert_string_equal(ferry_status_name(FERRY_BUSY), "FERRY_BUSY");
    assert_string_equal(ferry_status_name(FERRY_USER_ERROR), "FERRY_USER_ERROR");
    for (ferry_status status = FERRY_OK; status < FERRY_USER_ERROR; status++)
        assert_string_not_equal(ferry_status_name(status), ferry_status_name(status + 1));
    assert_non_null(ferry_status_name((ferry_status)1000));
    assert_string_equal(ferry_version(), FERRY_EXPECTED_VERSION);
}

TEST(each_kind_of_read_refuses_what_was_never_written)
{
    ferry_queue queue = new_queue(test.device);
    ferry_kernel add = new_kernel(test.device, &add_kernel);
    ferry_kernel advance = new_kernel(test.device, &advance_kernel);
    ferry_buffer x = new_mapped(test.device, uint32_t, 100);
    const char *allocated = last_call_site();
    ferry_buffer y = new_buffer(test.device, uint32_t, 100);
    ferry_section section;
    const uint32_t *data;

    assert_fails(read_back(ferry_all(x), 100), FERRY_NEVER_WRITTEN, "[0, 100)", allocated);
    assert_refused(ferry_copy(queue, ferry_all(y), ferry_all(x)), FERRY_NEVER_WRITTEN);
    assert_refused(ferry_upload_async(queue, ferry_all(y), ferry_all(x)), FERRY_NEVER_WRITTEN);
    assert_refused(ferry_host_begin(ferry_in(x), &data, &section), FERRY_NEVER_WRITTEN);
    assert_refused(
        ferry_launch(queue, add, ferry_over(100), ferry_out(y), ferry_in(x), ferry_value(1u)),
        FERRY_NEVER_WRITTEN, "\"add\"");
    assert_refused(ferry_launch(queue, advance, ferry_over(100), ferry_inout(x), ferry_value(1u),
                                ferry_value(1u)),
                   FERRY_NEVER_WRITTEN);
}

TEST(a_gap_of_one_element_is_found)
{
    ferry_buffer x = new_buffer(test.device, uint32_t, 100);
    assert_ok(ferry_fill(test.queue, ferry_slice(x, 0, 41), ferry_value(1u)));
    assert_ok(ferry_fill(test.queue, ferry_slice(x, 42, 58), ferry_value(1u)));
    assert_fails(read_back(ferry_all(x), 100), FERRY_NEVER_WRITTEN, "[41, 42)");
    assert_ok(ferry_fill(test.queue, ferry_slice(x, 41, 1), ferry_value(1u)));
    assert_filled(ferry_all(x), 100, 1);
}

TEST(the_padding_of_a_rectangle_stays_unwritten_until_assumed)
{
    ferry_buffer x = new_buffer(test.device, uint32_t, 160);
    ferry_range image = ferry_rect(x, 16, 0, 0, 10, 10);
    assert_ok(ferry_fill(test.queue, image, ferry_value(1u)));
    assert_fails(read_back(ferry_all(x), 160), FERRY_NEVER_WRITTEN, "[10, 16)");
    assert_fails(read_back(ferry_rect(x, 16, 1, 9, 10, 1), 10), FERRY_NEVER_WRITTEN);
    assert_ok(ferry_assume_written(ferry_rect(x, 16, 10, 0, 6, 10)));
    assert_ok(read_back(ferry_all(x), 160));
    assert_filled(image, 100, 1);
}

TEST(columns_side_by_side_add_up_to_just_what_they_cover)
{
    const size_t columns[] = {2, 3, 1, 0};
    ferry_buffer x = new_buffer(test.device, uint32_t, 4 * 5 * 3);
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        ferry_range column = ferry_box(x, 4, 5, columns[i], 1, 0, 1, 3, 2);
        assert_fails(read_back(ferry_box(x, 4, 5, columns[i], 3, 1, 1, 1, 1), 1),
                     FERRY_NEVER_WRITTEN);
        assert_ok(ferry_fill(test.queue, column, ferry_value(1u)));
    }
    assert_filled(ferry_box(x, 4, 5, 0, 1, 0, 4, 3, 2), 24, 1);
    assert_fails(read_back(ferry_slice(x, 4, 13), 13), FERRY_NEVER_WRITTEN, "[16, 17)");
    assert_fails(read_back(ferry_slice(x, 23, 2), 2), FERRY_NEVER_WRITTEN, "[23, 24)");
}

TEST(recycled_memory_starts_unwritten_and_unspoiled)
{
    ferry_buffer x = new_filled(test.device, 100, 1);
    spoil(ferry_slice(x, 0, 50));
    assert_ok(ferry_free(x));
    x = new_buffer(test.device, uint32_t, 100);
    assert_fails(read_back(ferry_all(x), 100), FERRY_NEVER_WRITTEN, "[0, 100)");
}

TEST(a_refused_call_spoils_its_output_and_nothing_else)
{
    ferry_buffer x = new_filled(test.device, 100, 7);
    const char *refused = spoil(ferry_slice(x, 40, 20));
    assert_fails(read_back(ferry_slice(x, 59, 2), 2), FERRY_WRONG_TYPE, refused, "float");
    assert_filled(ferry_slice(x, 0, 40), 40, 7);
    assert_filled(ferry_slice(x, 60, 40), 40, 7);
}

TEST(a_refused_download_leaves_host_memory_alone)
{
    ferry_buffer x = new_filled(test.device, 2, 7);
    uint32_t host[2] = {1, 2};
    spoil(ferry_slice(x, 1, 1));
    assert_refused(ferry_download(new_queue(test.device), ferry_host(host, 2), ferry_all(x)),
                   FERRY_WRONG_TYPE);
    assert_true(host[0] == 1 && host[1] == 2);
}

TEST(the_first_error_follows_the_data_across_calls_and_devices)
{
    ferry_kernel add = new_kernel(test.device, &add_kernel);
    ferry_buffer x = new_filled(test.device, 10, 1), y = new_filled(test.device, 10, 2);
    ferry_buffer far = new_filled(test.other, 10, 3);
    const char *first = spoil(ferry_all(x));
    assert_refused(
        ferry_launch(test.queue, add, ferry_over(10), ferry_out(y), ferry_in(x), ferry_value(1u)),
        FERRY_WRONG_TYPE, first);
    assert_ok(ferry_free(x));
    assert_refused(ferry_copy(test.queue, ferry_all(far), ferry_all(y)), FERRY_WRONG_TYPE, first);
    assert_refused(ferry_copy(test.queue, ferry_all(y), ferry_all(far)), FERRY_WRONG_TYPE, first);
}

TEST(the_first_error_survives_any_number_of_ignored_calls)
{
    ferry_kernel advance = new_kernel(test.device, &advance_kernel);
    ferry_buffer x = new_filled(test.device, 10, 1);
    const char *first = spoil(ferry_all(x));
    for (int i = 0; i < 1000; i++)
        assert_fails(ferry_launch(test.queue, advance, ferry_over(10), ferry_inout(x),
                                  ferry_value(1u), ferry_value(1u)),
                     FERRY_WRONG_TYPE, first);
    assert_in_range(strlen(ferry_error_message()), 1, 800);
}

TEST(overwriting_mends_just_what_it_covers)
{
    ferry_buffer x = new_filled(test.device, 100, 7);
    const char *refused = spoil(ferry_all(x));
    assert_ok(ferry_fill(test.queue, ferry_slice(x, 0, 99), ferry_value(8u)));
    assert_filled(ferry_slice(x, 0, 99), 99, 8);
    assert_fails(read_back(ferry_all(x), 100), FERRY_WRONG_TYPE, refused);
    assert_ok(ferry_assume_written(ferry_slice(x, 99, 1)));
    assert_filled(ferry_slice(x, 99, 1), 1, 7);
}

TEST(a_call_on_a_stale_queue_or_kernel_still_spoils)
{
    ferry_buffer x = new_filled(test.device, 10, 7), y = new_filled(test.device, 10, 7);
    assert_refused(ferry_fill((ferry_queue){0}, ferry_all(x), ferry_value(1u)), FERRY_STALE_HANDLE);
    assert_fails(read_back(ferry_all(x), 10), FERRY_STALE_HANDLE);
    assert_refused(ferry_launch(test.queue, (ferry_kernel){0}, ferry_over(10), ferry_out(y)),
                   FERRY_STALE_HANDLE);
    assert_fails(read_back(ferry_all(y), 10), FERRY_STALE_HANDLE);
}

TEST(a_write_past_the_end_spoils_what_it_was_meant_for)
{
    ferry_queue queue = new_queue(test.device);
    ferry_buffer x = new_filled(test.device, 100, 7);
    assert_refused(ferry_fill(queue, ferry_slice(x, 50, 51), ferry_value(1u)), FERRY_OUT_OF_RANGE);
    const char *refused = last_call_site();
    assert_fails(read_back(ferry_slice(x, 50, 50), 50), FERRY_OUT_OF_RANGE, refused);
}

TEST(a_queue_keeps_the_first_error_that_had_nothing_to_spoil)
{
    ferry_queue queue = new_queue(test.device);
    ferry_buffer zero = {0};
    bool idle;
    assert_refused(ferry_fill(queue, ferry_all(zero), ferry_value(1u)), FERRY_STALE_HANDLE);
    const char *first = last_call_site();
    assert_refused(ferry_launch(queue, new_kernel(test.device, &linger_kernel), ferry_over(1),
                                ferry_value(1.0)),
                   FERRY_WRONG_TYPE);

    assert_ok(ferry_queue_wait(test.queue));
    assert_refused(ferry_queue_status(queue, &idle), FERRY_STALE_HANDLE, first);
    assert_refused(ferry_queue_wait(queue), FERRY_STALE_HANDLE, first);
    assert_ok(ferry_queue_wait(queue));
}

TEST(destroying_a_queue_returns_the_error_that_it_kept)
{
    ferry_queue queue = new_queue(test.device);
    assert_refused(ferry_launch(queue, (ferry_kernel){0}, ferry_over(1)), FERRY_STALE_HANDLE);
    const char *refused = last_call_site();
    assert_refused(ferry_queue_destroy(queue), FERRY_STALE_HANDLE, refused);
}

TEST(closing_a_device_returns_an_error_that_nobody_collected)
{
    ferry_device device;
    assert_ok(ferry_device_open("cpu:7", &device));
    assert_refused(ferry_launch(ferry_default_queue(device), (ferry_kernel){0}, ferry_over(1)),
                   FERRY_STALE_HANDLE);
    const char *refused = last_call_site();
    assert_refused(ferry_device_close(device), FERRY_STALE_HANDLE, refused);
}

static ferry_status fail_in_turn(size_t index, void *)
{
    char expected[32];
    sprintf(expected, "thread %zu.", index);
    for (int round = 0; round < 200; round++)
        if (ferry_fail(FERRY_USER_ERROR, "thread %zu.", index) != FERRY_USER_ERROR ||
            !strstr(ferry_error_message(), expected))
            return FERRY_USER_ERROR;
    return FERRY_OK;
}

TEST(a_message_belongs_to_its_thread_and_outlasts_successes)
{
    assert_refused(ferry_fail(FERRY_USER_ERROR, "%d apples", 3), FERRY_USER_ERROR, "3 apples");
    run_threads(4, fail_in_turn, NULL);
    new_filled(test.device, 10, 1);
    assert_mentions(ferry_error_message(), "3 apples");
}

TEST(a_message_can_quote_the_one_before_it_and_be_of_any_length)
{
    assert_refused(ferry_fail(FERRY_USER_ERROR, "the cause"), FERRY_USER_ERROR);
    assert_refused(ferry_fail(FERRY_USER_ERROR, "no frame: %s", ferry_error_message()),
                   FERRY_USER_ERROR, "no frame", "the cause");
    assert_refused(ferry_fail(FERRY_USER_ERROR, "start%100000d", 1), FERRY_USER_ERROR, "start");
}

struct reports {
    int count;
    ferry_status status;
    char message[1024];
};

static void note_report(ferry_status status, const char *message, void *user)
{
    struct reports *reports = user;
    reports->count++;
    reports->status = status;
    snprintf(reports->message, sizeof reports->message, "%s", message);
    /* These take the locks that the failing call had. */
    bool idle;
    if (ferry_queue_status_at(TEST_HERE, test.queue, &idle) != FERRY_OK ||
        ferry_live_handles(NULL, 0) == 0)
        reports->count = -100;
}

static void remove_callback(uint64_t)
{
    ferry_on_error(NULL, NULL);
}

TEST(the_callback_hears_of_each_failure_once)
{
    struct reports *reports = new_zeros(sizeof *reports);
    ferry_buffer x = new_filled(test.device, 10, 1);
    ferry_device devices[FERRY_MAX_DEVICES];
    size_t count;
    at_test_end(remove_callback, 0);
    ferry_on_error(note_report, reports);

    spoil(ferry_all(x));
    assert_int_equal(reports->count, 1);
    assert_int_equal(reports->status, FERRY_WRONG_TYPE);
    assert_string_equal(reports->message, ferry_error_message());
    assert_refused(ferry_devices_open("cpu:7,abacus", devices, &count), FERRY_NO_DEVICE);
    assert_int_equal(reports->count, 2);

    /* Where there is no GPU, this one gets past a failure of its own. */
    assert_ok(ferry_device_open("auto", devices));
    assert_ok(ferry_device_close(devices[0]));
    ferry_on_error(NULL, NULL);
    spoil(ferry_all(x));
    assert_int_equal(reports->count, 2);
}
