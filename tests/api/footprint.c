/* What ferry takes from the process: nothing when idle, and no more as the calls add up. */
#include "support/gate.h"
#include "support/usage.h"

#include <time.h>

static double cpu_seconds_in_a_nap(void)
{
    sleep_microseconds(50000); /* threads may spin a little before they sleep */
    clock_t before = clock();
    sleep_microseconds(300000);
    return (double)(clock() - before) / CLOCKS_PER_SEC;
}

static ferry_status carry_on(ferry_status outcome, void *)
{
    return outcome;
}

TEST(an_idle_ferry_uses_no_cpu)
{
    enum { COUNT = 4 << 20 };
    ferry_event event;
    assert_ok(ferry_device_warm_up(test.device));
    assert_filled(ferry_all(new_filled(test.device, COUNT, 1)), COUNT, 1);
    keep_busy(new_queue(test.device), 1000);
    keep_busy(test.queue, 1000);
    assert_ok(ferry_event_record(test.queue, &event));
    assert_ok(ferry_worker_post_after(test.device, event, carry_on, NULL));
    assert_ok(ferry_worker_wait(test.device));
    /* One spinning thread would take thirty times this. */
    assert_true(cpu_seconds_in_a_nap() < 0.01);
}

static size_t heap_when_idle(const ferry_queue queues[3])
{
    for (int i = 0; i < 3; i++)
        assert_ok(ferry_queue_wait(queues[i]));
    return heap_bytes();
}

/* The heap is no larger after ten times the calls that warmed it up. */
static void assert_bounded(void (*call)(ferry_queue queue, ferry_buffer x, size_t i), size_t count)
{
    const size_t calls = test.info.is_gpu ? 4000 : 15000;
    ferry_queue queues[] = {new_queue(test.device), new_queue(test.device), new_queue(test.device)};
    ferry_buffer x = new_filled(test.device, count, 0);
    size_t settled = 0;
    for (size_t i = 0; i < 11 * calls; i++) {
        if (i == calls)
            settled = heap_when_idle(queues);
        call(queues[i / 16 % 3], x, i);
    }
    assert_in_range(heap_when_idle(queues), 0, settled + (1 << 20));
}

enum { MANY = 1 << 20 };

static void write_a_new_element(ferry_queue queue, ferry_buffer x, size_t i)
{
    assert_ok(ferry_fill(queue, ferry_slice(x, i * 7919 % MANY, 1), ferry_value(1u)));
}

TEST(bookkeeping_is_bounded_over_scattered_writes)
{
    assert_bounded(write_a_new_element, MANY);
}

static void read_a_new_slice_into_a_new_buffer(ferry_queue queue, ferry_buffer x, size_t i)
{
    ferry_buffer brief;
    assert_ok(ferry_alloc(test.device, uint32_t, 8, &brief));
    assert_ok(ferry_copy(queue, ferry_all(brief), ferry_slice(x, i * 3, 8)));
    assert_ok(ferry_free(brief));
}

TEST(bookkeeping_is_bounded_over_reads_and_allocations)
{
    assert_bounded(read_a_new_slice_into_a_new_buffer, MANY);
}

static void spoil_and_mend(ferry_queue queue, ferry_buffer x, size_t i)
{
    assert_fails(ferry_fill(queue, ferry_slice(x, i, 1), ferry_value(1.f)), FERRY_WRONG_TYPE);
    assert_ok(ferry_assume_written(ferry_slice(x, i, 1)));
}

TEST(bookkeeping_is_bounded_over_errors)
{
    assert_bounded(spoil_and_mend, MANY);
}

TEST(bookkeeping_does_not_grow_with_the_rows_of_a_column)
{
    enum { FRAMES = 2000000, CHANNELS = 3 };
    ferry_buffer sound = new_buffer(test.device, uint32_t, (FRAMES * CHANNELS));
    size_t before = heap_bytes();
    for (size_t channel = 0; channel < CHANNELS; channel++) {
        assert_ok(ferry_fill(test.queue, ferry_rect(sound, CHANNELS, channel, 0, 1, FRAMES),
                             ferry_value(1u)));
        assert_in_range(heap_bytes(), 0, before + (1 << 20));
    }
    assert_filled(ferry_all(sound), FRAMES * CHANNELS, 1);
}
