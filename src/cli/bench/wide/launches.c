/* The calls that go with launches. Each step here is one launch and what is done around it. */
#include "chains.h"
#include "cpp.h"
#include "wide.h"

#include <sched.h>
#include <stdatomic.h>

typedef struct rig {
    chains all; /* one chain, which can use a second queue or stream */
    const struct pairing *pair;
    ferry_queue queues[2];
    cudaStream_t streams[2];
    cudaEvent_t event;
    atomic_uint called_back;
    ferry_buffer result; /* one element, in pinned memory */
    uint32_t *plain_result, last_result;
} rig;

typedef struct pairing {
    const char *name, *title;
    void (*ferry_step)(rig *r, unsigned i), (*plain_step)(rig *r, unsigned i);
    unsigned launches; /* in a step */
    double target;     /* zero: that of a portable launch */
    uint32_t count;    /* of elements; zero: STEP_COUNT */
} pairing;

#define FERRY_LAUNCH(r, lane) chain_launch(&(r)->all, (r)->all.each, (r)->queues[lane], false)
#define PLAIN_LAUNCH(r, lane) chain_launch_raw(&(r)->all, (r)->all.each, (r)->streams[lane], 0)
#define STEP(name) static void name(rig *r, [[maybe_unused]] unsigned i)

STEP(ferry_round_trip)
{
    FERRY_LAUNCH(r, 0);
    BENCH_OK(ferry_queue_wait(r->queues[0]));
}

STEP(plain_round_trip)
{
    PLAIN_LAUNCH(r, 0);
    BENCH_CUDA(cudaStreamSynchronize(r->streams[0]));
}

STEP(ferry_await_event)
{
    ferry_event event;
    FERRY_LAUNCH(r, 0);
    BENCH_OK(ferry_event_record(r->queues[0], &event));
    BENCH_OK(ferry_event_wait(event));
}

STEP(plain_await_event)
{
    PLAIN_LAUNCH(r, 0);
    BENCH_CUDA(cudaEventRecord(r->event, r->streams[0]));
    BENCH_CUDA(cudaEventSynchronize(r->event));
}

STEP(ferry_poll)
{
    FERRY_LAUNCH(r, 0);
    for (bool idle = false; !idle && BENCH_OK(ferry_queue_status(r->queues[0], &idle));) {
    }
}

STEP(plain_poll)
{
    PLAIN_LAUNCH(r, 0);
    while (cudaStreamQuery(r->streams[0]) == cudaErrorNotReady) {
    }
}

STEP(ferry_poll_event)
{
    ferry_event event;
    FERRY_LAUNCH(r, 0);
    BENCH_OK(ferry_event_record(r->queues[0], &event));
    for (bool finished = false; !finished && BENCH_OK(ferry_event_status(event, &finished));) {
    }
}

STEP(plain_poll_event)
{
    PLAIN_LAUNCH(r, 0);
    BENCH_CUDA(cudaEventRecord(r->event, r->streams[0]));
    while (cudaEventQuery(r->event) == cudaErrorNotReady) {
    }
}

STEP(ferry_order_by_hand)
{
    ferry_event event;
    FERRY_LAUNCH(r, i % 2);
    BENCH_OK(ferry_event_record(r->queues[i % 2], &event));
    BENCH_OK(ferry_queue_after(r->queues[(i + 1) % 2], event));
}

STEP(ferry_alternate)
{
    FERRY_LAUNCH(r, i % 2);
}

STEP(plain_alternate)
{
    PLAIN_LAUNCH(r, i % 2);
    BENCH_CUDA(cudaEventRecord(r->event, r->streams[i % 2]));
    BENCH_CUDA(cudaStreamWaitEvent(r->streams[(i + 1) % 2], r->event, 0));
}

STEP(ferry_lend)
{
    const chain *on = r->all.each;
    ferry_native native;
    if (BENCH_OK(ferry_native_begin(r->queues[0], &native, ferry_inout(on->memory[0].handle),
                                    ferry_in(on->memory[1].handle)))) {
        chain_launch_raw(&r->all, on, native.stream, 0);
        BENCH_OK(ferry_native_end(native.section, true));
    }
}

