#include "drop_in.h"

#include <cuda.h>
#include <dlfcn.h>
#include <pthread.h>

static typeof(cuCtxGetCurrent) *get_current;
static typeof(cuStreamGetCtx) *get_owner;
static typeof(cuPointerGetAttributes) *get_attributes;

/* A GPU is open, so ferry has loaded the driver and checked that it has these. */
static void find_functions(void)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    get_current = (typeof(get_current))dlsym(driver, "cuCtxGetCurrent");
    get_owner = (typeof(get_owner))dlsym(driver, "cuStreamGetCtx");
    get_attributes = (typeof(get_attributes))dlsym(driver, "cuPointerGetAttributes");
}

bool drop_in_serves(CUcontext gpu, CUstream stream, const void *host)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_functions);

    /* Where no context is current, ferry_memcpy takes that of the GPU's memory. */
    CUcontext context;
    if ((stream ? get_owner(stream, &context) : get_current(&context)) != CUDA_SUCCESS ||
        (context && context != gpu))
        return false;
    unsigned type = 0;
    return get_attributes(1, &(CUpointer_attribute){CU_POINTER_ATTRIBUTE_MEMORY_TYPE},
                          (void *[]){&type}, (CUdeviceptr)host) == CUDA_SUCCESS &&
           type == 0;
}
