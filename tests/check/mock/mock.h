/* A libcuda.so.1 that does no work. A test tells it which call has supposedly been made, with what
 * parameters and result, and it makes the callbacks that CUPTI would. */
#ifndef FERRY_TESTS_CHECK_MOCK_H
#define FERRY_TESTS_CHECK_MOCK_H

#include <cupti.h>

/* What a CUfunction or a CUkernel points to here. */
struct mock_kernel {
    const char *name;
    size_t sizes[6]; /* of its parameters, up to the first zero */
    bool is_library_kernel;
};

/* Loads the library that CUDA_INJECTION64_PATH names, as cuInit would. */
void mock_init(void);
/* Creates the context, or destroys it. Either way it is then the thread's current one. */
void mock_context(CUcontext context, CUpti_CallbackIdResource event);
void mock_call(CUpti_CallbackDomain api, CUpti_CallbackId id, const void *parameters, int result);

/* Crashes, as the driver may on a handle that it has freed. */
void mock_read_handle(const void *handle);

extern thread_local CUcontext mock_current;
extern bool mock_cupti_is_taken;
/* Calls made from here are nested in a runtime call. */
extern void (*mock_inside)(void);
/* While set, streams write nothing, as after a fault. */
extern bool mock_stalled;

#endif
