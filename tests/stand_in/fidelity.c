/* Holds the stand-in to the real driver: the same calls must give the same results on both. Every
 * difference is printed, since a GPU is not always at hand for a second run. */
#include "stand_in/driver_api.h"
#include "support/kernels.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define WORDS 1024
#define BYTES (WORDS * sizeof(uint32_t))

static int differences;
static CUcontext primary;
static CUstream stream;
static CUdeviceptr on_device;
static uint32_t *mapped;
static CUfunction count_from;

static void expect_at(int line, const char *call, CUresult got, CUresult expected)
{
    if (got == expected)
        return;
    printf("line %d: %s gave %s, not %s\n", line, call, result_name(got), result_name(expected));
    differences++;
}
#define works(call) expect_at(__LINE__, #call, call, CUDA_SUCCESS)
#define gives(error, call) expect_at(__LINE__, #call, call, CUDA_ERROR_##error)
#define holds(condition) works((condition) ? CUDA_SUCCESS : CUDA_ERROR_ASSERT)

static CUresult launch_count_from(CUstream on, CUdeviceptr words, uint32_t first)
{
    struct {
        ferry_launch_header header;
        CUdeviceptr words;
        ferry_layout layout;
        uint32_t first;
    } parameters = {{mapped, first, {WORDS, 1, 1}}, words, {WORDS, 1, 1, WORDS, WORDS}, first};
    size_t bytes = sizeof parameters;
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &parameters, CU_LAUNCH_PARAM_BUFFER_SIZE,
                     &bytes, CU_LAUNCH_PARAM_END};
    return cu.cuLaunchKernel(count_from, 3, 1, 1, 128, 1, 1, 0, on, NULL, extra);
}

