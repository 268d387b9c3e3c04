#include "mock.h"

#include <dlfcn.h>
#include <stdlib.h>

enum { MAX_CALLBACKS = 2048, SYMBOL_SIZE = 256 };

thread_local CUcontext mock_current;
bool mock_cupti_is_taken, mock_stalled;
void (*mock_inside)(void);

static CUpti_CallbackFunc subscriber;
static bool enabled[CUPTI_CB_DOMAIN_SIZE][MAX_CALLBACKS];

void mock_init(void)
{
    const char *path = getenv("CUDA_INJECTION64_PATH");
    void *library = path ? dlopen(path, RTLD_NOW) : NULL;
    if (!library)
        abort();
    ((int (*)(void))dlsym(library, "InitializeInjection"))();
}

static void call_back(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    if (enabled[domain][id])
        subscriber(NULL, domain, id, data);
    __asm__ volatile(""); /* no tail call: the driver's frames tell where the program's begin */
}

void mock_context(CUcontext context, CUpti_CallbackIdResource event)
{
    mock_current = context;
    call_back(CUPTI_CB_DOMAIN_RESOURCE, event, &(CUpti_ResourceData){context});
}

void mock_call(CUpti_CallbackDomain api, CUpti_CallbackId id, const void *parameters, int result)
{
    CUpti_CallbackData data = {CUPTI_API_ENTER, "", parameters, &result, .context = mock_current};
    call_back(api, id, &data);
    if (mock_inside && api == CUPTI_CB_DOMAIN_RUNTIME_API)
        mock_inside();
    data.callbackSite = CUPTI_API_EXIT;
    call_back(api, id, &data);
}

void mock_read_handle(const void *handle)
{
    (void)*(const volatile char *)handle;
}

/* These stand in front of the real CUPTI, which still supplies the names of the calls. */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, misc-unused-parameters) */
#pragma GCC diagnostic ignored "-Wunused-parameter"

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback, void *data)
{
    subscriber = callback;
    *handle = NULL;
    return mock_cupti_is_taken ? CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED : CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle handle,
                                CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    enabled[domain][id] = enable;
    return CUPTI_SUCCESS;
}

/* A context's handle is its device's number times 256, plus anything. */
CUptiResult cuptiGetDeviceId(CUcontext context, uint32_t *device)
{
    *device = (uint32_t)((uintptr_t)context >> 8);
    return CUPTI_SUCCESS;
}

static CUresult name_of(const struct mock_kernel *kernel, bool as_library_kernel, const char **name)
{
    *name = kernel->name;
    return kernel->is_library_kernel == as_library_kernel ? CUDA_SUCCESS
                                                          : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuFuncGetName(const char **name, CUfunction function)
{
    return name_of((void *)function, false, name);
}

CUresult cuKernelGetName(const char **name, CUkernel kernel)
{
    return name_of((void *)kernel, true, name);
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *size)
{
    *size = ((const struct mock_kernel *)function)->sizes[index];
    *offset = index * sizeof(uint64_t);
    return *size ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuKernelGetParamInfo(CUkernel kernel, size_t index, size_t *offset, size_t *size)
{
    return cuFuncGetParamInfo((CUfunction)kernel, index, offset, size);
}

/* As in a forked child. */
CUresult cuCtxSetCurrent(CUcontext context)
{
    return CUDA_ERROR_NOT_INITIALIZED;
}

CUresult cuGetErrorString(CUresult error, const char **text)
{
    *text = "some error";
    return CUDA_SUCCESS;
}

CUresult cuPointerGetAttribute(void *value, CUpointer_attribute attribute, CUdeviceptr address)
{
    return CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemHostRegister(void *memory, size_t size, unsigned flags)
{
    return CUDA_SUCCESS;
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr *address, void *memory, unsigned flags)
{
    *address = (uintptr_t)memory;
    return CUDA_SUCCESS;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status)
{
    return CUDA_SUCCESS;
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext *context)
{
    *context = mock_current;
    return CUDA_SUCCESS;
}

CUresult cuStreamWriteValue32(CUstream stream, CUdeviceptr address, cuuint32_t value,
                              unsigned flags)
{
    if (!mock_stalled)
        *(uint32_t *)(uintptr_t)address = value;
    return CUDA_SUCCESS;
}

CUresult cuModuleGetGlobal(CUdeviceptr *address, size_t *size, CUmodule module, const char *name)
{
    *size = SYMBOL_SIZE;
    return CUDA_SUCCESS;
}

CUresult cuLibraryGetGlobal(CUdeviceptr *address, size_t *size, CUlibrary library, const char *name)
{
    return cuModuleGetGlobal(address, size, NULL, name);
}

CUresult cuLibraryGetManaged(CUdeviceptr *address, size_t *size, CUlibrary library,
                             const char *name)
{
    return cuModuleGetGlobal(address, size, NULL, name);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name, misc-unused-parameters) */