STEP(plain_launch)
{
    PLAIN_LAUNCH(r, 0);
}

STEP(cpp_portable)
{
    const chain *on = r->all.each;
    cpp_launch(on->queue, r->all.portable[0], on->memory[0].handle, on->memory[1].handle,
               r->all.count);
}

STEP(cpp_symbol)
{
    const chain *on = r->all.each;
    cpp_launch_symbol(on->queue, on->memory[0].handle, on->memory[1].handle, r->all.count);
}

static void look_at(rig *r, unsigned step, uint32_t result)
{
    if (step > 0 && result - r->last_result != STEP_FACTOR * CHAIN_ADDEND)
        bench_fail("step %u saw the result of another", step);
    r->last_result = result;
}

STEP(ferry_look)
{
    const uint32_t *result;
    ferry_section section;
    FERRY_LAUNCH(r, 0);
    BENCH_OK(ferry_download_async(r->queues[0], ferry_all(r->result),
                                  ferry_slice(r->all.each->memory[0].handle, 0, 1)));
    if (BENCH_OK(ferry_host_begin(ferry_in(r->result), &result, &section))) {
        look_at(r, i, *result);
        BENCH_OK(ferry_host_end(section));
    }
}

STEP(plain_look)
{
    PLAIN_LAUNCH(r, 0);
    BENCH_CUDA(cudaMemcpyAsync(r->plain_result, r->all.each->memory[0].pointer,
                               sizeof *r->plain_result, cudaMemcpyDeviceToHost, r->streams[0]));
    BENCH_CUDA(cudaEventRecord(r->event, r->streams[0]));
    BENCH_CUDA(cudaEventSynchronize(r->event));
    look_at(r, i, *r->plain_result);
}

static void count_call(void *counter)
{
    ++*(atomic_uint *)counter;
}

static ferry_status count_continuation(ferry_status outcome, void *counter)
{
    count_call(counter);
    return outcome;
}

static void await_callback(rig *r)
{
    while (!atomic_exchange(&r->called_back, 0) && !bench_failed())
        sched_yield();
}

STEP(ferry_call_back)
{
    ferry_event event;
    FERRY_LAUNCH(r, 0);
    BENCH_OK(ferry_event_record(r->queues[0], &event));
    BENCH_OK(ferry_worker_post_after(bench_device(), event, count_continuation, &r->called_back));
    await_callback(r);
}

STEP(plain_call_back)
{
    PLAIN_LAUNCH(r, 0);
    BENCH_CUDA(cudaLaunchHostFunc(r->streams[0], count_call, &r->called_back));
    await_callback(r);
}

/* It changes at every step, and a pair of steps adds what two plain ones would. */
static uint32_t changing_factor(unsigned i)
{
    return i % 2 ? STEP_FACTOR + 1 : STEP_FACTOR - 1;
}

STEP(ferry_resubmit)
{
    ferry_batch batch = r->all.each->batch;
    BENCH_OK(ferry_batch_set_arg(batch, 0, 2, ferry_value(changing_factor(i))));
    BENCH_OK(ferry_batch_submit(r->queues[0], batch));
}

STEP(plain_resubmit)
{
    const step_graph *graph = r->all.each->graphs;
    step_arguments step = chain_step(&r->all, r->all.each, 0);
    step.factor = changing_factor(i);
    BENCH_CUDA(cudaGraphExecKernelNodeSetParams(graph->ready, graph->first, STEP_NODE(step)));
    BENCH_CUDA(r->all.driver_graph_launch(graph->ready, r->streams[0]));
}

STEP(ferry_record)
{
    ferry_batch batch = chain_batch(&r->all, r->all.each, false);
    BENCH_OK(ferry_batch_submit(r->queues[0], batch));
    BENCH_OK(ferry_batch_destroy(batch));
}

