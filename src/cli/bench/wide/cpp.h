/* Calls through ferry.hpp, for the cases under wide/c++. Each records its own failure. */
#ifndef FERRY_BENCH_CPP_H
#define FERRY_BENCH_CPP_H

#include "bench.h"

#ifdef __cplusplus
extern "C" {
#endif

/* On whole buffers of bytes. */
void cpp_upload(ferry_queue queue, ferry_buffer to, const uint8_t *from, size_t count);
void cpp_download(ferry_queue queue, uint8_t *to, ferry_buffer from, size_t count);
void cpp_copy(ferry_queue queue, ferry_buffer to, ferry_buffer from);
void cpp_fill(ferry_queue queue, ferry_buffer to, uint8_t value);
void cpp_alloc_and_free(ferry_device device, size_t count);

/* The kernel of step.h: the portable one, and the __global__ function, looked up at each launch. */
void cpp_launch(ferry_queue queue, ferry_kernel step, ferry_buffer y, ferry_buffer x,
                uint32_t count);
void cpp_launch_symbol(ferry_queue queue, ferry_buffer y, ferry_buffer x, uint32_t count);

#ifdef __cplusplus
}
#endif

#endif
