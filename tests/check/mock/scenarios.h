/* Programs for the mock driver: `check_scenarios NAME`. A line that ends in a comment of the form
 * "=> rule" must get a finding under that rule, and no other line may get any. */
#ifndef FERRY_TESTS_CHECK_SCENARIOS_H
#define FERRY_TESTS_CHECK_SCENARIOS_H

#include "mock.h"

#include <stdlib.h>

void add_scenario(const char *name, void (*run)(void));

#define SCENARIO(name)                                                                             \
    static void name(void);                                                                        \
    __attribute__((constructor)) static void add_##name(void)                                      \
    {                                                                                              \
        add_scenario(#name, name);                                                                 \
    }                                                                                              \
    static void name(void)

/* A call's results must be in its parameters beforehand. */
#define CALL(name, ...)                                                                            \
    mock_call(CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_##name,                          \
              &(name##_params){__VA_ARGS__}, 0)
#define FAIL(result, name, ...)                                                                    \
    mock_call(CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_##name,                          \
              &(name##_params){__VA_ARGS__}, result)
#define RUNTIME(result, name, ...)                                                                 \
    call_runtime(CUPTI_RUNTIME_TRACE_CBID_##name, &(name##_params){__VA_ARGS__}, result)
#define LAUNCH(kernel, threads, stream, ...)                                                       \
    CALL(cuLaunchKernel, (CUfunction) & (kernel), 1, 1, 1, threads, 1, 1, 0, stream,               \
         (void *[]){__VA_ARGS__})
#define SYNCHRONIZE()                                                                              \
    mock_call(CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize, NULL, 0)

void call_runtime(CUpti_CallbackId id, const void *parameters, int result);

enum { N = 1024, BYTES = 4 * N };

extern struct mock_kernel produce; /* (float *) */
extern struct mock_kernel consume; /* (const float *, float *) */

void *new_handle(void);
CUstream new_stream(void); /* non-blocking */
CUevent new_event(void);
CUdeviceptr new_address(void); /* that the CPU cannot reach */
CUdeviceptr on_device(size_t size);
char *pinned(size_t size);
CUarray new_array(size_t width, size_t height, size_t depth); /* of bytes */

/* library.c, which is a shared library without debug information. */
CUresult library_set_context(void);

#endif
