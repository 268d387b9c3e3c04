#include "support/gate.h"

#include "support/kernels.h"
#include "support/usage.h"

/* Long enough for a loaded machine. A GPU may be shared, so there it is shorter. */
#define CPU_PATIENCE_MS 20000u
#define GPU_PATIENCE_MS 4000u
#define A_WHILE_US 15000

struct gate {
    ferry_kernel kernel;
    ferry_buffer buffer;
    uint32_t *words; /* kept past its section: the gate must be out of sight of ferry's ordering */
};

static void signal_gate(struct gate *gate)
{
    __atomic_store_n(&gate->words[GATE_OPENED], 1, __ATOMIC_RELAXED);
}

/* Waits for the kernel too, or the words could be recycled, and zeroed, before it has seen them. */
static void retire_gate(uint64_t address)
{
    struct gate *gate = (struct gate *)(uintptr_t)address;
    ferry_section section;
    const uint32_t *words;
    signal_gate(gate);
    if (ferry_host_begin(ferry_in(gate->buffer), &words, &section) == FERRY_OK)
        ferry_host_end(section);
}

struct gate *new_gate(ferry_device device)
{
    if (is_under_memcheck())
        skip_because("under compute-sanitizer a launch waits for the kernel before it");
    struct gate *gate = new_zeros(sizeof *gate);
    gate->kernel = new_kernel(device, &hold_kernel);
    gate->buffer = new_mapped(device, uint32_t, GATE_WORDS);

    ferry_section section;
    assert_ok(ferry_host_begin(ferry_out(gate->buffer), &gate->words, &section));
    memset(gate->words, 0, GATE_WORDS * sizeof *gate->words);
    assert_ok(ferry_host_end(section));
    at_test_end(retire_gate, (uintptr_t)gate);
    return gate;
}

void gate_close(struct gate *gate, ferry_queue queue)
{
    uint32_t patience = test.info.is_gpu && !test.on_stand_in ? GPU_PATIENCE_MS : CPU_PATIENCE_MS;
    assert_ok(ferry_launch(queue, gate->kernel, ferry_over(1), ferry_inout(gate->buffer),
                           ferry_value(patience)));
}

void gate_open(struct gate *gate)
{
    if (__atomic_load_n(&gate->words[GATE_GAVE_UP], __ATOMIC_RELAXED))
        test_fail("the gate gave up: a call waited for work that it does not depend on");
    signal_gate(gate);
}

void assert_held_at(ferry_site site, ferry_queue queue)
{
    bool idle;
    sleep_microseconds(A_WHILE_US);
    assert_ok_at(site, ferry_queue_status(queue, &idle));
    if (idle)
        test_fail_at(site, "the queue finished, though it had to wait");
}

void assert_blocked_at(ferry_site site, const struct test_threads *threads)
{
    sleep_microseconds(A_WHILE_US);
    if (threads_finished(threads))
        test_fail_at(site, "the call returned, though it had to wait");
}
