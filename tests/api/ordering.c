/* Work is never too early, and never needlessly late. One queue is held at a gate, with the earlier
 * call behind it; the later call is on another. */
#include "support/gate.h"
#include "support/kernels.h"

enum { SIDE = 16, COUNT = SIDE * SIDE };

struct race {
    ferry_queue held, free;
    ferry_buffer x, y, z; /* ones, twos and threes */
    ferry_kernel add, advance;
    struct gate *gate;
};

static struct race new_race_between(ferry_device held, ferry_device free)
{
    return (struct race){new_queue(held),
                         new_queue(free),
                         new_filled(held, COUNT, 1),
                         new_filled(held, COUNT, 2),
                         new_filled(free, COUNT, 3),
                         new_kernel(held, &add_kernel),
                         new_kernel(held, &advance_kernel),
                         new_gate(held)};
}

static struct race start_race(void)
{
    struct race race = new_race_between(test.device, test.device);
    gate_close(race.gate, race.held);
    return race;
}

static void fill(ferry_queue queue, ferry_range range, uint32_t value)
{
    assert_ok(ferry_fill(queue, range, ferry_value(value)));
}

static void add_ten(const struct race *race, ferry_queue queue, ferry_buffer to, ferry_buffer from)
{
    assert_ok(ferry_launch(queue, race->add, ferry_over(COUNT), ferry_out(to), ferry_in(from),
                           ferry_value(10u)));
}

static void assert_waits(const struct race *race)
{
    assert_held(race->free);
    gate_open(race->gate);
}

static void assert_overtakes(const struct race *race)
{
    assert_ok(ferry_queue_wait(race->free));
    gate_open(race->gate);
}

TEST(a_read_waits_for_a_write)
{
    struct race r = start_race();
    add_ten(&r, r.held, r.y, r.x);
    add_ten(&r, r.free, r.z, r.y);
    assert_waits(&r);
    assert_filled(ferry_all(r.z), COUNT, 21);
}

TEST(a_write_waits_for_a_read)
{
    struct race r = start_race();
    add_ten(&r, r.held, r.y, r.x);
    fill(r.free, ferry_all(r.x), 5);
    assert_waits(&r);
    assert_filled(ferry_all(r.y), COUNT, 11);
}

TEST(a_write_waits_for_a_write)
{
    struct race r = start_race();
    fill(r.held, ferry_all(r.x), 5);
    fill(r.free, ferry_all(r.x), 6);
    assert_waits(&r);
    assert_ok(ferry_queue_wait(r.held));
    assert_filled(ferry_all(r.x), COUNT, 6);
}

TEST(a_write_waits_for_the_slowest_of_many_readers)
{
    struct race r = new_race_between(test.device, test.device);
    ferry_queue readers[12];
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        readers[i] = new_queue(test.device);
    gate_close(r.gate, r.held);
    add_ten(&r, r.held, r.y, r.x);
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        assert_ok(ferry_copy(readers[i], ferry_slice(r.z, i, 1), ferry_slice(r.x, 0, 1)));
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        assert_ok(ferry_queue_wait(readers[i]));
    fill(r.free, ferry_slice(r.x, 0, 1), 5);
    assert_waits(&r);
    assert_filled(ferry_all(r.y), COUNT, 11);
}

TEST(one_shared_element_is_enough_to_wait)
{
    for (int pair = 0; pair < 4; pair++) {
        struct race r = start_race();
        const ferry_range pairs[][2] = {
            {ferry_slice(r.x, 0, 100), ferry_slice(r.x, 99, 100)},
            {ferry_rect(r.x, SIDE, 0, 0, 8, 8), ferry_rect(r.x, SIDE, 7, 7, 8, 8)},
            {ferry_rect(r.x, SIDE, 3, 0, 1, SIDE), ferry_slice(r.x, 5 * SIDE, SIDE)},
            {ferry_box(r.x, 4, 4, 0, 0, 0, 2, 2, 9), ferry_rect(r.x, SIDE, 5, 8, 3, 3)},
        };
        fill(r.held, pairs[pair][0], 5);
        fill(r.free, pairs[pair][1], 6);
        assert_waits(&r);
    }
}

