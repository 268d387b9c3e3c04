/* Several threads on the same handles at once, even while one of them releases those. */
#include "support/harness.h"
#include "support/kernels.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { THREADS = 6, COUNT = 256 };

struct shared {
    ferry_kernel add, advance;
    ferry_buffer x, y;
};

static ferry_status increment_often(size_t index, void *user)
{
    const struct shared *shared = user;
    ferry_queue own;
    FERRY_TRY(ferry_queue_create(test.device, &own));
    for (size_t i = 0; i < 300; i++)
        FERRY_TRY(ferry_launch((i + index) % 3 ? own : test.queue, shared->advance,
                               ferry_over(COUNT), ferry_inout(shared->x), ferry_value(1u),
                               ferry_value(1u)));
    return ferry_queue_destroy(own);
}

TEST(concurrent_updates_of_one_range_are_never_lost)
{
    struct shared shared = {.advance = new_kernel(test.device, &advance_kernel),
                            .x = new_filled(test.device, COUNT, 0)};
    run_threads(THREADS, increment_often, &shared);
    assert_filled(ferry_all(shared.x), COUNT, THREADS * 300);
}

static ferry_status copy_to_and_fro(size_t index, void *user)
{
    const struct shared *shared = user;
    ferry_range ends[] = {ferry_all(shared->x), ferry_all(shared->y)};
    for (size_t i = 0; i < 50; i++)
        FERRY_TRY(ferry_copy(i % 2 ? test.queue : test.other_queue, ends[index % 2],
                             ends[1 - index % 2]));
    return FERRY_OK;
}

TEST(copies_in_opposite_directions_do_not_deadlock)
{
    struct shared shared = {.x = new_filled(test.device, COUNT, 4),
                            .y = new_filled(test.other, COUNT, 4)};
    run_threads(THREADS, copy_to_and_fro, &shared);
    assert_filled(ferry_all(shared.y), COUNT, 4);
}

enum { LARGE = 600001 };

/* Writers upload one value each; a reader must never see two of them mixed. */
static ferry_status write_or_read_whole(size_t index, void *user)
{
    const struct shared *shared = user;
    uint32_t *host = malloc(LARGE * sizeof *host);
    ferry_queue queue;
    ferry_status status = ferry_queue_create(test.device, &queue);
    memset(host, (int)index, LARGE * sizeof *host);
    for (int round = 0; round < 8 && status == FERRY_OK; round++) {
        status = index % 2 ? ferry_upload(queue, ferry_all(shared->x), ferry_host(host, LARGE))
                           : ferry_download(queue, ferry_host(host, LARGE), ferry_all(shared->x));
        if (status == FERRY_OK && memcmp(host, host + 1, (LARGE - 1) * sizeof *host) != 0)
            status = ferry_fail(FERRY_USER_ERROR, "a download saw part of an upload");
    }
    free(host);
    ferry_queue_destroy(queue);
    return status;
}

TEST(concurrent_staged_transfers_are_whole_and_share_a_small_ring)
{
    struct shared shared = {.x = new_filled(test.device, LARGE, 0)};
    limit_process(0, 1 << 20);
    run_threads(THREADS, write_or_read_whole, &shared);
    assert_in_range(ferry_ring_bytes(), 0, 1 << 20);
}

struct doomed {
    ferry_device device;
    ferry_queue queue;
    ferry_kernel kernel;
    ferry_buffer x;
    ferry_batch batch;
    atomic_int calls;
};

static ferry_status do_nothing(void *)
{
    return FERRY_OK;
}

static ferry_status use_once(struct doomed *doomed)
{
    uint32_t host[COUNT] = {0};
    ferry_buffer extra;
    ferry_queue lane;
    FERRY_TRY(ferry_launch(doomed->queue, doomed->kernel, ferry_over(COUNT), ferry_out(doomed->x),
                           ferry_value(1u)));
    FERRY_TRY(ferry_batch_submit(doomed->queue, doomed->batch));
    FERRY_TRY(ferry_upload(doomed->queue, ferry_all(doomed->x), ferry_host(host, COUNT)));
    FERRY_TRY(ferry_download(doomed->queue, ferry_host(host, COUNT), ferry_all(doomed->x)));
    FERRY_TRY(ferry_worker_post(doomed->device, do_nothing, NULL));
    FERRY_TRY(ferry_alloc(doomed->device, float, 10, &extra));
    FERRY_TRY(ferry_free(extra));
    FERRY_TRY(ferry_queue_create(doomed->device, &lane));
    FERRY_TRY(ferry_queue_destroy(lane));
    return ferry_queue_wait(doomed->queue);
}

