/* Native sections as CUDA code meets them. */
#include "guest/support/host.h"
#include "guest/support/tour_cuda.h"
#include "support/gate.h"

#define COUNT ((size_t)4096)
#define BYTES (COUNT * sizeof(uint32_t))

static CUcontext context_of(ferry_device device)
{
    CUcontext context;
    assert_ok(ferry_cuda_context(device, &context));
    return context;
}

TEST(a_section_makes_its_context_current_until_it_ends)
{
    CUcontext foreign = enter_new_context();
    ferry_native outer, inner;
    assert_ok(ferry_native_begin(test.queue, &outer));
    assert_ptr_equal(current_context(), context_of(test.device));
    assert_ok(ferry_native_begin(test.other_queue, &inner));
    assert_ptr_equal(current_context(), context_of(test.other));
    assert_ok(ferry_native_end(inner.section, true));
    assert_ptr_equal(current_context(), context_of(test.device));
    assert_ok(ferry_native_end(outer.section, true));
    assert_ptr_equal(current_context(), foreign);
}

TEST(native_sections_end_innermost_first)
{
    ferry_native outer, inner;
    assert_ok(ferry_native_begin(test.queue, &outer));
    assert_ok(ferry_native_begin(test.other_queue, &inner));
    const char *begun = last_call_site();
    assert_refused(ferry_native_end(outer.section, true), FERRY_INVALID_ARGUMENT, begun);
    assert_ptr_equal(current_context(), context_of(test.other));
    assert_ok(ferry_native_end(inner.section, true));
    assert_ok(ferry_native_end(outer.section, true));
}

TEST(a_refused_section_leaves_the_context_alone)
{
    CUcontext primary = enter_primary_context();
    ferry_buffer unwritten = new_buffer(test.other, uint32_t, COUNT);
    ferry_native native;
    assert_refused(ferry_native_begin(new_queue(test.other), &native, ferry_in(unwritten)),
                   FERRY_NEVER_WRITTEN);
    assert_ptr_equal(current_context(), primary);
}

TEST(work_in_a_section_is_ordered_as_a_launch_and_nothing_waits)
{
    enter_primary_context();
    ferry_queue first = new_queue(test.device), second = new_queue(test.device);
    ferry_buffer x = new_filled(test.device, COUNT, 1), y = new_filled(test.device, COUNT, 2);
    struct gate *gate = new_gate(test.device);
    ferry_native native;
    gate_close(gate, first);
    assert_ok(ferry_fill(first, ferry_all(x), ferry_value(3u)));
    assert_ok(ferry_native_begin(second, &native, ferry_out(ferry_slice(y, 96, COUNT - 96)),
                                 ferry_in(x)));
    host_copy(native.pointers[0], native.pointers[1], BYTES - 96 * 4, native.stream);
    assert_ok(ferry_native_end(native.section, true));
    assert_held(second);
    gate_open(gate);
    assert_filled(ferry_slice(y, 0, 96), 96, 2);
    assert_filled(ferry_slice(y, 96, COUNT - 96), COUNT - 96, 3);
}

static ferry_status note_context(void *context)
{
    return cu.cuCtxGetCurrent(context) == CUDA_SUCCESS ? FERRY_OK : FERRY_USER_ERROR;
}

TEST(the_worker_has_the_context_of_its_device_current)
{
    enter_primary_context();
    CUcontext seen = NULL;
    assert_ok(ferry_worker_call(test.other, note_context, &seen));
    assert_ptr_equal(seen, context_of(test.other));
}

TEST(a_kernel_of_the_host_runs_on_each_device_and_stays_the_hosts)
{
    const ferry_device devices[] = {test.device, test.other, test.device};
    load_hosts_kernel();
    for (size_t i = 0; i < COUNT_OF(devices); i++) {
        tour_cuda_code(&(struct tour){
            {0}, abort_on_failure, devices[i], devices[i], ferry_default_queue(devices[i])});
        assert_ok(ferry_device_trim(devices[i]));
    }
}
