#include "portable.h"
#include "support/gate.h"
#include "support/kernels.h"
#include "support/usage.h"

enum { COUNT = 1000 };

/* Step 0 fills x with 1, step 1 makes y = x + 10, and step 2 copies y to z. */
struct chain {
    ferry_batch batch;
    ferry_queue queue;
    ferry_kernel add;
    ferry_buffer x, y, z;
};

static struct chain new_chain(void)
{
    struct chain c = {new_batch(test.device),
                      new_queue(test.device),
                      new_kernel(test.device, &add_kernel),
                      new_buffer(test.device, uint32_t, COUNT),
                      new_buffer(test.device, uint32_t, COUNT),
                      new_filled(test.device, COUNT, 0)};
    assert_ok(ferry_batch_fill(c.batch, ferry_all(c.x), ferry_value(1u)));
    assert_ok(ferry_batch_launch(c.batch, c.add, ferry_over(COUNT), ferry_out(c.y), ferry_in(c.x),
                                 ferry_value(10u)));
    assert_ok(ferry_batch_copy(c.batch, ferry_all(c.z), ferry_all(c.y)));
    return c;
}

static void assert_submission_gives(const struct chain *chain, ferry_buffer buffer, uint32_t value)
{
    assert_ok(ferry_batch_submit(chain->queue, chain->batch));
    assert_filled(ferry_all(buffer), COUNT, value);
}

static void add_advance(ferry_batch batch, ferry_kernel advance, ferry_buffer x, uint32_t factor,
                        uint32_t amount)
{
    assert_ok(ferry_batch_launch(batch, advance, ferry_over(COUNT), ferry_inout(x),
                                 ferry_value(factor), ferry_value(amount)));
}

TEST(recording_does_nothing_and_submitting_does_it_all)
{
    struct chain c = new_chain();
    assert_filled(ferry_all(c.z), COUNT, 0);
    assert_submission_gives(&c, c.z, 11);
    assert_ok(ferry_batch_submit(c.queue, new_batch(test.device)));
}

TEST(each_kind_of_argument_can_be_changed)
{
    struct chain c = new_chain();
    ferry_buffer other = new_filled(test.device, COUNT, 100);
    ferry_buffer pinned = new_pinned(test.device, uint32_t, COUNT);
    assert_submission_gives(&c, c.z, 11);
    assert_ok(ferry_batch_set_arg(c.batch, 0, 1, ferry_value(0x01020304u)));
    assert_submission_gives(&c, c.z, 0x0102030e);
    assert_ok(ferry_batch_set_arg(c.batch, 1, 2, ferry_value(20u)));
    assert_ok(ferry_batch_set_arg(c.batch, 1, 1, ferry_in(other)));
    assert_submission_gives(&c, c.z, 120);
    /* This one makes step 1 depend on step 0 again. */
    assert_ok(ferry_batch_set_arg(c.batch, 0, 0, ferry_out(other)));
    assert_ok(ferry_batch_set_arg(c.batch, 0, 1, ferry_value(0u)));
    assert_ok(ferry_batch_set_arg(c.batch, 2, 0, ferry_out(pinned)));
    assert_submission_gives(&c, pinned, 20);
}

/* A GPU repeats short patterns itself and needs a kernel for the rest, so the node changes kind. */
TEST(a_fill_follows_each_change_of_value_and_shape)
{
    enum { WIDTH = 40, HEIGHT = COUNT / WIDTH };
    const uint64_t values[] = {0, 0x0707070707070707, 1, 2, 0x0102010201020102, 0x0102030401020304};
    const size_t shapes[][2] = {{WIDTH, HEIGHT}, {3, 1}, {7, 1}, {7, 5}, {9, 5}, {0, 0}, {9, 6}};
    ferry_buffer x = new_buffer(test.device, uint64_t, COUNT);
    ferry_batch batch = new_batch(test.device);
    uint64_t expected[COUNT];
    assert_ok(ferry_batch_fill(batch, ferry_all(x), ferry_value(values[0])));
    for (size_t i = 0; i < 2 * COUNT_OF(shapes) * COUNT_OF(values); i++) {
        const size_t *shape = shapes[i / 2 % COUNT_OF(shapes)];
        uint64_t value = values[(i + 1) / 2 % COUNT_OF(values)];
        ferry_range range = ferry_rect(x, WIDTH, 0, 0, shape[0], shape[1]);
        assert_ok(ferry_batch_set_arg(batch, 0, 0, ferry_out(range)));
        assert_ok(ferry_batch_set_arg(batch, 0, 1, ferry_value(value)));
        assert_ok(ferry_batch_submit(test.queue, batch));
        for (size_t y = 0; y < shape[1]; y++)
            for (size_t at = 0; at < shape[0]; at++)
                expected[y * WIDTH + at] = value;
        assert_holds(ferry_all(x), expected, COUNT);
    }
}