static ferry_status use_until_stale(size_t, void *user)
{
    struct doomed *doomed = user;
    ferry_status status;
    do {
        doomed->calls++;
    } while ((status = use_once(doomed)) == FERRY_OK);
    return status == FERRY_STALE_HANDLE ? FERRY_OK : status;
}

static struct test_threads *start_using(struct doomed *doomed, ferry_device device)
{
    *doomed = (struct doomed){device, new_queue(device), new_kernel(device, &count_from_kernel),
                              new_filled(device, COUNT, 0), new_batch(device)};
    assert_ok(ferry_batch_fill(doomed->batch, ferry_all(doomed->x), ferry_value(2u)));
    struct test_threads *users = threads_start(3, use_until_stale, doomed);
    while (doomed->calls < 6 && !threads_finished(users))
        sleep_microseconds(50);
    return users;
}

TEST(releasing_a_handle_in_use_only_makes_it_stale)
{
    for (int round = 0; round < 40; round++) {
        struct doomed doomed;
        struct test_threads *users = start_using(&doomed, test.device);
        assert_ok(round % 4 == 0   ? ferry_free(doomed.x)
                  : round % 4 == 1 ? ferry_queue_destroy(doomed.queue)
                  : round % 4 == 2 ? ferry_kernel_destroy(doomed.kernel)
                                   : ferry_batch_destroy(doomed.batch));
        threads_join(users);
    }
}

TEST(closing_a_device_in_use_only_makes_it_stale)
{
    for (int round = 0; round < 40; round++) {
        struct doomed doomed;
        ferry_device device;
        assert_ok(ferry_device_open(test.on_stand_in ? "cuda:1/private" : "cpu:7", &device));
        struct test_threads *users = start_using(&doomed, device);
        ferry_status closed = ferry_device_close(device);
        threads_join(users);
        /* A call that lost the race may have left its error with the queue. */
        assert_true(closed == FERRY_OK || closed == FERRY_STALE_HANDLE);
    }
}

static ferry_status open_use_and_close(size_t, void *)
{
    for (int round = 0; round < 50; round++) {
        ferry_device device;
        ferry_buffer x;
        FERRY_TRY(ferry_device_open(test.on_stand_in ? "cuda:1/private" : "cpu:7", &device));
        FERRY_TRY(ferry_alloc(device, uint32_t, COUNT, &x));
        FERRY_TRY(ferry_fill(ferry_default_queue(device), ferry_all(x), ferry_value(1u)));
        FERRY_TRY(ferry_free(x));
        FERRY_TRY(ferry_device_close(device));
    }
    return FERRY_OK;
}

TEST(threads_open_and_close_the_same_device)
{
    run_threads(THREADS, open_use_and_close, NULL);
}

struct readers {
    ferry_buffer x;
    atomic_int reads;
    atomic_bool written;
};

enum { PATIENCE = 2000 };

/* There is hardly a moment at which none of these sections is open. */
static ferry_status read_until_written(size_t index, void *user)
{
    struct readers *readers = user;
    while (!readers->written && readers->reads++ < PATIENCE) {
        ferry_section section;
        const uint32_t *data;
        FERRY_TRY(ferry_host_begin(ferry_in(readers->x), &data, &section));
        sleep_microseconds(2000 + 300 * (unsigned)index);
        FERRY_TRY(ferry_host_end(section));
    }
    return FERRY_OK;
}

TEST(a_stream_of_readers_does_not_starve_a_writer)
{
    struct readers readers = {new_mapped(test.device, uint32_t, COUNT)};
    assert_ok(ferry_fill(test.queue, ferry_all(readers.x), ferry_value(1u)));
    struct test_threads *threads = threads_start(THREADS, read_until_written, &readers);
    while (readers.reads < 2 * THREADS && !threads_finished(threads))
        sleep_microseconds(100);
    assert_ok(ferry_fill(test.queue, ferry_all(readers.x), ferry_value(2u)));
    readers.written = true;
    threads_join(threads);
    assert_in_range(readers.reads, 0, PATIENCE);
}
