/* Queues and events. */
#include "support/gate.h"

static bool is_idle(ferry_queue queue)
{
    bool idle;
    assert_ok(ferry_queue_status(queue, &idle));
    return idle;
}

static bool has_finished(ferry_event event)
{
    bool finished;
    assert_ok(ferry_event_status(event, &finished));
    return finished;
}

static ferry_event record(ferry_queue queue)
{
    ferry_event event;
    assert_ok(ferry_event_record(queue, &event));
    return event;
}

TEST(status_tells_without_waiting)
{
    ferry_queue queue = new_queue(test.device);
    struct gate *gate = new_gate(test.device);
    assert_true(is_idle(queue));
    gate_close(gate, queue);
    assert_false(is_idle(queue));
    gate_open(gate);
    while (!is_idle(queue))
        sleep_microseconds(100);
}

TEST(an_event_marks_the_work_before_it_and_no_more)
{
    ferry_queue queue = new_queue(test.device);
    struct gate *first = new_gate(test.device), *second = new_gate(test.device);
    ferry_event start = record(queue);
    gate_close(first, queue);
    ferry_event between = record(queue);
    gate_close(second, queue);
    ferry_event end = record(queue);

    assert_ok(ferry_event_wait(start));
    assert_false(has_finished(between));
    gate_open(first);
    assert_ok(ferry_event_wait(between));
    assert_true(has_finished(between));
    assert_false(has_finished(end));
    gate_open(second);
}

TEST(a_zero_event_has_finished)
{
    assert_true(has_finished((ferry_event){0}));
    assert_ok(ferry_event_wait((ferry_event){0}));
    assert_ok(ferry_queue_after(test.queue, (ferry_event){0}));
}

TEST(an_event_outlives_its_queue_and_means_nothing_to_the_next)
{
    ferry_queue queue = new_queue(test.device);
    struct gate *first = new_gate(test.device), *second = new_gate(test.device);
    gate_close(first, queue);
    ferry_event event = record(queue);
    assert_ok(ferry_queue_destroy(queue));
    assert_false(has_finished(event));

    ferry_queue next = new_queue(test.device);
    assert_ok(ferry_queue_wait(next));
    gate_open(first);
    assert_ok(ferry_event_wait(event));
    gate_close(second, new_queue(test.device));
    assert_true(has_finished(event));
    gate_open(second);
}

TEST(a_queue_can_wait_for_an_event_of_any_device)
{
    if (test.info.is_gpu != test.other_info.is_gpu)
        skip_because("between a GPU and a CPU device it is the caller that waits");
    ferry_queue first = new_queue(test.device);
    ferry_queue later[] = {new_queue(test.device), new_queue(test.other)};
    struct gate *gate = new_gate(test.device);
    gate_close(gate, first);
    for (size_t i = 0; i < COUNT_OF(later); i++) {
        assert_ok(ferry_queue_after(later[i], record(first)));
        assert_held(later[i]);
        assert_false(has_finished(record(later[i])));
    }
    gate_open(gate);
    assert_ok(ferry_queue_wait(later[1]));
    assert_true(is_idle(first));
}

TEST(the_default_queue_cannot_be_destroyed)
{
    assert_refused(ferry_queue_destroy(test.queue), FERRY_INVALID_ARGUMENT, "default");
    assert_true(is_idle(test.queue));
}

TEST(missing_results_and_forged_events_are_refused)
{
    ferry_queue queue = new_queue(test.device);
    assert_refused(ferry_queue_create(test.device, NULL), FERRY_INVALID_ARGUMENT);
    assert_refused(ferry_queue_status(queue, NULL), FERRY_INVALID_ARGUMENT);
    assert_refused(ferry_event_record(queue, NULL), FERRY_INVALID_ARGUMENT);
    assert_refused(ferry_event_status((ferry_event){0}, NULL), FERRY_INVALID_ARGUMENT);
    assert_refused(ferry_event_wait((ferry_event){UINT64_MAX}), FERRY_STALE_HANDLE);
    assert_refused(ferry_queue_after(queue, (ferry_event){UINT64_MAX}), FERRY_STALE_HANDLE);
}

TEST(a_device_has_at_most_1024_queues_at_a_time)
{
    ferry_device device;
    ferry_queue last = {0}, extra;
    assert_ok(ferry_device_open("cpu:7", &device));
    for (int i = 1; i < 1024; i++)
        assert_ok(ferry_queue_create(device, &last));
    assert_refused(ferry_queue_create(device, &extra), FERRY_OUT_OF_MEMORY, "1024");
    for (int i = 0; i < 5000; i++) {
        assert_ok(ferry_queue_destroy(last));
        assert_ok(ferry_queue_create(device, &last));
    }
    assert_ok(ferry_device_close(device));
}

static ferry_status flood(size_t, void *user)
{
    for (uint32_t i = 0; i <= 3000; i++)
        FERRY_TRY(ferry_fill(test.queue, ferry_all(*(ferry_buffer *)user), ferry_value(i)));
    return FERRY_OK;
}

TEST(a_caller_far_ahead_of_its_queue_waits)
{
    ferry_buffer x = new_filled(test.device, 10, 0);
    struct gate *gate = new_gate(test.device);
    gate_close(gate, test.queue);
    struct test_threads *caller = threads_start(1, flood, &x);
    sleep_microseconds(100000);
    assert_blocked(caller);
    gate_open(gate);
    threads_join(caller);
    assert_filled(ferry_all(x), 10, 3000);
}
