/* Many threads for a long time, and slow work beside fast. FERRY_TEST_SECONDS sets the time. */
#include "support/gate.h"
#include "support/kernels.h"
#include "support/usage.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#define MIB ((size_t)1 << 20)

enum { THREADS = 64, LARGEST = 100000 };

struct load {
    ferry_kernel add;
    atomic_bool stop;
    atomic_size_t rounds[THREADS];
    uint32_t *hosts[THREADS];
};

/* What a filter does for a frame, with nothing kept from one to the next. */
static ferry_status filter_frame(ferry_queue queue, ferry_kernel add, uint32_t *host, size_t count)
{
    ferry_buffer x, y;
    uint32_t first = host[0];
    for (size_t i = 0; i < count; i++)
        host[i] = first + (uint32_t)i;
    FERRY_TRY(ferry_alloc(test.device, uint32_t, count, &x));
    FERRY_TRY(ferry_alloc(test.device, uint32_t, count, &y));
    FERRY_TRY(ferry_upload(queue, ferry_all(x), ferry_host(host, count)));
    FERRY_TRY(
        ferry_launch(queue, add, ferry_over(count), ferry_out(y), ferry_in(x), ferry_value(1u)));
    FERRY_TRY(ferry_free(x));
    FERRY_TRY(ferry_download(queue, ferry_host(host, count), ferry_all(y)));
    for (size_t i = 0; i < count; i++)
        if (host[i] != first + i + 1)
            return ferry_fail(FERRY_USER_ERROR, "element %zu of %zu is wrong", i, count);
    return ferry_free(y);
}

/* The others take turns on the default queue, and so are slower. */
static bool has_own_queue(size_t thread)
{
    return thread % 4 != 0;
}

static ferry_status filter_frames(size_t index, void *user)
{
    static const size_t counts[] = {1, 100, 5000, 40000, 100, 5000, 1, LARGEST};
    struct load *load = user;
    while (!load->stop) {
        ferry_queue queue = test.queue;
        if (has_own_queue(index))
            FERRY_TRY(ferry_queue_create(test.device, &queue));
        for (size_t i = 0; i < COUNT_OF(counts); i++)
            FERRY_TRY(filter_frame(queue, load->add, load->hosts[index],
                                   counts[(index + i) % COUNT_OF(counts)]));
        if (has_own_queue(index))
            FERRY_TRY(ferry_queue_destroy(queue));
        load->rounds[index]++;
    }
    return FERRY_OK;
}

struct sample {
    size_t heap, resident, pool, device, rounds[THREADS];
};

/* Lasts longer on a machine so slow that the threads have not had a few rounds each, on average. */
static struct sample sample_after(struct load *load, struct test_threads *threads, size_t ms,
                                  size_t rounds_each)
{
    struct sample sample;
    size_t total;
    do {
        for (; ms >= 100; ms -= 100)
            sleep_microseconds(100000);
        ms = 100;
        total = 0;
        for (size_t i = 0; i < THREADS; i++)
            total += sample.rounds[i] = load->rounds[i];
    } while (total < rounds_each * THREADS && !threads_finished(threads));

    ferry_pool_stats stats = {sizeof stats};
    assert_ok(ferry_pool_get_stats(test.device, FERRY_DEVICE_MEMORY, &stats));
    ferry_device_info info = {sizeof info};
    assert_ok(ferry_device_get_info(test.device, &info));
    sample.device = info.memory_bytes - info.free_bytes;
    sample.heap = heap_bytes();
    sample.resident = resident_bytes();
    sample.pool = stats.used_bytes + stats.cached_bytes;
    printf("%zu rounds; heap %zu KiB, resident %zu KiB, pool %zu KiB, device %zu KiB\n", total,
           sample.heap >> 10, sample.resident >> 10, sample.pool >> 10, sample.device >> 10);
    return sample;
}

static void assert_none_starved(const struct sample *early, const struct sample *late,
                                bool own_queue)
{
    size_t fewest = SIZE_MAX, total = 0, threads = 0;
    for (size_t i = 0; i < THREADS; i++) {
        size_t rounds = late->rounds[i] - early->rounds[i];
        if (has_own_queue(i) != own_queue)
            continue;
        fewest = rounds < fewest ? rounds : fewest;
        total += rounds;
        threads++;
    }
    printf("on %s, the slowest thread had %zu rounds and the average %zu\n",
           own_queue ? "queues of their own" : "one queue", fewest, total / threads);
    assert_true(fewest > 0 && fewest >= total / threads / 10);
}

