/* Pinned, mapped and registered memory, and the sections that lend it out. */
#include "support/gate.h"
#include "support/kernels.h"

enum { COUNT = 1000 };

static void write_on_host(ferry_range range, size_t count, uint32_t value)
{
    ferry_section section;
    uint32_t *data;
    assert_ok(ferry_host_begin(ferry_out(range), &data, &section));
    for (size_t i = 0; i < count; i++)
        data[i] = value;
    assert_ok(ferry_host_end(section));
}

static uint32_t last_on_host(ferry_buffer buffer)
{
    ferry_section section;
    const uint32_t *data;
    assert_ok(ferry_host_begin(ferry_in(ferry_slice(buffer, COUNT - 1, 1)), &data, &section));
    uint32_t last = *data;
    assert_ok(ferry_host_end(section));
    return last;
}

TEST(async_transfers_do_not_wait_and_sections_do)
{
    ferry_buffer in = new_pinned(test.device, uint32_t, COUNT);
    ferry_buffer out = new_pinned(test.device, uint32_t, COUNT);
    ferry_buffer x = new_buffer(test.device, uint32_t, COUNT);
    struct gate *gate = new_gate(test.device);
    write_on_host(ferry_all(in), COUNT, 4);
    keep_busy(test.queue, 5000);
    gate_close(gate, test.queue);
    assert_ok(ferry_upload_async(test.queue, ferry_all(x), ferry_all(in)));
    assert_ok(ferry_download_async(test.queue, ferry_all(out), ferry_all(x)));
    assert_int_equal(last_on_host(in), 4); /* two readers */
    gate_open(gate);
    write_on_host(ferry_all(in), COUNT, 5);
    assert_int_equal(last_on_host(out), 4);
}

TEST(async_transfers_need_a_host_buffer_on_the_host_side)
{
    ferry_range x = ferry_all(new_filled(test.device, 4, 1));
    ferry_range y = ferry_all(new_filled(test.device, 4, 1));
    assert_refused(ferry_upload_async(test.queue, y, x), FERRY_INVALID_ARGUMENT, "host");
    assert_refused(ferry_download_async(test.queue, y, x), FERRY_INVALID_ARGUMENT, "host");
}

TEST(the_cpu_and_a_kernel_take_turns_on_mapped_memory)
{
    ferry_kernel advance = new_kernel(test.device, &advance_kernel);
    ferry_buffer x = new_mapped(test.device, uint32_t, COUNT);
    write_on_host(ferry_all(x), COUNT, 1);
    for (int round = 0; round < 3; round++) {
        ferry_section section;
        uint32_t *data;
        keep_busy(test.queue, 2000);
        assert_ok(ferry_launch(test.queue, advance, ferry_over(COUNT), ferry_inout(x),
                               ferry_value(2u), ferry_value(0u)));
        assert_ok(ferry_host_begin(ferry_inout(x), &data, &section));
        data[COUNT - 1] += 1;
        assert_ok(ferry_host_end(section));
    }
    assert_int_equal(last_on_host(x), 15);
}

TEST(a_section_does_not_wait_for_work_on_other_elements)
{
    ferry_buffer x = new_mapped(test.device, uint32_t, COUNT);
    struct gate *gate = new_gate(test.device);
    gate_close(gate, test.queue);
    assert_ok(ferry_fill(test.queue, ferry_slice(x, 0, 500), ferry_value(1u)));
    write_on_host(ferry_slice(x, 500, 500), 500, 1);
    gate_open(gate);
    assert_filled(ferry_all(x), COUNT, 1);
}

TEST(a_call_that_would_wait_for_its_own_threads_section_is_refused)
{
    ferry_queue queue = new_queue(test.device);
    ferry_buffer x = new_mapped(test.device, uint32_t, COUNT);
    ferry_section section, second;
    uint32_t *data, word;
    assert_ok(ferry_host_begin(ferry_out(ferry_slice(x, 0, 500)), &data, &section));
    const char *begun = last_call_site();
    assert_refused(ferry_download(queue, ferry_host(&word, 1), ferry_slice(x, 499, 1)), FERRY_BUSY,
                   begun);
    assert_refused(ferry_host_begin(ferry_in(ferry_slice(x, 0, 1)), &data, &second), FERRY_BUSY,
                   begun);
    assert_int_equal(second.id, 0);
    assert_ok(ferry_fill(queue, ferry_slice(x, 500, 500), ferry_value(1u)));
    assert_ok(ferry_host_end(section));
    assert_refused(ferry_host_end(section), FERRY_STALE_HANDLE);
}

