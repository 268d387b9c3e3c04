/* The CUDA back end's table, with the operations that are one or two driver calls each. */
#include "backend/cuda/driver.h"

#include "base/numbers.h"

static ferry_status check(struct context *context)
{
    return QUEUE_WITHIN(context, driver_status(cu.fault, "a kernel"));
}

static ferry_status free_bytes(struct context *context, size_t *bytes)
{
    return WITHIN(context, DRIVER(cuMemGetInfo, bytes, &(size_t){0}));
}

static ferry_status bind(struct context *context)
{
    FERRY_TRY(check(context));
    return DRIVER(cuCtxPushCurrent, as_cuda(context)->native);
}

static void unbind(struct context *)
{
    cu.cuCtxPopCurrent(&(CUcontext){0});
}

static ferry_status allocate(struct context *context, size_t bytes, void **address)
{
    CUdeviceptr allocated;
    FERRY_TRY(WITHIN(context, DRIVER(cuMemAlloc, &allocated, bytes)));
    *address = (void *)allocated;
    return FERRY_OK;
}

static void release(struct context *context, void *address, size_t)
{
    CLEAN_UP(context, cuMemFree, (CUdeviceptr)address);
}

static void unpin(struct context *context, void *host)
{
    CLEAN_UP(context, cuMemHostUnregister, host);
}

static ferry_status pin(struct context *context, void *host, size_t bytes, void **mapped)
{
    bool can_map = as_cuda(context)->can_map;
    unsigned flags = CU_MEMHOSTREGISTER_PORTABLE | (can_map ? CU_MEMHOSTREGISTER_DEVICEMAP : 0);
    FERRY_TRY(WITHIN(context, DRIVER(cuMemHostRegister, host, bytes, flags)));
    CUdeviceptr address = 0;
    ferry_status status =
        can_map ? WITHIN(context, DRIVER(cuMemHostGetDevicePointer, &address, host, 0)) : FERRY_OK;
    if (status != FERRY_OK)
        unpin(context, host);
    *mapped = (void *)address;
    return status;
}

/* Unlike its singular form, this call needs no context and does not fail on ordinary memory. */
static ferry_status inspect(const void *pointer, struct pointer_info *info)
{
    FERRY_TRY(ferry__driver_load());
    unsigned type = 0, managed = 0;
    *info = (struct pointer_info){0};
    CUpointer_attribute which[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE,      CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,   CU_POINTER_ATTRIBUTE_CONTEXT,
        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE,
    };
    void *values[] = {&type,        &managed,    &info->ordinal, &info->native_context,
                      &info->begin, &info->bytes};
    FERRY_TRY(UNLESS_EXITING(
        DRIVER(cuPointerGetAttributes, COUNT_OF(which), which, values, (CUdeviceptr)pointer)));
    if (type == 0) /* the driver may leave anything in the rest */
        *info = (struct pointer_info){0};
    info->kind = managed                        ? POINTER_MANAGED
                 : type == CU_MEMORYTYPE_DEVICE ? POINTER_DEVICE
                 : type == CU_MEMORYTYPE_HOST   ? POINTER_PINNED
                                                : POINTER_PAGEABLE;
    return FERRY_OK;
}

/* A blocking stream would be tied to the program's default stream, and to its captures. */
static ferry_status stream_create(struct context *context, struct stream **stream)
{
    CUstream created;
    FERRY_TRY(WITHIN(context, DRIVER(cuStreamCreate, &created, CU_STREAM_NON_BLOCKING)));
    *stream = (struct stream *)created;
    return FERRY_OK;
}

static void stream_destroy(struct context *context, struct stream *stream)
{
    CLEAN_UP(context, cuStreamDestroy, (CUstream)stream);
}

static ferry_status answer(CUresult result, const char *function, bool *finished)
{
    *finished = result == CUDA_SUCCESS;
    return result == CUDA_ERROR_NOT_READY ? FERRY_OK : driver_status(result, function);
}
#define ANSWER(function, handle) WITHIN(context, answer(cu.function(handle), #function, finished))

static ferry_status stream_finish(struct context *context, struct stream *stream, bool wait,
                                  bool *finished)
{
    CUstream native = (CUstream)stream;
    return wait ? ANSWER(cuStreamSynchronize, native) : ANSWER(cuStreamQuery, native);
}

