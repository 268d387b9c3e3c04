/* What the groups that run on a GPU share. Each call that fails records that, and gives zero. */
#ifndef FERRY_BENCH_GPU_H
#define FERRY_BENCH_GPU_H

#include "bench.h"

#include <cuda_runtime_api.h>
#include <ferry/cuda.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A function of the driver. The program must start without one, so it cannot be linked to it. */
void *bench_driver_function(const char *name);
#define BENCH_DRIVER(name) ((typeof(name) *)bench_driver_function(#name))

/* Device memory that ferry and plain CUDA take turns on, so that both get the same memory and
 * ferry's results are checked without ferry. Each run must wait for its work. */
typedef struct bench_buffer {
    ferry_buffer handle;
    void *pointer;
    size_t bytes;
} bench_buffer;

/* It counts as written. Free it with ferry_free. */
bench_buffer bench_buffer_alloc(ferry_type type, size_t count);
/* These wait for the whole device. */
void bench_device_set(void *pointer, int byte, size_t bytes);
void bench_device_copy(void *to, const void *from, size_t bytes);

cudaStream_t bench_stream(void);
void bench_stream_destroy(cudaStream_t stream);
/* The pool of cudaMallocAsync, set to keep what is freed, as it is at its fastest. */
cudaMemPool_t bench_cuda_pool(void);
/* For cudaFreeHost. */
void *bench_alloc_pinned(size_t bytes);

#ifdef __cplusplus
}
#endif

#endif
