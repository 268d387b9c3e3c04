#include "stand_in/driver_api.h"

#include <dlfcn.h>

struct driver_api cu;

/* Twice, so that cuda.h's macros add the version to the name. */
#define QUOTE(name) #name
#define LOOK_UP(name) cu.name = (typeof(cu.name))dlsym(library, QUOTE(name));

bool load_driver_api(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    if (!library)
        return false;
    DRIVER_CALLS(LOOK_UP)
    STAND_IN_CONTROLS(LOOK_UP)
    return true;
}

const char *result_name(CUresult result)
{
    const char *name;
    return cu.cuGetErrorName(result, &name) == CUDA_SUCCESS ? name : "an unknown result";
}