static ferry_status stream_after(struct context *context, struct stream *stream,
                                 struct event *event)
{
    return QUEUE_WITHIN(context, DRIVER(cuStreamWaitEvent, (CUstream)stream, (CUevent)event, 0));
}

ferry_status ferry__cuda_refuse_capture(CUstream stream)
{
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    CUresult result = cu.cuStreamIsCapturing(stream, &capture);
    if (result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT || capture != CU_STREAM_CAPTURE_STATUS_NONE)
        return FAIL(FERRY_UNSUPPORTED,
                    "stream %p is capturing a graph, and work that ferry orders or stages cannot "
                    "be replayed by one; use a ferry_batch, or call after the capture has ended",
                    (void *)stream);
    return driver_status(result, "cuStreamIsCapturing");
}

static ferry_status stream_check(struct context *context, struct stream *stream)
{
    return QUEUE_WITHIN(context, ferry__cuda_refuse_capture((CUstream)stream));
}

static ferry_status stream_stamp(struct context *context, struct stream *stream, void *word,
                                 uint32_t value)
{
    return QUEUE_WITHIN(context, DRIVER(cuStreamWriteValue32, (CUstream)stream, (CUdeviceptr)word,
                                        value, CU_STREAM_WRITE_VALUE_DEFAULT));
}

static ferry_status event_create(struct context *context, bool timed, struct event **event)
{
    CUevent created;
    unsigned flags = timed ? CU_EVENT_DEFAULT : CU_EVENT_DISABLE_TIMING;
    FERRY_TRY(WITHIN(context, DRIVER(cuEventCreate, &created, flags)));
    *event = (struct event *)created;
    return FERRY_OK;
}

static void event_destroy(struct context *context, struct event *event)
{
    CLEAN_UP(context, cuEventDestroy, (CUevent)event);
}

static ferry_status event_record(struct context *context, struct stream *stream,
                                 struct event *event)
{
    return QUEUE_WITHIN(context, DRIVER(cuEventRecord, (CUevent)event, (CUstream)stream));
}

static ferry_status event_finish(struct context *context, struct event *event, bool wait,
                                 bool *finished)
{
    CUevent native = (CUevent)event;
    return wait ? ANSWER(cuEventSynchronize, native) : ANSWER(cuEventQuery, native);
}

static ferry_status event_elapsed(struct context *context, struct event *from, struct event *to,
                                  int64_t *nanoseconds)
{
    float ms;
    FERRY_TRY(WITHIN(context, DRIVER(cuEventElapsedTime, &ms, (CUevent)from, (CUevent)to)));
    *nanoseconds = (int64_t)(ms * 1e6);
    return FERRY_OK;
}

static void kernel_unload(struct context *context, void *module)
{
    CLEAN_UP(context, cuModuleUnload, module);
}

static ferry_status kernel_allow_shared(struct context *context, void *function, size_t bytes)
{
    return WITHIN(context, DRIVER(cuFuncSetAttribute, function,
                                  CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, (int)bytes));
}

const struct backend ferry__cuda_backend = {
    .name = "cuda",
    .has_fills = true,
    .count = ferry__cuda_count,
    .describe = ferry__cuda_describe,
    .open = ferry__cuda_open,
    .close = ferry__cuda_close,
    .check = check,
    .free_bytes = free_bytes,
    .bind = bind,
    .unbind = unbind,
    .connect = ferry__cuda_connect,
    .alloc = allocate,
    .free = release,
    .pin = pin,
    .unpin = unpin,
    .inspect = inspect,
    .stream_create = stream_create,
    .stream_destroy = stream_destroy,
    .stream_finish = stream_finish,
    .stream_after = stream_after,
    .stream_check = stream_check,
    .stream_stamp = stream_stamp,
    .event_create = event_create,
    .event_destroy = event_destroy,
    .event_record = event_record,
    .event_finish = event_finish,
    .event_elapsed = event_elapsed,
    .issue = ferry__cuda_issue,
    .kernel_load = ferry__cuda_kernel_load,
    .kernel_unload = kernel_unload,
    .kernel_allow_shared = kernel_allow_shared,
    .texture_create = ferry__cuda_texture_create,
    .texture_destroy = ferry__cuda_texture_destroy,
    .graph_create = ferry__cuda_graph_create,
    .graph_destroy = ferry__cuda_graph_destroy,
    .graph_update = ferry__cuda_graph_update,
    .graph_issue = ferry__cuda_graph_issue,
};
