/* GPUs and their contexts. */
#include "backend/cuda/driver.h"

#include <stdlib.h>

static ferry_status make_current(struct context *context, bool relax, struct scope *scope)
{
    /* A reset keeps the primary context's handle and changes its id. Every stream and event of the
     * old one is then a dangling pointer, which the driver would follow. */
    CUcontext native = as_cuda(context)->native, current;
    unsigned long long id;
    CUresult result = cu.cuCtxGetId(native, &id);
    if (result == CUDA_ERROR_CONTEXT_IS_DESTROYED || result == CUDA_ERROR_INVALID_CONTEXT ||
        (result == CUDA_SUCCESS && id != context->identity))
        return FAIL(FERRY_CONTEXT_LOST,
                    "the program destroyed or reset the context of cuda:%d while ferry was using "
                    "it; close the device and open it again",
                    context->ordinal);
    FERRY_TRY(driver_status(result, "cuCtxGetId"));

    FERRY_TRY(DRIVER(cuCtxGetCurrent, &current));
    *scope = (struct scope){.pushed = current != native, .mode = CU_STREAM_CAPTURE_MODE_RELAXED};
    if (scope->pushed)
        FERRY_TRY(DRIVER(cuCtxPushCurrent, native));
    scope->relaxed = relax && cu.cuThreadExchangeStreamCaptureMode(&scope->mode) == CUDA_SUCCESS;
    return FERRY_OK;
}

ferry_status ferry__cuda_enter(struct context *context, bool relax, struct scope *scope)
{
    FERRY_TRY(ferry__driver_enter());
    ferry_status status = make_current(context, relax, scope);
    if (status != FERRY_OK)
        ferry__driver_leave();
    return status;
}

void ferry__cuda_leave(struct scope *scope)
{
    if (scope->relaxed)
        cu.cuThreadExchangeStreamCaptureMode(&scope->mode);
    if (scope->pushed)
        cu.cuCtxPopCurrent(&(CUcontext){0});
    ferry__driver_leave();
}

ferry_status ferry__cuda_count(int *count)
{
    FERRY_TRY(ferry__driver_load());
    FERRY_TRY(DRIVER(cuDeviceGetCount, count));
    return *count > 0 ? FERRY_OK : FAIL(FERRY_NO_DEVICE, "the NVIDIA driver sees no GPU");
}

/* Keeps the first failure in `status`, so that a run of questions needs one check. */
static unsigned attribute(CUdevice device, CUdevice_attribute which, ferry_status *status)
{
    int value = 0;
    if (*status == FERRY_OK)
        *status = DRIVER(cuDeviceGetAttribute, &value, which, device);
    return (unsigned)value;
}
#define ASK(name) attribute(device, CU_DEVICE_ATTRIBUTE_##name, &status)