static void set_up(void)
{
    CUmodule module;
    gives(INVALID_CONTEXT, cu.cuMemAlloc(&on_device, BYTES));
    gives(INVALID_CONTEXT, cu.cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    gives(INVALID_CONTEXT, cu.cuCtxPopCurrent(NULL));
    works(cu.cuDevicePrimaryCtxRetain(&primary, 0));
    works(cu.cuCtxPushCurrent(primary));
    works(cu.cuMemAlloc(&on_device, BYTES));
    works(cu.cuMemHostAlloc((void **)&mapped, BYTES, CU_MEMHOSTALLOC_DEVICEMAP));
    works(cu.cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    gives(INVALID_IMAGE, cu.cuModuleLoadDataEx(&module, "no image at all", 0, NULL, NULL));
    works(cu.cuModuleLoadDataEx(&module, count_from_kernel.cuda_image, 0, NULL, NULL));
    gives(NOT_FOUND, cu.cuModuleGetFunction(&count_from, module, "count_from"));
    works(cu.cuModuleGetFunction(&count_from, module, "count_from_on_gpu"));
}

static void streams_run_in_order_and_on_their_own(void)
{
    uint32_t result[WORDS];
    CUevent event;
    works(cu.cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    works(cu.cuEventQuery(event));
    /* A kernel's first launch may wait for the whole context. */
    works(launch_count_from(stream, on_device, 0));
    works(cu.cuStreamSynchronize(stream));
    mapped[1] = 0;
    works(cu.cuStreamWaitValue32(stream, (CUdeviceptr)&mapped[1], 1, CU_STREAM_WAIT_VALUE_GEQ));
    works(launch_count_from(stream, on_device, 7));
    works(cu.cuEventRecord(event, stream));
    gives(NOT_READY, cu.cuEventQuery(event));
    gives(NOT_READY, cu.cuStreamQuery(stream));
    __atomic_store_n(&mapped[1], 1, __ATOMIC_RELEASE);
    works(cu.cuMemcpyAsync((CUdeviceptr)result, on_device, BYTES, stream));
    holds(result[0] == 7 && result[WORDS - 1] == 7 + WORDS - 1 && mapped[0] == 7);
    works(cu.cuEventQuery(event));
    works(cu.cuStreamWriteValue32(stream, on_device, 1, CU_STREAM_WRITE_VALUE_DEFAULT));
}

static void copies_stay_within_allocations(void)
{
    static alignas(4096) char host[4 * BYTES];
    gives(INVALID_VALUE, cu.cuMemcpyAsync(on_device + 4, (CUdeviceptr)host, BYTES, stream));
    CUDA_MEMCPY3D copy = {.srcMemoryType = CU_MEMORYTYPE_HOST,
                          .srcHost = host,
                          .srcPitch = 63,
                          .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                          .dstDevice = on_device,
                          .dstPitch = 64,
                          .WidthInBytes = 64,
                          .Height = 4,
                          .Depth = 1};
    gives(INVALID_VALUE, cu.cuMemcpy3DAsync(&copy, stream));
    copy.srcPitch = 65;
    works(cu.cuMemcpy3DAsync(&copy, stream));
    copy.Depth = 2;
    copy.srcHeight = copy.dstHeight = 3;
    gives(INVALID_VALUE, cu.cuMemcpy3DAsync(&copy, stream));

    works(cu.cuMemHostRegister(host, BYTES / 2, 0));
    gives(HOST_MEMORY_ALREADY_REGISTERED, cu.cuMemHostRegister(host + 8, BYTES, 0));
    gives(INVALID_VALUE, cu.cuMemcpyAsync(on_device, (CUdeviceptr)host, BYTES, stream));
    works(cu.cuMemHostUnregister(host));
    gives(HOST_MEMORY_NOT_REGISTERED, cu.cuMemHostUnregister(host));
}

static void pointers_describe_their_allocations(void)
{
    CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_CONTEXT,
                                   CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    unsigned type = 99;
    CUcontext context = primary;
    size_t bytes = 0;
    void *answers[] = {&type, &context, &bytes};
    works(cu.cuCtxPopCurrent(NULL));
    works(cu.cuPointerGetAttributes(3, asked, answers, (CUdeviceptr)&type));
    holds(type == 0 && context == NULL);
    works(cu.cuPointerGetAttributes(3, asked, answers, on_device + 8));
    holds(type == CU_MEMORYTYPE_DEVICE && context == primary && bytes == BYTES);
    works(cu.cuPointerGetAttributes(3, asked, answers, (CUdeviceptr)mapped));
    holds(type == CU_MEMORYTYPE_HOST && bytes == BYTES);
    works(cu.cuStreamSynchronize(stream));
    works(cu.cuCtxPushCurrent(primary));
}

static void handles_belong_to_their_context(void)
{
    CUcontext other;
    CUstream other_stream;
    CUevent other_event;
    works(cu.cuCtxCreate_v2(&other, 0, 0));
    works(cu.cuStreamCreate(&other_stream, CU_STREAM_NON_BLOCKING));
    works(cu.cuEventCreate(&other_event, 0));
    gives(INVALID_HANDLE, launch_count_from(other_stream, on_device, 0));
    gives(INVALID_HANDLE, cu.cuEventRecord(other_event, stream));
    gives(PEER_ACCESS_UNSUPPORTED, cu.cuCtxEnablePeerAccess(primary, 0));
    works(cu.cuEventRecord(other_event, other_stream));
    works(cu.cuCtxPopCurrent(NULL));
    works(cu.cuStreamWaitEvent(stream, other_event, 0));
    works(cu.cuStreamSynchronize(stream));

    unsigned long long id;
    works(cu.cuCtxDestroy(other));
    gives(CONTEXT_IS_DESTROYED, cu.cuCtxGetId(other, &id));
}

static void *allocate_in_mode(void *mode)
{
    CUdeviceptr memory;
    works(cu.cuCtxPushCurrent(primary));
    works(cu.cuThreadExchangeStreamCaptureMode(&(CUstreamCaptureMode){(uintptr_t)mode}));
    CUresult result = cu.cuMemAlloc(&memory, BYTES);
    if (result == CUDA_SUCCESS)
        result = cu.cuMemFree(memory);
    return (void *)(uintptr_t)result;
}

static CUresult allocate_on_another_thread(CUstreamCaptureMode mode)
{
    pthread_t thread;
    void *result;
    pthread_create(&thread, NULL, allocate_in_mode, (void *)(uintptr_t)mode);
    pthread_join(thread, &result);
    return (CUresult)(uintptr_t)result;
}

static void unsafe_calls_break_a_global_capture(void)
{
    CUgraph graph;
    works(cu.cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    works(allocate_on_another_thread(CU_STREAM_CAPTURE_MODE_RELAXED));
    works(launch_count_from(stream, on_device, 0));
    gives(STREAM_CAPTURE_UNSUPPORTED, allocate_on_another_thread(CU_STREAM_CAPTURE_MODE_GLOBAL));
    gives(STREAM_CAPTURE_INVALIDATED, cu.cuStreamEndCapture(stream, &graph));

    CUstream blocking;
    CUstreamCaptureStatus status;
    works(cu.cuStreamCreate(&blocking, CU_STREAM_DEFAULT));
    works(cu.cuStreamBeginCapture(blocking, CU_STREAM_CAPTURE_MODE_RELAXED));
    gives(STREAM_CAPTURE_IMPLICIT, cu.cuStreamIsCapturing(NULL, &status));
    gives(STREAM_CAPTURE_UNSUPPORTED, cu.cuCtxSynchronize());
    gives(STREAM_CAPTURE_INVALIDATED, cu.cuStreamEndCapture(blocking, &graph));
}

static void a_reset_keeps_the_handle_and_changes_the_id(void)
{
    unsigned long long before, after;
    CUcontext handle = primary;
    works(cu.cuCtxGetId(primary, &before));
    works(cu.cuCtxPopCurrent(NULL));
    works(cu.cuDevicePrimaryCtxReset(0));
    gives(CONTEXT_IS_DESTROYED, cu.cuCtxGetId(primary, &after));
    works(cu.cuCtxPushCurrent(primary));
    gives(CONTEXT_IS_DESTROYED, cu.cuMemAlloc(&on_device, BYTES));
    works(cu.cuCtxPopCurrent(NULL));
    set_up();
    works(cu.cuCtxGetId(primary, &after));
    holds(primary == handle && after != before);
}

static void a_fault_breaks_the_process_but_not_the_stamp(void)
{
    CUcontext other;
    CUevent finished;
    unsigned long long id;
    works(cu.cuEventCreate(&finished, 0));
    works(cu.cuEventRecord(finished, stream));
    works(launch_count_from(stream, 4096, 11));
    launch_count_from(stream, on_device, 12); /* which may already see the fault */
    gives(ILLEGAL_ADDRESS, cu.cuStreamSynchronize(stream));
    holds(mapped[0] == 11);
    gives(ILLEGAL_ADDRESS, cu.cuEventQuery(finished));
    gives(ILLEGAL_ADDRESS, cu.cuMemFree(on_device));
    gives(ILLEGAL_ADDRESS, cu.cuEventDestroy(finished));
    gives(ILLEGAL_ADDRESS, cu.cuStreamDestroy(stream));
    gives(ILLEGAL_ADDRESS, cu.cuCtxCreate_v2(&other, 0, 0));
    works(cu.cuCtxPopCurrent(NULL));
    works(cu.cuCtxGetId(primary, &id));
    works(cu.cuCtxPushCurrent(primary));
    works(cu.cuDevicePrimaryCtxRelease(0));
}

static void a_child_has_no_driver(void)
{
    int status;
    pid_t child = fork();
    if (child == 0)
        _exit(cu.cuInit(0));
    waitpid(child, &status, 0);
    gives(NOT_INITIALIZED, WEXITSTATUS(status));
}

/* What follows would crash a real driver, or needs a second GPU. */

static void use_a_destroyed_stream(void)
{
    cu.cuStreamDestroy(stream);
    cu.cuStreamQuery(stream);
}

static void free_what_another_context_will_use(void)
{
    CUcontext other;
    cu.cuCtxCreate_v2(&other, 0, 1);
    cu.cuStreamWaitValue32(NULL, (CUdeviceptr)&mapped[1], 1, CU_STREAM_WAIT_VALUE_GEQ);
    cu.cuMemcpyAsync(on_device, (CUdeviceptr)mapped, BYTES, NULL);
    cu.cuMemFree(on_device);
}

static void leak(void)
{
    cu.stand_in_configure("leaks=1");
    cu.cuDevicePrimaryCtxRelease(0);
}

static void abort_on_fault(CUdeviceptr words)
{
    launch_count_from(stream, words, 0);
    if (cu.cuStreamSynchronize(stream) == CUDA_ERROR_ILLEGAL_ADDRESS)
        abort();
}

static void reach_into_another_gpu(void)
{
    CUcontext other;
    cu.cuCtxCreate_v2(&other, 0, 1);
    cu.cuMemAlloc(&on_device, BYTES);
    cu.cuCtxPopCurrent(NULL);
    abort_on_fault(on_device);
}

static void reach_into_unmapped_memory(void)
{
    static uint32_t words[WORDS];
    cu.cuMemHostRegister(words, BYTES, 0);
    abort_on_fault((CUdeviceptr)words);
}

static void reach_past_an_allocation(void)
{
    abort_on_fault(on_device + 4);
}

static bool aborts(void (*mistake)(void))
{
    int status;
    pid_t child = fork();
    if (child == 0) {
        cu.cuInit(0);
        set_up();
        mapped[1] = 0;
        mistake();
        _exit(EXIT_SUCCESS);
    }
    waitpid(child, &status, 0);
    return WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT;
}

static void the_stand_in_catches_what_is_undefined(void)
{
    holds(aborts(use_a_destroyed_stream));
    holds(aborts(free_what_another_context_will_use));
    holds(aborts(leak));
    holds(aborts(reach_into_another_gpu));
    holds(aborts(reach_into_unmapped_memory));
    holds(aborts(reach_past_an_allocation));
}

#define RUN(check) (puts(#check), check())

int main(void)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    bool has_driver = load_driver_api();
    if (cu.stand_in_configure)
        RUN(the_stand_in_catches_what_is_undefined);
    if (!has_driver || cu.cuInit(0) != CUDA_SUCCESS) {
        puts("skipped: there is no NVIDIA driver or GPU");
        return cu.stand_in_configure ? EXIT_FAILURE : 77;
    }
    RUN(a_child_has_no_driver);
    RUN(set_up);
    RUN(streams_run_in_order_and_on_their_own);
    RUN(copies_stay_within_allocations);
    RUN(pointers_describe_their_allocations);
    RUN(unsafe_calls_break_a_global_capture);
    RUN(handles_belong_to_their_context);
    RUN(a_reset_keeps_the_handle_and_changes_the_id);
    RUN(a_fault_breaks_the_process_but_not_the_stamp);
    return differences == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
