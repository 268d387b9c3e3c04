/* Work for test_trace.py, which runs these one at a time and reads their timelines. */
#include "support/gate.h"
#include "support/kernels.h"
#include "support/usage.h"

#include <signal.h>
#include <stdlib.h>

static ferry_queue named_queue(const char *label)
{
    ferry_queue queue = new_queue(test.device);
    assert_ok(ferry_label(queue, label));
    return queue;
}

static ferry_buffer named_buffer(const char *label)
{
    ferry_buffer buffer = new_buffer(test.device, uint32_t, 100);
    assert_ok(ferry_label(buffer, label));
    return buffer;
}

TEST(one_queue_waits_for_another)
{
    ferry_queue producer = named_queue("producer"), consumer = named_queue("consumer");
    ferry_buffer x = named_buffer("shared"), y = named_buffer("private");
    ferry_kernel linger = new_kernel(test.device, &linger_kernel);
    ferry_kernel count_from = new_kernel(test.device, &count_from_kernel);
    struct gate *gate = new_gate(test.device);
    assert_ok(ferry_fill(consumer, ferry_all(y), ferry_value(0u)));

    gate_close(gate, producer);
    assert_ok(ferry_launch(producer, linger, ferry_over(1), ferry_value(20000u)));
    assert_ok(ferry_launch(producer, count_from, ferry_over(100), ferry_out(x), ferry_value(0u)));
    assert_ok(ferry_copy(consumer, ferry_all(y), ferry_all(x)));
    gate_open(gate);
    assert_ok(ferry_queue_wait(consumer));
}

static ferry_status fill_often(size_t thread, void *buffer)
{
    for (int i = 0; i < 200; i++)
        FERRY_TRY(ferry_fill(test.queue, ferry_slice(*(ferry_buffer *)buffer, thread, 1),
                             ferry_value(1u)));
    return FERRY_OK;
}

TEST(four_threads_fill)
{
    ferry_buffer x = named_buffer("x");
    run_threads(4, fill_often, &x);
}

TEST(labels_and_sites_are_odd)
{
    ferry_queue queue = named_queue("\"}],\\ \xc3\xa9 \xff\xed\xa0\x80");
    ferry_buffer x = named_buffer("%s\",\"ph\":\"");
    char *file = new_zeros(10000);
    memset(file, '\n', 9999);
    assert_ok(ferry_fill_at((ferry_site){file, 1}, queue, ferry_all(x), ferry_value(1u)));
    assert_fails(ferry_fill(queue, ferry_slice(x, 0, 101), ferry_value(1u)), FERRY_OUT_OF_RANGE,
                 "101");
    ferry_queue_destroy(queue);
}

TEST(the_process_is_killed)
{
    new_filled(test.device, 100, 1);
    raise(SIGKILL);
}

TEST(the_process_exits_with_no_further_call)
{
    assert_ok(ferry_fill(test.queue, ferry_all(named_buffer("last")), ferry_value(1u)));
    sleep_microseconds(500000);
    exit(0);
}

TEST(a_long_run_stays_in_bounds)
{
    ferry_queue queues[] = {named_queue("a"), named_queue("b")};
    ferry_buffer x = named_buffer("x");
    size_t before = 0;
    for (int i = 0; i < 12000; i++) {
        assert_ok(ferry_fill(queues[i % 2], ferry_all(x), ferry_value(1u)));
        if (i % 50 == 49)
            assert_ok(ferry_queue_wait(queues[1]));
        if (i == 3999)
            before = heap_bytes();
    }
    assert_in_range(heap_bytes(), 0, before + 200000);
}