static ferry_status ask_for_constants(int ordinal, ferry_device_info *info)
{
    CUdevice device;
    ferry_status status = DRIVER(cuDeviceGet, &device, ordinal);
    *info = (ferry_device_info){
        .is_gpu = true,
        .can_map = ASK(CAN_MAP_HOST_MEMORY),
        .ordinal = ordinal,
        .driver_version = cu.version,
        .compute_capability =
            (int)(10 * ASK(COMPUTE_CAPABILITY_MAJOR) + ASK(COMPUTE_CAPABILITY_MINOR)),
        .processors = ASK(MULTIPROCESSOR_COUNT),
        .max_block_threads = ASK(MAX_THREADS_PER_BLOCK),
        .max_block = {ASK(MAX_BLOCK_DIM_X), ASK(MAX_BLOCK_DIM_Y), ASK(MAX_BLOCK_DIM_Z)},
        .max_grid = {ASK(MAX_GRID_DIM_X), ASK(MAX_GRID_DIM_Y), ASK(MAX_GRID_DIM_Z)},
        .max_shared_bytes = ASK(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
        .max_texture_2d = {ASK(MAXIMUM_TEXTURE2D_WIDTH), ASK(MAXIMUM_TEXTURE2D_HEIGHT)},
        .max_texture_3d = {ASK(MAXIMUM_TEXTURE3D_WIDTH), ASK(MAXIMUM_TEXTURE3D_HEIGHT),
                           ASK(MAXIMUM_TEXTURE3D_DEPTH)},
    };
    FERRY_TRY(status);
    FERRY_TRY(DRIVER(cuDeviceGetName, info->model, sizeof info->model, device));
    return DRIVER(cuDeviceTotalMem, &info->memory_bytes, device);
}

/* The questions take 2 µs, and programs ask before each launch, as the runtime lets them. */
static ferry_status recall_constants(int ordinal, ferry_device_info *info)
{
    static os_mutex lock;
    static ferry_device_info known[FERRY_MAX_DEVICES];
    ferry_device_info *slot = &known[ordinal % FERRY_MAX_DEVICES];
    os_lock(&lock);
    *info = *slot;
    os_unlock(&lock);
    if (info->is_gpu && info->ordinal == ordinal)
        return FERRY_OK;

    FERRY_TRY(ask_for_constants(ordinal, info));
    os_lock(&lock);
    *slot = *info;
    os_unlock(&lock);
    return FERRY_OK;
}

ferry_status ferry__cuda_describe(int ordinal, ferry_device_info *info)
{
    CUdevice device = ordinal;
    ferry_status status = recall_constants(ordinal, info);
    unsigned mode = ASK(COMPUTE_MODE); /* an administrator can change it at any time */
    info->compute_mode = mode == CU_COMPUTEMODE_DEFAULT      ? FERRY_COMPUTE_SHARED
                         : mode == CU_COMPUTEMODE_PROHIBITED ? FERRY_COMPUTE_PROHIBITED
                                                             : FERRY_COMPUTE_EXCLUSIVE;
    return status;
}

static ferry_status identify(struct cuda_context *context)
{
    CUdevice device;
    FERRY_TRY(DRIVER(cuCtxGetDevice, &device));
    ferry_status status = FERRY_OK;
    context->can_map = ASK(CAN_MAP_HOST_MEMORY);
    context->base.ordinal = context->device = device; /* a CUdevice is its ordinal */
    return status;
}

ferry_status ferry__cuda_adopt(CUcontext native, struct cuda_context **context_out)
{
    unsigned long long id;
    CUresult known = cu.cuCtxGetId(native, &id);
    if (known == CUDA_ERROR_CONTEXT_IS_DESTROYED || known == CUDA_ERROR_INVALID_CONTEXT)
        return FAIL(FERRY_CONTEXT_LOST, "%p is no CUDA context, or one that was destroyed",
                    (void *)native);
    FERRY_TRY(driver_status(known, "cuCtxGetId"));

    struct cuda_context context = {{&ferry__cuda_backend, id}, native};
    FERRY_TRY(WITHIN(&context.base, identify(&context)));
    if (!(*context_out = malloc(sizeof context)))
        return FAIL_NO_MEMORY();
    **context_out = context;
    return FERRY_OK;
}

static ferry_status make_native(CUdevice device, bool is_private, CUcontext *native)
{
    if (!is_private)
        return DRIVER(cuDevicePrimaryCtxRetain, native, device);
    FERRY_TRY(DRIVER(cuCtxCreate_v2, native, 0, device));
    cu.cuCtxPopCurrent(&(CUcontext){0}); /* creating it made it current */
    return FERRY_OK;
}

static void note_compute_mode(CUdevice device)
{
    int mode = CU_COMPUTEMODE_DEFAULT;
    cu.cuDeviceGetAttribute(&mode, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, device);
    if (mode == CU_COMPUTEMODE_PROHIBITED)
        ferry__error_note(NO_SITE, "cuda:%d is in prohibited compute mode: no process may use it",
                          device);
    else if (mode != CU_COMPUTEMODE_DEFAULT)
        ferry__error_note(NO_SITE,
                          "cuda:%d is in exclusive compute mode: it allows one context, and "
                          "another may be using it",
                          device);
}

ferry_status ferry__cuda_open(int ordinal, bool is_private, struct context **context_out)
{
    CUdevice device;
    CUcontext native;
    FERRY_TRY(DRIVER(cuDeviceGet, &device, ordinal));
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    bool relaxed = cu.cuThreadExchangeStreamCaptureMode(&mode) == CUDA_SUCCESS;
    ferry_status status = UNLESS_EXITING(make_native(device, is_private, &native));
    if (relaxed)
        cu.cuThreadExchangeStreamCaptureMode(&mode);
    if (status != FERRY_OK) {
        note_compute_mode(device);
        return status;
    }

    struct cuda_context *context;
    if ((status = ferry__cuda_adopt(native, &context)) != FERRY_OK) {
        is_private ? cu.cuCtxDestroy(native) : cu.cuDevicePrimaryCtxRelease(device);
        return status;
    }
    context->base.is_private = is_private;
    context->retained = !is_private;
    *context_out = &context->base;
    return FERRY_OK;
}

void ferry__cuda_close(struct context *context)
{
    struct cuda_context *cuda = as_cuda(context);
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    bool relaxed = cu.cuThreadExchangeStreamCaptureMode(&mode) == CUDA_SUCCESS;
    /* A reset leaves the primary cuda's references as they were. */
    if (cuda->retained)
        QUIETLY(UNLESS_EXITING(DRIVER(cuDevicePrimaryCtxRelease, cuda->device)));
    else if (context->is_private && QUIETLY(WITHIN(context, FERRY_OK)) != FERRY_CONTEXT_LOST)
        QUIETLY(UNLESS_EXITING(DRIVER(cuCtxDestroy, cuda->native)));
    if (relaxed)
        cu.cuThreadExchangeStreamCaptureMode(&mode);
    free(cuda);
}

void ferry__cuda_connect(struct context *context, struct context *peer)
{
    /* Peer access is a setting of both contexts. On a shared one it is the program's to choose. */
    int can_reach = 0;
    if (context->is_private && peer->is_private && context->ordinal != peer->ordinal)
        cu.cuDeviceCanAccessPeer(&can_reach, as_cuda(context)->device, as_cuda(peer)->device);
    if (can_reach) /* if this fails, the driver stages the copies */
        QUIETLY(WITHIN(context, DRIVER(cuCtxEnablePeerAccess, as_cuda(peer)->native, 0)));
}
