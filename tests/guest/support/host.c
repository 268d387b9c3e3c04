#include "guest/support/host.h"

#include <pthread.h>
#include <stdatomic.h>

#define PATIENCE_MS 5000
#define A_WHILE_MS 30

static CUcontext new_context;

void assert_cuda_at(ferry_site site, CUresult result)
{
    if (result != CUDA_SUCCESS)
        test_fail_at(site, "the host's own call gave %s", result_name(result));
}

CUcontext current_context(void)
{
    CUcontext context;
    assert_cuda(cu.cuCtxGetCurrent(&context));
    return context;
}

static void start_driver(void)
{
    assert_true(load_driver_api());
    assert_cuda(cu.cuInit(0));
}

static void leave_primary_context(uint64_t context)
{
    assert_int_equal((uintptr_t)current_context(), context);
    assert_cuda(cu.cuCtxPopCurrent(NULL));
    assert_cuda(cu.cuDevicePrimaryCtxRelease(0));
}

CUcontext enter_primary_context(void)
{
    CUcontext context;
    start_driver();
    assert_cuda(cu.cuDevicePrimaryCtxRetain(&context, 0));
    assert_cuda(cu.cuCtxPushCurrent(context));
    at_test_end(leave_primary_context, (uintptr_t)context);
    return context;
}

void destroy_new_context(void)
{
    assert_cuda(cu.cuCtxDestroy(new_context));
    new_context = NULL;
}

static void leave_new_context(uint64_t)
{
    if (new_context)
        destroy_new_context();
}

CUcontext enter_new_context(void)
{
    start_driver();
    assert_null(new_context);
    assert_cuda(cu.cuCtxCreate_v2(&new_context, 0, 0));
    at_test_end(leave_new_context, 0);
    return new_context;
}

/* What is made in the new context goes with it. */
static void release_later(void (*release)(uint64_t what), const void *what)
{
    if (current_context() != new_context)
        at_test_end(release, (uintptr_t)what);
}

static void release_stream(uint64_t stream)
{
    assert_cuda(cu.cuStreamDestroy((CUstream)stream));
}

CUstream host_stream(unsigned flags)
{
    CUstream stream;
    assert_cuda(cu.cuStreamCreate(&stream, flags));
    release_later(release_stream, stream);
    return stream;
}

static void release_device_memory(uint64_t memory)
{
    assert_cuda(cu.cuMemFree(memory));
}

void *host_device_memory(size_t bytes)
{
    CUdeviceptr memory;
    assert_cuda(cu.cuMemAlloc(&memory, bytes));
    release_later(release_device_memory, (void *)memory);
    return (void *)memory;
}

static void release_pinned_memory(uint64_t memory)
{
    assert_cuda(cu.cuMemFreeHost((void *)memory));
}

void *host_pinned_memory(size_t bytes)
{
    void *memory;
    assert_cuda(cu.cuMemHostAlloc(&memory, bytes, CU_MEMHOSTALLOC_DEVICEMAP));
    release_later(release_pinned_memory, memory);
    return memset(memory, 0, bytes);
}

void host_copy(void *to, const void *from, size_t bytes, CUstream stream)
{
    assert_cuda(cu.cuMemcpyAsync((CUdeviceptr)to, (CUdeviceptr)from, bytes, stream));
}

void *host_read(const void *from, size_t bytes, CUstream stream)
{
    void *copy = new_zeros(bytes);
    host_copy(copy, from, bytes, stream);
    assert_cuda(cu.cuStreamSynchronize(stream));
    return copy;
}

struct hold {
    atomic_uint *lifted; /* in mapped memory, where the stream sees it */
    unsigned patience_ms;
    pthread_t watcher;
};

static void *watch_hold(void *argument)
{
    struct hold *hold = argument;
    for (unsigned waited = 0; waited < hold->patience_ms && !*hold->lifted; waited++)
        sleep_microseconds(1000);
    *hold->lifted = 1;
    return NULL;
}

static void release_hold(uint64_t address)
{
    struct hold *hold = (struct hold *)address;
    *hold->lifted = 1;
    pthread_join(hold->watcher, NULL);
}

static struct hold *hold_for(CUstream stream, unsigned patience_ms)
{
    struct hold *hold = new_zeros(sizeof *hold);
    *hold = (struct hold){host_pinned_memory(sizeof *hold->lifted), patience_ms};
    assert_cuda(
        cu.cuStreamWaitValue32(stream, (CUdeviceptr)hold->lifted, 1, CU_STREAM_WAIT_VALUE_GEQ));
    assert_int_equal(pthread_create(&hold->watcher, NULL, watch_hold, hold), 0);
    at_test_end(release_hold, (uintptr_t)hold);
    return hold;
}

struct hold *hold_stream(CUstream stream)
{
    return hold_for(stream, PATIENCE_MS);
}

void hold_stream_briefly(CUstream stream)
{
    hold_for(stream, A_WHILE_MS);
}

void lift_hold(struct hold *hold)
{
    if (atomic_exchange(hold->lifted, 1))
        test_fail("the hold gave up: a call waited for the host's stream");
}

void end_capture_and_launch(CUstream stream)
{
    CUgraph graph;
    CUgraphExec exec;
    assert_cuda(cu.cuStreamEndCapture(stream, &graph));
    assert_cuda(cu.cuGraphInstantiateWithFlags(&exec, graph, 0));
    assert_cuda(cu.cuGraphLaunch(exec, stream));
    assert_cuda(cu.cuStreamSynchronize(stream));
    assert_cuda(cu.cuGraphExecDestroy(exec));
    assert_cuda(cu.cuGraphDestroy(graph));
}
