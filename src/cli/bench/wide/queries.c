/* Calls that only ask. Each side gives one number from its answer, and they must agree. */
#include "wide.h"

enum { CALLS = 200 };

typedef struct rig {
    const struct pairing *pair;
    bench_buffer buffer;
    cudaMemPool_t pool;
    size_t answer;
} rig;

typedef struct pairing {
    const char *name, *title;
    size_t (*with_ferry)(const rig *r), (*plainly)(const rig *r);
} pairing;

#define QUERY(name) static size_t name([[maybe_unused]] const rig *r)

QUERY(ferry_gpus)
{
    int count = 0;
    BENCH_OK(ferry_gpu_count(&count));
    return (size_t)count;
}

QUERY(plain_gpus)
{
    int count = 0;
    BENCH_CUDA(cudaGetDeviceCount(&count));
    return (size_t)count;
}

QUERY(ferry_processors)
{
    ferry_device_info info = {sizeof info};
    BENCH_OK(ferry_device_describe("cuda:0", &info));
    return info.processors;
}

/* ferry also gives the compute mode, which is no longer among the properties, for being slow. */
QUERY(plain_processors)
{
    struct cudaDeviceProp properties = {0};
    BENCH_CUDA(cudaDeviceGetAttribute(&(int){0}, cudaDevAttrComputeMode, 0));
    BENCH_CUDA(cudaGetDeviceProperties(&properties, 0));
    return (size_t)properties.multiProcessorCount;
}

QUERY(ferry_total_memory)
{
    ferry_device_info info = {sizeof info};
    BENCH_OK(ferry_device_get_info(bench_device(), &info));
    return info.memory_bytes;
}

/* A program that asks often keeps the properties, which never change. */
QUERY(plain_total_memory)
{
    size_t free_bytes, total_bytes = 0;
    BENCH_CUDA(cudaMemGetInfo(&free_bytes, &total_bytes));
    return total_bytes;
}

QUERY(ferry_is_on_gpu)
{
    ferry_buffer_info info = {sizeof info};
    BENCH_OK(ferry_buffer_get_info(r->buffer.handle, &info));
    return info.memory == FERRY_DEVICE_MEMORY;
}

QUERY(plain_is_on_gpu)
{
    struct cudaPointerAttributes attributes = {0};
    BENCH_CUDA(cudaPointerGetAttributes(&attributes, r->buffer.pointer));
    return attributes.type == cudaMemoryTypeDevice;
}

QUERY(ferry_pool_is_used)
{
    ferry_pool_stats stats = {sizeof stats};
    BENCH_OK(ferry_pool_get_stats(bench_device(), FERRY_DEVICE_MEMORY, &stats));
    return stats.used_bytes > 0 && stats.cached_bytes < stats.peak_bytes;
}

QUERY(plain_pool_is_used)
{
    uint64_t used = 0, reserved = 0, peak = 0;
    BENCH_CUDA(cudaMemPoolGetAttribute(r->pool, cudaMemPoolAttrUsedMemCurrent, &used));
    BENCH_CUDA(cudaMemPoolGetAttribute(r->pool, cudaMemPoolAttrReservedMemCurrent, &reserved));
    BENCH_CUDA(cudaMemPoolGetAttribute(r->pool, cudaMemPoolAttrReservedMemHigh, &peak));
    return used > 0 && reserved - used < peak;
}

static void run_ferry(void *state)
{
    rig *r = state;
    for (int i = 0; i < CALLS; i++)
        r->answer = r->pair->with_ferry(r);
}

static void run_plain(void *state)
{
    rig *r = state;
    for (int i = 0; i < CALLS; i++)
        r->answer = r->pair->plainly(r);
}

static bool agrees(void *state)
{
    const rig *r = state;
    return r->answer != 0 && r->answer == r->pair->plainly(r);
}

void wide_queries(void)
{
    static const pairing pairs[] = {
        {"gpu-count", "counting the GPUs", ferry_gpus, plain_gpus},
        {"describe", "a GPU's properties", ferry_processors, plain_processors},
        {"device-info", "an open GPU's free memory", ferry_total_memory, plain_total_memory},
        {"buffer-info", "the kind of memory that a buffer is", ferry_is_on_gpu, plain_is_on_gpu},
        {"pool", "what a pool holds", ferry_pool_is_used, plain_pool_is_used},
    };
    if (!bench_wanted("wide/ask"))
        return;
    rig r = {.buffer = bench_buffer_alloc(FERRY_TYPE(uint8_t), KiB), .pool = bench_cuda_pool()};
    void *pooled = NULL;
    BENCH_CUDA(cudaMallocAsync(&pooled, KiB, NULL));
    for (r.pair = pairs; r.pair < pairs + COUNT_OF(pairs); r.pair++)
        if (bench_begin("wide/ask/%s", r.pair->name))
            bench_run(&(bench_case){r.pair->title, .calls = CALLS, .seconds = WIDE_SECONDS,
                                    .state = &r, .check = agrees,
                                    .contenders = WIDE_PAIR(run_ferry, run_plain, WIDE_TARGET)});
    BENCH_CUDA(cudaFree(pooled));
    BENCH_OK(ferry_free(r.buffer.handle));
}