TEST(a_submission_keeps_the_arguments_that_it_had)
{
    ferry_kernel advance = new_kernel(test.device, &advance_kernel);
    ferry_queue queues[] = {new_queue(test.device), new_queue(test.device)};
    ferry_buffer x = new_filled(test.device, COUNT, 0);
    ferry_batch batch = new_batch(test.device);
    uint32_t expected = 0;
    add_advance(batch, advance, x, 3, 0);
    keep_busy(queues[0], 10000);
    for (uint32_t i = 0; i < 50; i++) {
        assert_ok(ferry_batch_set_arg(batch, 0, 2, ferry_value(i)));
        assert_ok(ferry_batch_submit(queues[i / 5 % 2], batch));
        expected = expected * 3 + i;
    }
    assert_ok(ferry_batch_destroy(batch));
    assert_ok(ferry_kernel_destroy(advance));
    assert_filled(ferry_all(x), COUNT, expected);
}

TEST(a_batch_copies_a_large_value_when_it_is_given)
{
    struct wide {
        uint32_t words[50];
    } value = {.words[49] = 7};
    const struct wide expected = value;
    ferry_buffer x = new_buffer(test.device, struct wide, 3);
    ferry_batch batch = new_batch(test.device);
    assert_ok(ferry_batch_fill(batch, ferry_all(x), ferry_value_of(FERRY_TYPE_OF(value), &value)));
    value.words[49] = 8;
    assert_ok(ferry_batch_submit(test.queue, batch));
    assert_holds(ferry_slice(x, 2, 1), &expected, 1);
}

TEST(steps_can_be_added_after_a_submission)
{
    struct chain c = new_chain();
    assert_submission_gives(&c, c.z, 11);
    add_advance(c.batch, new_kernel(test.device, &advance_kernel), c.z, 2, 0);
    assert_submission_gives(&c, c.z, 22);
}

TEST(a_submission_is_ordered_with_other_queues_both_ways)
{
    struct chain c = new_chain();
    ferry_queue before = new_queue(test.device), after = new_queue(test.device);
    ferry_buffer early = new_filled(test.device, COUNT, 9),
                 late = new_filled(test.device, COUNT, 9);
    struct gate *gate = new_gate(test.device);
    assert_submission_gives(&c, c.z, 11);
    assert_ok(ferry_batch_set_arg(c.batch, 1, 2, ferry_value(20u)));

    gate_close(gate, before);
    assert_ok(ferry_copy(before, ferry_all(early), ferry_all(c.z)));
    assert_ok(ferry_batch_submit(c.queue, c.batch));
    assert_ok(ferry_copy(after, ferry_all(late), ferry_all(c.z)));
    assert_held(after);
    gate_open(gate);
    assert_filled(ferry_all(early), COUNT, 11);
    assert_filled(ferry_all(late), COUNT, 21);
}

TEST(a_step_may_read_only_what_was_written_by_then)
{
    struct chain c = new_chain();
    assert_ok(ferry_batch_set_arg(c.batch, 0, 0, ferry_out(ferry_slice(c.x, 0, COUNT - 1))));
    assert_refused(ferry_batch_submit(c.queue, c.batch), FERRY_NEVER_WRITTEN, "[999, 1000)");
    assert_refused(ferry_copy(c.queue, ferry_all(c.y), ferry_all(c.z)), FERRY_NEVER_WRITTEN);
    assert_ok(ferry_fill(c.queue, ferry_slice(c.x, COUNT - 1, 1), ferry_value(1u)));
    assert_submission_gives(&c, c.z, 11);
}

TEST(scratch_in_a_batch_is_left_unwritten)
{
    struct chain c = new_chain();
    assert_ok(ferry_batch_launch(c.batch, new_kernel(test.device, &double_through_kernel),
                                 ferry_over(COUNT), ferry_inout(c.z), ferry_scratch(c.x)));
    assert_submission_gives(&c, c.z, 22);
    assert_refused(ferry_copy(c.queue, ferry_all(c.y), ferry_all(c.x)), FERRY_NEVER_WRITTEN);
    assert_ok(ferry_batch_copy(c.batch, ferry_all(c.y), ferry_all(c.x)));
    assert_refused(ferry_batch_submit(c.queue, c.batch), FERRY_NEVER_WRITTEN);
}

TEST(a_refused_step_fails_each_submission_until_it_is_mended)
{
    struct chain c = new_chain();
    assert_refused(ferry_batch_fill(c.batch, ferry_all(c.y), ferry_value(5.f)), FERRY_WRONG_TYPE);
    const char *recorded = last_call_site();
    for (int i = 0; i < 2; i++)
        assert_refused(ferry_batch_submit(c.queue, c.batch), FERRY_WRONG_TYPE, recorded);
    assert_refused(ferry_copy(c.queue, ferry_all(c.x), ferry_all(c.z)), FERRY_WRONG_TYPE, recorded);
    assert_ok(ferry_batch_set_arg(c.batch, 3, 1, ferry_value(5u)));
    assert_submission_gives(&c, c.y, 5);
}

