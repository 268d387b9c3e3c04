/* Threads that would wait for each other get an error, or never come to that. */
#include "support/gate.h"

#include <stdatomic.h>

enum { COUNT = 100 };

struct held {
    ferry_buffer buffer;
    ferry_section section;
    const char *begun;
};

static struct held hold(ferry_device device, uint32_t value)
{
    struct held held = {new_pinned(device, uint32_t, COUNT)};
    uint32_t *data;
    assert_ok(ferry_host_begin(ferry_out(held.buffer), &data, &held.section));
    held.begun = last_call_site();
    for (size_t i = 0; i < COUNT; i++)
        data[i] = value;
    return held;
}

static ferry_status look_at(void *buffer)
{
    const uint32_t *data;
    ferry_section section;
    FERRY_TRY(ferry_host_begin(ferry_in(*(ferry_buffer *)buffer), &data, &section));
    return ferry_host_end(section);
}

static ferry_status do_nothing(void *)
{
    return FERRY_OK;
}

static ferry_status submit(size_t, void *batch)
{
    return ferry_batch_submit(test.queue, *(ferry_batch *)batch);
}

TEST(a_batch_can_be_changed_while_a_submission_waits_for_a_section)
{
    ferry_buffer first = new_filled(test.device, COUNT, 0),
                 second = new_filled(test.device, COUNT, 0);
    ferry_batch batch = new_batch(test.device);
    struct held held = hold(test.device, 7);
    assert_ok(ferry_batch_copy(batch, ferry_all(first), ferry_all(held.buffer)));
    struct test_threads *submitter = threads_start(1, submit, &batch);
    assert_blocked(submitter);
    assert_ok(ferry_batch_set_arg(batch, 0, 0, ferry_out(second)));
    assert_ok(ferry_host_end(held.section));
    threads_join(submitter);
    assert_filled(ferry_all(first), COUNT, 0);
    assert_filled(ferry_all(second), COUNT, 7);
}

TEST(a_batch_is_refused_on_the_thread_whose_section_it_needs)
{
    ferry_buffer x = new_filled(test.device, COUNT, 0);
    ferry_batch batch = new_batch(test.device);
    struct held held = hold(test.device, 7);
    assert_ok(ferry_batch_copy(batch, ferry_all(x), ferry_all(held.buffer)));
    assert_refused(ferry_batch_submit(test.queue, batch), FERRY_BUSY, held.begun);
    assert_ok(ferry_host_end(held.section));
    assert_fails(
        ferry_download(new_queue(test.device), ferry_host(&(uint32_t){0}, 1), ferry_slice(x, 0, 1)),
        FERRY_BUSY, "spoiled");
}

TEST(a_called_function_cannot_wait_for_its_callers_section)
{
    struct held held = hold(test.device, 7);
    assert_fails(ferry_worker_call(test.device, look_at, &held.buffer), FERRY_BUSY,
                 "waiting for this one", held.begun);
    assert_ok(ferry_host_end(held.section));
    assert_ok(ferry_worker_call(test.device, look_at, &held.buffer));
}

/* Whichever of the two comes second is refused, so the wait fails either way. */
TEST(a_close_does_not_hang_on_a_posted_function_that_needs_an_open_section)
{
    for (unsigned head_start_us = 0; head_start_us <= 20000; head_start_us += 20000) {
        ferry_device device;
        assert_ok(ferry_device_open("cpu:7", &device));
        struct held held = hold(test.device, 7);
        assert_ok(ferry_worker_post(device, look_at, &held.buffer));
        sleep_microseconds(head_start_us);
        assert_fails(ferry_device_close(device), FERRY_BUSY, "section");
        bool is_open = strstr(ferry_error_message(), "cpu:7 stays open");
        assert_ok(ferry_host_end(held.section));
        assert_int_equal(ferry_device_close(device), is_open ? FERRY_OK : FERRY_STALE_HANDLE);
    }
}

static ferry_status call_back(void *user)
{
    return ferry_worker_call(test.device, do_nothing, user);
}

static ferry_status call_the_other(void *user)
{
    return ferry_worker_call(test.other, call_back, user);
}

TEST(two_workers_cannot_wait_for_each_other)
{
    assert_fails(ferry_worker_call(test.device, call_the_other, NULL), FERRY_BUSY,
                 "is waiting for this thread");
}

enum { IN_A_CIRCLE = 3 };

struct circle {
    ferry_buffer buffers[IN_A_CIRCLE];
    atomic_uint holding, refused;
};

static ferry_status hold_and_reach(size_t index, void *user)
{
    struct circle *circle = user;
    uint32_t *data;
    ferry_section section;
    ferry_status begun = ferry_host_begin(ferry_out(circle->buffers[index]), &data, &section);
    for (circle->holding++; circle->holding < IN_A_CIRCLE;)
        sleep_microseconds(100);
    FERRY_TRY(begun);
    ferry_status status = look_at(&circle->buffers[(index + 1) % IN_A_CIRCLE]);
    circle->refused += status == FERRY_BUSY;
    FERRY_TRY(ferry_host_end(section));
    return status == FERRY_BUSY ? FERRY_OK : status;
}

TEST(one_of_a_circle_of_sections_is_refused)
{
    struct circle circle = {0};
    for (size_t i = 0; i < IN_A_CIRCLE; i++)
        circle.buffers[i] = new_pinned(test.device, uint32_t, COUNT);
    run_threads(IN_A_CIRCLE, hold_and_reach, &circle);
    assert_int_equal(circle.refused, 1);
}

/* A thread that is woken, and not yet running, must not be taken for one that still waits. */
static ferry_status take_in_order(size_t, void *user)
{
    ferry_buffer *buffers = user;
    for (int round = 0; round < 300; round++) {
        uint32_t *data;
        ferry_section outer, inner;
        FERRY_TRY(ferry_host_begin(ferry_out(buffers[1]), &data, &inner));
        FERRY_TRY(ferry_host_end(inner));
        FERRY_TRY(ferry_host_begin(ferry_out(buffers[0]), &data, &outer));
        FERRY_TRY(ferry_worker_call(test.device, look_at, &buffers[1]));
        FERRY_TRY(ferry_host_end(outer));
    }
    return FERRY_OK;
}

TEST(sections_that_are_taken_in_one_order_are_never_refused)
{
    run_threads(4, take_in_order,
                (ferry_buffer[]){new_pinned(test.device, uint32_t, COUNT),
                                 new_pinned(test.device, uint32_t, COUNT)});
}