TEST(sixty_four_threads_all_advance_in_flat_memory)
{
    size_t ms = test_setting("FERRY_TEST_SECONDS", 2) * 1000;
    struct load *load = new_zeros(sizeof *load);
    load->add = new_kernel(test.device, &add_kernel);
    for (size_t i = 0; i < THREADS; i++)
        load->hosts[i] = new_random(LARGEST * sizeof(uint32_t), i);

    struct test_threads *threads = threads_start(THREADS, filter_frames, load);
    /* A queue gains an event with each of its first 1,024 calls, and a real driver's are large. */
    bool is_real = test.info.is_gpu && !test.on_stand_in;
    struct sample early = sample_after(load, threads, ms / 4, is_real ? 100 : 4);
    struct sample late = sample_after(load, threads, ms - ms / 4, is_real ? 250 : 24);
    load->stop = true;
    threads_join(threads);

    assert_none_starved(&early, &late, true);
    assert_none_starved(&early, &late, false);

    /* The pool may come to hold what all threads could need at one moment, but no more. */
    assert_in_range(late.pool, 0, THREADS * 2 * (LARGEST + 45101) * sizeof(uint32_t) * 9 / 8);
    size_t growth = late.pool > early.pool ? late.pool - early.pool : 0;
    assert_in_range(late.heap, 0, early.heap + growth + 16 * MIB);
    /* What the driver holds counts too. Elsewhere these two measure a sanitizer, or the machine. */
    if (is_real) {
        assert_in_range(late.resident, 0, early.resident + 64 * MIB);
        assert_in_range(late.device, 0, early.device + growth + 16 * MIB);
    }
}

enum { STUCK = 12, FRAME = 2 << 20 };

struct jam {
    ferry_queue queues[STUCK];
    ferry_buffer buffers[STUCK];
    uint32_t *hosts[STUCK];
};

static ferry_status transfer_behind_gate(size_t i, void *user)
{
    const struct jam *jam = user;
    ferry_range all = ferry_all(jam->buffers[i]);
    ferry_host_range host = ferry_host(jam->hosts[i], FRAME);
    return i % 2 ? ferry_upload(jam->queues[i], all, host)
                 : ferry_download(jam->queues[i], host, all);
}

TEST(transfers_behind_a_slow_kernel_hold_up_no_other)
{
    struct jam jam;
    ferry_queue slow = new_queue(test.device);
    ferry_buffer x = new_buffer(test.device, uint32_t, FRAME);
    const uint32_t *frame = new_random(FRAME * sizeof *frame, 1);
    struct gate *gate = new_gate(test.device);
    ferry_event event;
    for (uint32_t i = 0; i < STUCK; i++) {
        jam.queues[i] = new_queue(test.device);
        jam.buffers[i] = new_filled(test.device, FRAME, 99);
        jam.hosts[i] = new_zeros(FRAME * sizeof(uint32_t));
    }
    assert_ok(ferry_device_warm_up(test.device));

    gate_close(gate, slow);
    assert_ok(ferry_event_record(slow, &event));
    for (uint32_t i = 0; i < STUCK; i++) {
        assert_ok(ferry_queue_after(jam.queues[i], event));
        assert_ok(ferry_fill(jam.queues[i], ferry_all(jam.buffers[i]), ferry_value(i)));
    }
    struct test_threads *stuck = threads_start(STUCK, transfer_behind_gate, &jam);
    assert_blocked(stuck);
    sleep_microseconds(50000);
    assert_ok(ferry_upload(test.queue, ferry_all(x), ferry_host(frame, FRAME)));
    assert_holds(ferry_all(x), frame, FRAME);
    gate_open(gate);

    threads_join(stuck);
    for (uint32_t i = 0; i < STUCK; i++) {
        assert_filled(ferry_all(jam.buffers[i]), FRAME, i % 2 ? 0 : i);
        assert_int_equal(jam.hosts[i][FRAME - 1], i % 2 ? 0 : i);
    }
}

static ferry_status spin(size_t, void *stop)
{
    while (!*(atomic_bool *)stop)
        continue;
    return FERRY_OK;
}

/* The crew then confines its own threads, and steps aside for the caller. */
TEST(transfers_on_busy_cores_are_right_and_leave_the_callers_cores_alone)
{
    cpu_set_t before, after;
    ferry_buffer x = new_buffer(test.device, uint32_t, FRAME);
    const uint32_t *frames = new_random((FRAME + 20) * sizeof *frames, 1);
    uint32_t *back = new_zeros(FRAME * sizeof *back);
    assert_int_equal(sched_getaffinity(0, sizeof before, &before), 0);

    atomic_bool stop = false;
    struct test_threads *spinners = threads_start((size_t)CPU_COUNT(&before), spin, &stop);
    size_t right = 0;
    for (size_t i = 0; i < 20; i++)
        right +=
            ferry_upload(test.queue, ferry_all(x), ferry_host(frames + i, FRAME)) == FERRY_OK &&
            ferry_download(test.queue, ferry_host(back, FRAME), ferry_all(x)) == FERRY_OK &&
            memcmp(back, frames + i, FRAME * sizeof *back) == 0;
    stop = true;
    threads_join(spinners);
    assert_int_equal(right, 20);
    assert_int_equal(sched_getaffinity(0, sizeof after, &after), 0);
    assert_true(CPU_EQUAL(&before, &after));
}