TEST(a_changed_argument_is_checked_by_the_submission)
{
    struct chain c = new_chain();
    assert_submission_gives(&c, c.z, 11);
    assert_ok(ferry_batch_set_arg(c.batch, 1, 2, ferry_value(2.0)));
    assert_refused(ferry_batch_submit(c.queue, c.batch), FERRY_WRONG_TYPE, "amount");
    assert_ok(ferry_batch_set_arg(c.batch, 1, 2, ferry_value(2u)));
    assert_ok(ferry_batch_set_arg(c.batch, 2, 0, ferry_in(c.z)));
    assert_refused(ferry_batch_submit(c.queue, c.batch), FERRY_WRONG_TYPE);
}

TEST(changing_an_argument_that_is_not_there_fails_the_next_submission_too)
{
    struct chain c = new_chain();
    assert_refused(ferry_batch_set_arg(c.batch, 3, 0, ferry_out(c.x)), FERRY_OUT_OF_RANGE, "3");
    assert_refused(ferry_batch_set_arg(c.batch, 1, 3, ferry_value(1u)), FERRY_OUT_OF_RANGE, "3");
    assert_refused(ferry_batch_submit(c.queue, c.batch), FERRY_OUT_OF_RANGE);
}

TEST(a_batch_refuses_what_has_been_released_since)
{
    struct chain c = new_chain();
    assert_submission_gives(&c, c.z, 11);
    assert_ok(ferry_free(c.z));
    const char *freed = last_call_site();
    ferry_buffer heir = new_filled(test.device, COUNT, 0);
    assert_refused(ferry_batch_submit(c.queue, c.batch), FERRY_STALE_HANDLE, freed);
    assert_filled(ferry_all(heir), COUNT, 0);
    assert_ok(ferry_batch_set_arg(c.batch, 2, 0, ferry_out(heir)));
    assert_submission_gives(&c, heir, 11);
    assert_ok(ferry_kernel_destroy(c.add));
    assert_refused(ferry_batch_submit(c.queue, c.batch), FERRY_STALE_HANDLE, "\"add\"");
}

TEST(a_batch_stays_on_its_device)
{
    struct chain c = new_chain();
    ferry_range far = ferry_all(new_filled(test.other, COUNT, 0));
    ferry_range pinned = ferry_all(new_pinned(test.device, uint32_t, COUNT));
    ferry_range mapped = ferry_all(new_mapped(test.device, uint32_t, COUNT));
    assert_refused(ferry_batch_submit(new_queue(test.other), c.batch), FERRY_WRONG_DEVICE);
    assert_refused(ferry_batch_copy(c.batch, far, ferry_all(c.x)), FERRY_WRONG_DEVICE);
    assert_refused(ferry_batch_copy(c.batch, pinned, mapped), FERRY_UNSUPPORTED);
}

TEST(a_batch_holds_4096_steps_and_never_drops_one_silently)
{
    ferry_kernel advance = new_kernel(test.device, &advance_kernel);
    ferry_queue queue = new_queue(test.device);
    ferry_buffer x = new_filled(test.device, COUNT, 0);
    ferry_batch batch = new_batch(test.device);
    for (int i = 0; i < FERRY_MAX_STEPS; i++)
        add_advance(batch, advance, x, 1, 1);
    size_t recorded = heap_bytes();
    assert_ok(ferry_batch_submit(queue, batch));
    assert_filled(ferry_all(x), COUNT, FERRY_MAX_STEPS);
    /* An edge from each step to all before it would take 32 MiB. A driver's own need is unknown. */
    assert_true(test.info.is_gpu || heap_bytes() < recorded + (16 << 20));
    assert_refused(ferry_batch_fill(batch, ferry_all(x), ferry_value(0u)), FERRY_OUT_OF_RANGE,
                   "4096");
    assert_refused(ferry_batch_submit(queue, batch), FERRY_OUT_OF_RANGE, "4096");
}

static ferry_status submit_often(size_t index, void *batch)
{
    ferry_queue queue = test.queue;
    if (index % 2)
        FERRY_TRY(ferry_queue_create(test.device, &queue));
    for (int i = 0; i < 100; i++)
        FERRY_TRY(ferry_batch_submit(queue, *(ferry_batch *)batch));
    return index % 2 ? ferry_queue_destroy(queue) : FERRY_OK;
}

TEST(several_threads_submit_one_batch)
{
    ferry_kernel advance = new_kernel(test.device, &advance_kernel);
    ferry_buffer x = new_filled(test.device, COUNT, 0);
    ferry_batch batch = new_batch(test.device);
    add_advance(batch, advance, x, 1, 1);
    add_advance(batch, advance, x, 1, 2);
    run_threads(4, submit_often, &batch);
    assert_filled(ferry_all(x), COUNT, 4 * 100 * 3);
}