TEST(a_write_refused_during_a_section_stays_spoiled_after_it)
{
    ferry_buffer x = new_mapped(test.device, uint32_t, COUNT);
    ferry_section section;
    const uint32_t *data;
    write_on_host(ferry_all(x), COUNT, 1);
    assert_ok(ferry_host_begin(ferry_in(x), &data, &section));
    assert_refused(ferry_fill(test.queue, ferry_all(x), ferry_value(2u)), FERRY_BUSY);
    const char *refused = last_call_site();
    assert_ok(ferry_host_end(section));
    assert_refused(ferry_host_begin(ferry_in(x), &data, &section), FERRY_BUSY, refused);
}

struct lent {
    ferry_buffer from, to;
    ferry_section section;
};

static ferry_status copy_lent(size_t, void *user)
{
    const struct lent *lent = user;
    return ferry_copy(test.queue, ferry_all(lent->to), ferry_all(lent->from));
}

static ferry_status end_lent(size_t, void *user)
{
    return ferry_host_end(((struct lent *)user)->section);
}

TEST(another_thread_waits_for_a_section_and_holds_up_nobody)
{
    struct lent lent = {new_pinned(test.device, uint32_t, 1), new_filled(test.device, 1, 0)};
    uint32_t *data;
    assert_ok(ferry_host_begin(ferry_out(lent.from), &data, &lent.section));
    struct test_threads *copier = threads_start(1, copy_lent, &lent);
    assert_blocked(copier);
    assert_filled(ferry_all(new_filled(test.device, 1, 3)), 1, 3); /* on the copier's queue */
    *data = 9;
    run_threads(1, end_lent, &lent);
    threads_join(copier);
    assert_filled(ferry_all(lent.to), 1, 9);
}

TEST(memory_freed_during_a_section_is_not_recycled_until_its_end)
{
    ferry_buffer x = new_pinned(test.device, uint32_t, COUNT);
    ferry_section section;
    uint32_t *data;
    assert_ok(ferry_host_begin(ferry_out(x), &data, &section));
    data[0] = 1;
    assert_ok(ferry_free(x));
    write_on_host(ferry_all(new_pinned(test.device, uint32_t, COUNT)), COUNT, 2);
    assert_ok(ferry_device_trim(test.device));
    assert_int_equal(data[0], 1);
    assert_ok(ferry_host_end(section));
}

TEST(a_section_that_cannot_be_lent_is_refused)
{
    ferry_buffer x = new_pinned(test.device, uint32_t, 4), y = new_filled(test.device, 4, 0);
    ferry_section section;
    uint32_t *data;
    float *reals;
    assert_refused(ferry_host_begin(ferry_in(y), &data, &section), FERRY_INVALID_ARGUMENT, "host");
    assert_refused(ferry_host_begin(ferry_out(x), &reals, &section), FERRY_WRONG_TYPE, "float");
    assert_refused(ferry_host_begin(ferry_value(1u), &data, &section), FERRY_INVALID_ARGUMENT);
    assert_refused(ferry_host_begin(ferry_out(x), &data, NULL), FERRY_INVALID_ARGUMENT);
    assert_refused(ferry_host_begin(ferry_out(ferry_slice(x, 1, 4)), &data, &section),
                   FERRY_OUT_OF_RANGE);
    assert_null(data);
}

TEST(registered_memory_starts_written_and_is_finished_when_freed)
{
    ferry_kernel advance = new_kernel(test.device, &advance_kernel);
    uint32_t *memory = new_zeros((COUNT + 3) * sizeof *memory), *own = memory + 3;
    ferry_buffer x;
    own[COUNT - 1] = 5;
    assert_ok(ferry_register(test.device, ferry_host(own, COUNT), &x));
    keep_busy(test.queue, 10000);
    assert_ok(ferry_launch(test.queue, advance, ferry_over(COUNT), ferry_inout(x), ferry_value(2u),
                           ferry_value(1u)));
    assert_ok(ferry_free(x));
    assert_true(memory[2] == 0 && own[0] == 1 && own[COUNT - 1] == 11);

    assert_ok(ferry_register(test.device, ferry_host(own, COUNT), &x));
    assert_int_equal(last_on_host(x), 11);
    assert_ok(ferry_free(x));
}

TEST(freeing_registered_memory_reports_that_it_is_spoiled)
{
    uint32_t *own = new_zeros(COUNT * sizeof *own);
    ferry_buffer x;
    assert_ok(ferry_register(test.device, ferry_host(own, COUNT), &x));
    assert_refused(ferry_fill(test.queue, ferry_slice(x, 7, 1), ferry_value(1.f)),
                   FERRY_WRONG_TYPE);
    const char *refused = last_call_site();
    assert_refused(ferry_free(x), FERRY_WRONG_TYPE, refused);
}

