/* The driver API for tests that play the host program: cu.cuMemAlloc(...), and so on. It is looked
 * up at run time, so that one program runs on the stand-in or the real driver, or skips. */
#ifndef FERRY_TESTS_DRIVER_API_H
#define FERRY_TESTS_DRIVER_API_H

#include "stand_in/stand_in.h"

#include <cuda.h>

#include "backend/cuda/symbols.h"

/* What ferry calls, and what only a host does. */
// clang-format off
#define DRIVER_CALLS(X)                                                                            \
    BASIC_SYMBOLS(X) OTHER_SYMBOLS(X)                                                              \
    X(cuDevicePrimaryCtxReset) X(cuCtxSynchronize) X(cuMemAllocPitch) X(cuMemAllocManaged)         \
    X(cuMemHostAlloc) X(cuMemFreeHost) X(cuMemcpyAsync) X(cuStreamWaitValue32)                     \
    X(cuStreamBeginCapture) X(cuStreamEndCapture) X(cuLibraryLoadData) X(cuLibraryGetKernel)
#define STAND_IN_CONTROLS(X)                                                                       \
    X(stand_in_configure) X(stand_in_fail_call) X(stand_in_failed_call) X(stand_in_count_calls)    \
    X(stand_in_live_objects) X(stand_in_define_kernel)
// clang-format on

#define DRIVER_MEMBER(name) typeof(name) *name;
extern struct driver_api {
    DRIVER_CALLS(DRIVER_MEMBER)
    STAND_IN_CONTROLS(DRIVER_MEMBER) /* NULL on the real driver */
} cu;

/* Fills `cu` in, without calling cuInit. Returns false where there is no libcuda.so.1. */
bool load_driver_api(void);

const char *result_name(CUresult result);

#endif
