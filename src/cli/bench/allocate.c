/* Calls that queue no work: allocating, and wrapping the program's own handles. */
#include "gpu.h"
#include "groups.h"

enum { MOST_THREADS = 8, BLOCK_BYTES = 8 * MiB, WRAPS = 2000 };

typedef struct allocations {
    ferry_device device;
    unsigned threads, ferry_each, cuda_each;
    cudaMemPool_t pool;
    cudaStream_t streams[MOST_THREADS];
    ferry_pool_stats before;
} allocations;

static void allocate_with_ferry(void *state, unsigned)
{
    const allocations *all = state;
    for (unsigned i = 0; i < all->ferry_each; i++) {
        ferry_buffer buffer;
        BENCH_OK(ferry_alloc(all->device, uint8_t, BLOCK_BYTES, &buffer));
        BENCH_OK(ferry_free(buffer));
    }
}

static void allocate_with_cuda(void *state, unsigned thread)
{
    const allocations *all = state;
    for (unsigned i = 0; i < all->cuda_each; i++) {
        void *pointer;
        if (BENCH_CUDA(cudaMallocAsync(&pointer, BLOCK_BYTES, all->streams[thread])))
            BENCH_CUDA(cudaFreeAsync(pointer, all->streams[thread]));
    }
}

static void run_ferry(void *state)
{
    bench_threads(((allocations *)state)->threads, allocate_with_ferry, state);
}

static void run_cuda(void *state)
{
    bench_threads(((allocations *)state)->threads, allocate_with_cuda, state);
}

static ferry_pool_stats pool_stats(ferry_device device)
{
    ferry_pool_stats stats = {.size = sizeof stats};
    BENCH_OK(ferry_pool_get_stats(device, FERRY_DEVICE_MEMORY, &stats));
    return stats;
}

static void note_pool(void *state)
{
    allocations *all = state;
    all->before = pool_stats(all->device);
}

static bool check_ferry(void *state)
{
    const allocations *all = state;
    ferry_pool_stats after = pool_stats(all->device);
    return after.used_bytes == all->before.used_bytes &&
           after.allocations - all->before.allocations == (uint64_t)all->threads * all->ferry_each;
}

static bool check_cuda(void *state)
{
    const allocations *all = state;
    uint64_t used = 1;
    BENCH_CUDA(cudaDeviceSynchronize());
    BENCH_CUDA(cudaMemPoolGetAttribute(all->pool, cudaMemPoolAttrUsedMemCurrent, &used));
    return used == 0;
}

static void time_allocations(const char *title, unsigned threads, double target)
{
    /* ferry's threads get more to do, or their run would be over before all had started. */
    allocations all = {bench_device(), threads, 20000, threads > 1 ? 500 : 5000, bench_cuda_pool()};
    for (unsigned i = 0; i < threads; i++)
        all.streams[i] = bench_stream();

    bench_run(&(bench_case){
        .title = title,
        .calls = (size_t)threads * all.ferry_each,
        .state = &all,
        .poison = note_pool,
        .contenders =
            {
                {"ferry_alloc", BENCH_FERRY, run_ferry, .check = check_ferry},
                {"cudaMallocAsync", BENCH_BASELINE, run_cuda, target, .check = check_cuda,
                 .calls = (size_t)threads * all.cuda_each},
            },
    });
    for (unsigned i = 0; i < threads; i++)
        bench_stream_destroy(all.streams[i]);
}

void bench_allocate(void)
{
    if (bench_begin("allocate/1-thread"))
        time_allocations("allocating and freeing 8 MiB", 1, 5);
    if (bench_begin("allocate/8-threads"))
        time_allocations("allocating and freeing 8 MiB, from 8 threads", 8, 50);
}

typedef struct host_program {
    ferry_device device;
    cudaStream_t stream;
    float *in, *out;
    size_t handles_before;
} host_program;

static void wrap_and_release(void *state)
{
    const host_program *host = state;
    for (int i = 0; i < WRAPS; i++) {
        ferry_queue queue;
        ferry_buffer in, out;
        BENCH_OK(ferry_cuda_wrap_stream(host->device, host->stream, &queue));
        BENCH_OK(ferry_cuda_wrap_memory(queue, (const float *)host->in, BLOCK_BYTES / sizeof(float),
                                        &in));
        BENCH_OK(ferry_cuda_wrap_memory(queue, host->out, BLOCK_BYTES / sizeof(float), &out));
        BENCH_OK(ferry_free(in));
        BENCH_OK(ferry_free(out));
        BENCH_OK(ferry_queue_destroy(queue));
    }
}

static bool nothing_leaked(void *state)
{
    return ferry_live_handles(NULL, 0) == ((host_program *)state)->handles_before;
}

void bench_wrap(void)
{
    if (!bench_begin("wrap/frame"))
        return;
    host_program host = {bench_device(), bench_stream()};
    host.handles_before = ferry_live_handles(NULL, 0);
    BENCH_CUDA(cudaMalloc((void **)&host.in, BLOCK_BYTES));
    BENCH_CUDA(cudaMalloc((void **)&host.out, BLOCK_BYTES));
    bench_run(&(bench_case){
        .title = "wrapping and releasing a stream and two buffers",
        .calls = WRAPS,
        .seconds = 0.1,
        .at_most = 1e-6,
        .state = &host,
        .check = nothing_leaked,
        .contenders = {{"ferry", BENCH_FERRY, wrap_and_release}},
    });
    cudaFree(host.in);
    cudaFree(host.out);
    bench_stream_destroy(host.stream);
}