TEST(disjoint_ranges_do_not_wait)
{
    for (int pair = 0; pair < 4; pair++) {
        struct race r = start_race();
        const ferry_range pairs[][2] = {
            {ferry_slice(r.x, 0, 100), ferry_slice(r.x, 100, 100)},
            {ferry_rect(r.x, SIDE, 0, 0, 8, SIDE), ferry_rect(r.x, SIDE, 8, 0, 8, SIDE)},
            {ferry_rect(r.x, SIDE, 3, 0, 1, SIDE), ferry_slice(r.x, SIDE + 4, SIDE - 1)},
            {ferry_box(r.x, 4, 4, 0, 0, 0, 4, 2, 9), ferry_box(r.x, 4, 4, 0, 2, 0, 4, 2, 9)},
        };
        fill(r.held, pairs[pair][0], 5);
        fill(r.free, pairs[pair][1], 6);
        assert_overtakes(&r);
    }
}

TEST(two_readers_do_not_wait)
{
    struct race r = start_race();
    add_ten(&r, r.held, r.y, r.x);
    add_ten(&r, r.free, r.z, r.x);
    assert_filled(ferry_all(r.x), COUNT, 1);
    assert_overtakes(&r);
}

TEST(a_reader_waits_for_the_writer_but_not_for_the_rest_of_its_queue)
{
    struct race r = new_race_between(test.device, test.device);
    keep_busy(r.held, 5000);
    add_ten(&r, r.held, r.y, r.x);
    gate_close(r.gate, r.held);
    add_ten(&r, r.free, r.z, r.y);
    assert_overtakes(&r);
    assert_filled(ferry_all(r.z), COUNT, 21);
}

TEST(a_refused_write_does_not_hide_the_work_before_it)
{
    struct race r = start_race();
    add_ten(&r, r.held, r.y, r.x);
    assert_refused(ferry_fill(r.free, ferry_all(r.x), ferry_value(0.f)), FERRY_WRONG_TYPE);
    fill(r.free, ferry_all(r.x), 5);
    assert_waits(&r);
    assert_filled(ferry_all(r.y), COUNT, 11);
}

TEST(assuming_a_range_written_does_not_hide_its_writer)
{
    struct race r = start_race();
    fill(r.held, ferry_all(r.x), 5);
    assert_ok(ferry_assume_written(ferry_all(r.x)));
    add_ten(&r, r.free, r.z, r.x);
    assert_waits(&r);
    assert_filled(ferry_all(r.z), COUNT, 15);
}

TEST(work_outlives_its_queue_kernel_and_input_and_none_of_them_waits)
{
    struct race r = start_race();
    add_ten(&r, r.held, r.y, r.x);
    assert_ok(ferry_queue_destroy(r.held));
    assert_ok(ferry_kernel_destroy(r.add));
    assert_ok(ferry_free(r.x));
    assert_ok(ferry_copy(r.free, ferry_all(r.z), ferry_all(r.y)));
    assert_waits(&r);
    assert_filled(ferry_all(r.z), COUNT, 11);
}

TEST(recycled_memory_waits_for_the_work_of_its_last_owner)
{
    assert_ok(ferry_device_trim(test.device));
    struct race r = start_race();
    add_ten(&r, r.held, r.y, r.x);
    assert_ok(ferry_free(r.x));
    ferry_buffer heir = new_buffer(test.device, uint32_t, COUNT);
    fill(r.free, ferry_all(heir), 5);
    assert_waits(&r);
    assert_filled(ferry_all(r.y), COUNT, 11);
    assert_filled(ferry_all(heir), COUNT, 5);
}