TEST(registered_const_memory_cannot_be_written)
{
    ferry_queue queue = new_queue(test.device);
    const uint32_t *own = new_zeros(COUNT * sizeof *own);
    ferry_buffer x;
    assert_ok(ferry_register(test.device, ferry_host(own, COUNT), &x));
    assert_filled(ferry_all(x), COUNT, 0);
    assert_refused(ferry_fill(queue, ferry_all(x), ferry_value(1u)), FERRY_INVALID_ARGUMENT,
                   "const");
    ferry_free(x);
    assert_int_equal(own[0], 0);
}

TEST(only_contiguous_memory_can_be_registered)
{
    uint32_t image[16], *null = NULL;
    ferry_buffer x;
    assert_refused(ferry_register(test.device, ferry_host_2d(image, 3, 4, 16), &x),
                   FERRY_INVALID_ARGUMENT, "contiguous");
    assert_refused(ferry_register(test.device, ferry_host(null, 4), &x), FERRY_INVALID_ARGUMENT);
}

static void require_cpu(void)
{
    if (test.info.is_gpu)
        skip_because("on a GPU a native section needs CUDA code, which tests/guest has");
}

TEST(a_native_section_on_the_cpu_lends_finished_memory)
{
    require_cpu();
    ferry_buffer x = new_filled(test.device, 4, 1), y = new_buffer(test.device, uint32_t, 1);
    ferry_native native;
    keep_busy(test.queue, 5000);
    assert_ok(ferry_fill(test.queue, ferry_slice(x, 2, 2), ferry_value(6u)));
    assert_ok(ferry_native_begin(new_queue(test.device), &native, ferry_out(y),
                                 ferry_in(ferry_slice(x, 3, 1))));
    assert_null(native.stream);
    *(uint32_t *)native.pointers[0] = *(uint32_t *)native.pointers[1] + 1;
    assert_ok(ferry_native_end(native.section, true));
    assert_filled(ferry_all(y), 1, 7);
}

TEST(a_native_section_that_failed_spoils_its_outputs)
{
    ferry_buffer x = new_filled(test.device, 4, 1), y = new_filled(test.device, 4, 1);
    ferry_native native;
    assert_ok(ferry_native_begin(test.queue, &native, ferry_out(y), ferry_in(x)));
    assert_refused(ferry_native_end(native.section, false), FERRY_USER_ERROR);
    const char *ended = last_call_site();
    assert_filled(ferry_all(x), 4, 1);
    assert_refused(ferry_copy(test.queue, ferry_all(x), ferry_all(y)), FERRY_USER_ERROR, ended);
}

static ferry_status end_elsewhere(size_t, void *section)
{
    return ferry_native_end(*(ferry_section *)section, true) == FERRY_INVALID_ARGUMENT
               ? FERRY_OK
               : ferry_fail(FERRY_USER_ERROR, "another thread could end a native section");
}

TEST(a_section_ended_the_wrong_way_stays_open)
{
    ferry_buffer x = new_filled(test.device, 4, 1), y = new_pinned(test.device, uint32_t, 4);
    ferry_native native;
    ferry_section host;
    uint32_t *data;
    assert_ok(ferry_host_begin(ferry_out(y), &data, &host));
    assert_ok(ferry_native_begin(test.queue, &native, ferry_in(x)));
    const char *begun = last_call_site();
    assert_refused(ferry_host_end(native.section), FERRY_INVALID_ARGUMENT, "ferry_native_end",
                   begun);
    assert_refused(ferry_native_end(host, true), FERRY_INVALID_ARGUMENT, "ferry_host_end");
    run_threads(1, end_elsewhere, &native.section);
    assert_ok(ferry_native_end(native.section, true));
    assert_ok(ferry_host_end(host));
}

TEST(a_native_section_takes_only_memory_and_at_most_32_ranges)
{
    ferry_queue queue = new_queue(test.device);
    ferry_arg many[FERRY_MAX_ARGS + 1] = {ferry_in(new_filled(test.device, 4, 1))};
    ferry_native native;
    assert_refused(ferry_native_begin(queue, &native, many[0], ferry_value(1)),
                   FERRY_INVALID_ARGUMENT, "ferry_in");
    assert_refused(ferry_native_begin_at(FERRY_HERE, queue, &native, many, COUNT_OF(many)),
                   FERRY_INVALID_ARGUMENT, "33", "32");
}

TEST(closing_a_device_ends_its_open_sections)
{
    ferry_device device;
    ferry_section section;
    uint32_t *data;
    assert_ok(ferry_device_open("cpu:7", &device));
    ferry_buffer x = new_pinned(device, uint32_t, 4);
    assert_ok(ferry_host_begin(ferry_out(x), &data, &section));
    assert_ok(ferry_device_close(device));
    assert_refused(ferry_host_end(section), FERRY_STALE_HANDLE);
}