STEP(plain_record)
{
    step_graph graph = chain_graph(&r->all, r->all.each, true);
    BENCH_CUDA(r->all.driver_graph_launch(graph.ready, r->streams[0]));
    step_graph_destroy(graph);
}

static void run_ferry(void *state)
{
    rig *r = state;
    for (unsigned i = 0; i < r->all.length / r->pair->launches; i++)
        r->pair->ferry_step(r, i);
    for (int lane = 0; lane < 2; lane++)
        BENCH_OK(ferry_queue_wait(r->queues[lane]));
}

static void run_plain(void *state)
{
    rig *r = state;
    for (unsigned i = 0; i < r->all.length / r->pair->launches; i++)
        r->pair->plain_step(r, i);
    for (int lane = 0; lane < 2; lane++)
        BENCH_CUDA(cudaStreamSynchronize(r->streams[lane]));
}

static void time_pair(const pairing *pair)
{
    uint32_t count = pair->count ? pair->count : STEP_COUNT;
    rig r = {chains_create(1, pair->launches > 1 ? 64 * pair->launches : 200, count), pair};
    r.queues[0] = r.all.each->queue;
    r.streams[0] = r.all.each->stream;
    r.queues[1] = ferry_default_queue(bench_device());
    r.streams[1] = bench_stream();
    r.plain_result = bench_alloc_pinned(sizeof *r.plain_result);
    BENCH_OK(ferry_alloc_pinned(bench_device(), uint32_t, 1, &r.result));
    BENCH_CUDA(cudaEventCreateWithFlags(&r.event, cudaEventDisableTiming));
    if (pair->launches > 1)
        chains_record(&r.all, false);
    double target = pair->target ? pair->target : PORTABLE_LAUNCH_TARGET;
    chains_compete(&r.all, (bench_case){pair->title, .seconds = 2 * WIDE_SECONDS,
                                        .contenders = WIDE_PAIR(run_ferry, run_plain, target)});
    bench_stream_destroy(r.streams[1]);
    if (r.event)
        cudaEventDestroy(r.event);
    cudaFreeHost(r.plain_result);
    BENCH_OK(ferry_free(r.result));
}

void wide_launches(void)
{
    static const pairing pairs[] = {
        {"launch/wait", "a launch, and a wait for its queue", ferry_round_trip, plain_round_trip,
         1},
        {"launch/event", "a launch, and a wait for an event", ferry_await_event, plain_await_event,
         1},
        {"launch/poll", "a launch, and polling until it is done", ferry_poll, plain_poll, 1},
        {"launch/poll-event", "a launch, and polling an event", ferry_poll_event, plain_poll_event,
         1},
        {"launch/two-queues", "dependent launches on two queues in turn", ferry_alternate,
         plain_alternate, 1},
        {"launch/queue-after", "the same, ordered by hand", ferry_order_by_hand, plain_alternate,
         1},
        {"launch/native", "a launch in a native section", ferry_lend, plain_launch, 1},
        {"launch/host-section", "a launch, and a look at its result in pinned memory", ferry_look,
         plain_look, 1},
        {"launch/callback", "a launch, and a host function after it", ferry_call_back,
         plain_call_back, 1},
        {"launch/set-arg", "a launch in a batch whose argument changes", ferry_resubmit,
         plain_resubmit, BATCH_STEPS},
        {"launch/new-batch", "a launch in a batch that is made and run once", ferry_record,
         plain_record, BATCH_STEPS, WIDE_TARGET},
        {"c++/launch/256", "a portable kernel, repeated", cpp_portable, plain_launch, 1},
        {"c++/launch/2M", "a portable kernel, repeated", cpp_portable, plain_launch, 1, WIDE_TARGET,
         1920 * 1080},
        {"c++/launch/symbol", "a __global__ function, looked up each time", cpp_symbol,
         plain_launch, 1, CUDA_LAUNCH_TARGET},
    };
    for (const pairing *pair = pairs; pair < pairs + COUNT_OF(pairs); pair++)
        if (bench_begin("wide/%s", pair->name))
            time_pair(pair);
}