static ferry_status download_x(size_t, void *user)
{
    const struct race *race = user;
    uint32_t last;
    FERRY_TRY(ferry_download(race->free, ferry_host(&last, 1), ferry_slice(race->x, COUNT - 1, 1)));
    return last == 5 ? FERRY_OK : ferry_fail(FERRY_USER_ERROR, "read %u, not 5", last);
}

TEST(a_waiting_download_holds_up_no_other_call_on_its_buffer)
{
    struct race r = start_race();
    fill(r.held, ferry_slice(r.x, COUNT - 1, 1), 5);
    struct test_threads *reader = threads_start(1, download_x, &r);
    assert_blocked(reader);
    fill(test.queue, ferry_slice(r.x, 0, 10), 6);
    assert_filled(ferry_slice(r.x, 0, 10), 10, 6);
    gate_open(r.gate);
    threads_join(reader);
}

enum { MIDDLING = 30000 }; /* more than a driver takes at once, and less than is worth staging */

static ferry_status upload_y(size_t, void *user)
{
    static const uint32_t zeros[MIDDLING];
    const struct race *race = user;
    ferry_status status = FERRY_OK;
    for (int i = 0; i < 40 && status == FERRY_OK; i++)
        status = ferry_upload(race->held, ferry_all(race->y), ferry_host(zeros, MIDDLING));
    return status;
}

TEST(waiting_uploads_hold_up_no_other_queue)
{
    struct race r = new_race_between(test.device, test.device);
    const uint32_t *data = new_random(MIDDLING * sizeof *data, 1);
    r.y = new_buffer(test.device, uint32_t, MIDDLING);
    r.z = new_buffer(test.device, uint32_t, MIDDLING);
    assert_ok(ferry_device_warm_up(test.device));
    gate_close(r.gate, r.held);
    fill(r.held, ferry_all(r.y), 1);
    struct test_threads *writer = threads_start(1, upload_y, &r);
    sleep_microseconds(15000);
    assert_ok(ferry_upload(r.free, ferry_all(r.z), ferry_host(data, MIDDLING)));
    assert_holds(ferry_all(r.z), data, MIDDLING);
    gate_open(r.gate);
    threads_join(writer);
    assert_filled(ferry_all(r.y), MIDDLING, 0);
}

static ferry_status copy_x_to_z(size_t, void *user)
{
    const struct race *race = user;
    FERRY_TRY(ferry_copy(race->free, ferry_all(race->z), ferry_all(race->x)));
    return ferry_queue_wait(race->free);
}

TEST(a_read_waits_for_a_write_on_another_device)
{
    struct race r = new_race_between(test.device, test.other);
    gate_close(r.gate, r.held);
    fill(r.held, ferry_all(r.x), 5);
    struct test_threads *reader = threads_start(1, copy_x_to_z, &r);
    assert_blocked(reader);
    gate_open(r.gate);
    threads_join(reader);
    assert_filled(ferry_all(r.z), COUNT, 5);
}

TEST(a_write_waits_for_a_read_on_another_device)
{
    struct race r = new_race_between(test.device, test.other);
    keep_busy(r.held, 20000);
    assert_ok(ferry_copy(r.held, ferry_all(r.x), ferry_all(r.z)));
    fill(r.free, ferry_all(r.z), 5);
    assert_filled(ferry_all(r.x), COUNT, 3);
}

TEST(a_long_chain_over_many_queues_keeps_its_order)
{
    struct race r = new_race_between(test.device, test.device);
    ferry_queue queues[] = {r.held, r.free, test.queue, new_queue(test.device)};
    uint32_t expected = 1;
    uint64_t seed = 1;
    for (uint32_t i = 0; i < 5000; i++) {
        assert_ok(ferry_launch(queues[random_below(&seed, 4)], r.advance, ferry_over(COUNT),
                               ferry_inout(r.x), ferry_value(3u), ferry_value(i)));
        expected = expected * 3 + i;
    }
    assert_filled(ferry_all(r.x), COUNT, expected);
}
