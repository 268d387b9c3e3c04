/* Making and releasing things. Their only result is a status, and that nothing is left behind. */
#include "cpp.h"
#include "step.h"
#include "wide.h"

#include <cuda.h>
#include <stdlib.h>

enum { TEXTURE_WIDTH = 1920, TEXTURE_HEIGHT = 1080 };

typedef struct rig {
    const struct pairing *pair;
    ferry_device device;
    cudaStream_t stream;
    uint8_t *host;
    cudaMemPool_t pool;
    size_t handles_before;
    typeof(cuModuleLoadData) *load;
    typeof(cuModuleGetFunction) *find;
    typeof(cuModuleUnload) *unload;
    typeof(cuDevicePrimaryCtxRetain) *retain;
    typeof(cuDevicePrimaryCtxRelease_v2) *release;
    CUresult (*create_context)(CUcontext *context, unsigned flags, CUdevice device);
    typeof(cuCtxDestroy_v2) *destroy_context;
} rig;

typedef struct pairing {
    const char *name, *title;
    void (*with_ferry)(const rig *r), (*plainly)(const rig *r);
    size_t bytes, calls;
} pairing;

static void open_and_close(const char *name)
{
    ferry_device device;
    BENCH_OK(ferry_device_open(name, &device));
    BENCH_OK(ferry_device_close(device));
}

static void ferry_primary_context(const rig *)
{
    open_and_close("cuda:0");
}

/* A close waits for the device's work. */
static void plain_primary_context(const rig *r)
{
    CUcontext context;
    if (BENCH_CUDA(r->retain(&context, 0))) {
        BENCH_CUDA(cudaDeviceSynchronize());
        BENCH_CUDA(r->release(0));
    }
}

static void ferry_private_context(const rig *)
{
    open_and_close("cuda:0/private");
}

static void plain_private_context(const rig *r)
{
    CUcontext context;
    if (BENCH_CUDA(r->create_context(&context, 0, 0)))
        BENCH_CUDA(r->destroy_context(context));
}

static void ferry_queues(const rig *r)
{
    ferry_queue queue;
    BENCH_OK(ferry_queue_create(r->device, &queue));
    BENCH_OK(ferry_queue_destroy(queue));
}

static void plain_streams(const rig *)
{
    bench_stream_destroy(bench_stream());
}

static void allocate_in(const rig *r, ferry_memory memory)
{
    ferry_buffer buffer;
    BENCH_OK(ferry_alloc_at(FERRY_HERE, r->device, memory, FERRY_TYPE(uint8_t), r->pair->bytes,
                            "buffer", &buffer));
    BENCH_OK(ferry_free(buffer));
}

static void ferry_device_memory(const rig *r)
{
    allocate_in(r, FERRY_DEVICE_MEMORY);
}

static void plain_device_memory(const rig *r)
{
    void *pointer;
    if (BENCH_CUDA(cudaMallocAsync(&pointer, r->pair->bytes, r->stream)))
        BENCH_CUDA(cudaFreeAsync(pointer, r->stream));
}

static void cpp_device_memory(const rig *r)
{
    cpp_alloc_and_free(r->device, r->pair->bytes);
}

static void ferry_trimmed_memory(const rig *r)
{
    ferry_pool_stats pool = {sizeof pool};
    allocate_in(r, FERRY_DEVICE_MEMORY);
    BENCH_OK(ferry_device_trim(r->device));
    BENCH_OK(ferry_pool_get_stats(r->device, FERRY_DEVICE_MEMORY, &pool));
    if (pool.cached_bytes)
        bench_fail("a trim left %zu bytes in the pool", pool.cached_bytes);
}

static void plain_trimmed_memory(const rig *r)
{
    void *pointer;
    if (BENCH_CUDA(cudaMalloc(&pointer, r->pair->bytes)))
        BENCH_CUDA(cudaFree(pointer));
}

static void ferry_pinned_memory(const rig *r)
{
    allocate_in(r, FERRY_PINNED_MEMORY);
}

static void plain_pinned_memory(const rig *r)
{
    BENCH_CUDA(cudaFreeHost(bench_alloc_pinned(r->pair->bytes)));
}

static void ferry_mapped_memory(const rig *r)
{
    allocate_in(r, FERRY_MAPPED_MEMORY);
}

static void ferry_pool_limit(const rig *r)
{
    BENCH_OK(ferry_pool_set_limit(r->device, FERRY_DEVICE_MEMORY, 0));
}

static void plain_pool_limit(const rig *r)
{
    BENCH_CUDA(
        cudaMemPoolSetAttribute(r->pool, cudaMemPoolAttrReleaseThreshold, &(uint64_t){UINT64_MAX}));
}

static void ferry_registration(const rig *r)
{
    ferry_buffer buffer;
    BENCH_OK(ferry_register(r->device, ferry_host(r->host, r->pair->bytes), &buffer));
    BENCH_OK(ferry_free(buffer));
}

static void plain_registration(const rig *r)
{
    if (BENCH_CUDA(cudaHostRegister(r->host, r->pair->bytes, cudaHostRegisterMapped)))
        BENCH_CUDA(cudaHostUnregister(r->host));
}

static void ferry_textures(const rig *r)
{
    ferry_texture texture;
    ferry_texture_desc desc = {sizeof desc, FERRY_TYPE(uint8_t), 4, TEXTURE_WIDTH, TEXTURE_HEIGHT};
    ferry_queue queue = ferry_default_queue(r->device);
    BENCH_OK(ferry_texture_create(r->device, &desc, &texture));
    BENCH_OK(ferry_upload(queue, ferry_texels(texture), ferry_host(r->host, FRAME_BYTES)));
    BENCH_OK(ferry_queue_wait(queue));
    BENCH_OK(ferry_texture_destroy(texture));
}

static void plain_textures(const rig *r)
{
    struct cudaChannelFormatDesc format = {8, 8, 8, 8, cudaChannelFormatKindUnsigned};
    struct cudaResourceDesc resource = {.resType = cudaResourceTypeArray};
    cudaArray_t *array = &resource.res.array.array;
    cudaTextureObject_t texture = 0;
    size_t row_bytes = 4 * TEXTURE_WIDTH;
    BENCH_CUDA(cudaMallocArray(array, &format, TEXTURE_WIDTH, TEXTURE_HEIGHT, 0));
    BENCH_CUDA(cudaCreateTextureObject(&texture, &resource, &(struct cudaTextureDesc){0}, NULL));
    BENCH_CUDA(cudaMemcpy2DToArrayAsync(*array, 0, 0, r->host, row_bytes, row_bytes, TEXTURE_HEIGHT,
                                        cudaMemcpyHostToDevice, r->stream));
    BENCH_CUDA(cudaStreamSynchronize(r->stream));
    BENCH_CUDA(cudaDestroyTextureObject(texture));
    BENCH_CUDA(cudaFreeArray(*array));
}

static void ferry_kernels(const rig *r)
{
    ferry_kernel kernel;
    BENCH_OK(ferry_kernel_load(r->device, &step_kernel, &kernel));
    BENCH_OK(ferry_kernel_destroy(kernel));
}

static void ferry_cuda_kernels(const rig *r)
{
    /* A fatbin begins with 16 bytes, of which the last 8 give the size of the rest. */
    uint64_t header[2];
    memcpy(header, step_kernel.cuda_image, sizeof header);
    ferry_kernel kernel;
    BENCH_OK(ferry_kernel_load_cuda(r->device, step_kernel.cuda_image, sizeof header + header[1],
                                    "step_on_gpu", &kernel));
    BENCH_OK(ferry_kernel_destroy(kernel));
}

static void plain_kernels(const rig *r)
{
    CUmodule module;
    CUfunction function;
    if (BENCH_CUDA(r->load(&module, step_kernel.cuda_image))) {
        BENCH_CUDA(r->find(&function, module, "step_on_gpu"));
        BENCH_CUDA(r->unload(module));
    }
}

static void run_ferry(void *state)
{
    const rig *r = state;
    for (size_t i = 0; i < r->pair->calls; i++)
        r->pair->with_ferry(r);
}

static void run_plain(void *state)
{
    const rig *r = state;
    for (size_t i = 0; i < r->pair->calls; i++)
        r->pair->plainly(r);
}

static void evict(void *state)
{
    bench_evict(((rig *)state)->host, FRAME_BYTES);
}

static bool nothing_leaked(void *state)
{
    return ferry_live_handles(NULL, 0) == ((rig *)state)->handles_before;
}

void wide_calls(void)
{
    static const pairing pairs[] = {
        {"make/queue", "making and releasing a queue", ferry_queues, plain_streams, 0, 100},
        {"make/alloc-16B", "allocating and freeing", ferry_device_memory, plain_device_memory, 16,
         1000},
        {"make/alloc-83MB", "allocating and freeing", ferry_device_memory, plain_device_memory,
         10 * FRAME_BYTES, 1000},
        {"make/pinned-4KiB", "allocating and freeing pinned memory", ferry_pinned_memory,
         plain_pinned_memory, 4 * KiB, 4},
        {"make/pinned-8.3MB", "allocating and freeing pinned memory", ferry_pinned_memory,
         plain_pinned_memory, FRAME_BYTES, 1},
        {"make/mapped-8.3MB", "allocating and freeing mapped memory", ferry_mapped_memory,
         plain_pinned_memory, FRAME_BYTES, 1},
        {"make/pool-limit", "setting a pool's limit", ferry_pool_limit, plain_pool_limit, 0, 1000},
        {"make/register-4KiB", "registering and releasing memory", ferry_registration,
         plain_registration, 4 * KiB, 4},
        {"make/register-8.3MB", "registering and releasing memory", ferry_registration,
         plain_registration, FRAME_BYTES, 1},
        {"make/texture", "making, filling and releasing a 1080p texture", ferry_textures,
         plain_textures, 0, 1},
        {"make/kernel", "loading and releasing a kernel", ferry_kernels, plain_kernels, 0, 4},
        {"make/cuda-kernel", "loading and releasing a kernel from its image", ferry_cuda_kernels,
         plain_kernels, 0, 4},
        {"make/trim-4KiB", "allocating, freeing and giving back", ferry_trimmed_memory,
         plain_trimmed_memory, 4 * KiB, 2},
        {"make/trim-83MB", "allocating, freeing and giving back", ferry_trimmed_memory,
         plain_trimmed_memory, 10 * FRAME_BYTES, 2},
        {"make/device", "opening and closing a GPU that is in use", ferry_primary_context,
         plain_primary_context, 0, 100},
        {"make/context", "opening and closing a GPU in a new context", ferry_private_context,
         plain_private_context, 0, 1},
        {"c++/alloc-16B", "allocating and freeing", cpp_device_memory, plain_device_memory, 16,
         1000},
        {"c++/alloc-8.3MB", "allocating and freeing", cpp_device_memory, plain_device_memory,
         FRAME_BYTES, 1000},
    };
    if (!bench_wanted("wide/make") && !bench_wanted("wide/c++"))
        return;
    rig r = {NULL, bench_device(), bench_stream(), bench_alloc(FRAME_BYTES)};
    r.handles_before = ferry_live_handles(NULL, 0);
    r.load = BENCH_DRIVER(cuModuleLoadData);
    r.find = BENCH_DRIVER(cuModuleGetFunction);
    r.unload = BENCH_DRIVER(cuModuleUnload);
    r.retain = BENCH_DRIVER(cuDevicePrimaryCtxRetain);
    r.release = BENCH_DRIVER(cuDevicePrimaryCtxRelease_v2);
    /* The toolkits' headers disagree on which version they declare. */
    r.create_context = (typeof(r.create_context))bench_driver_function("cuCtxCreate_v2");
    r.destroy_context = BENCH_DRIVER(cuCtxDestroy_v2);
    bench_fill_random(r.host, FRAME_BYTES, 3);
    r.pool = bench_cuda_pool();

    for (r.pair = pairs; r.pair < pairs + COUNT_OF(pairs); r.pair++)
        if (bench_begin("wide/%s", r.pair->name))
            bench_run(&(bench_case){
                .title = r.pair->title,
                .calls = r.pair->calls,
                .seconds = 2 * WIDE_SECONDS,
                .state = &r,
                .prepare = evict,
                .check = nothing_leaked,
                .contenders = WIDE_PAIR(run_ferry, run_plain, WIDE_TARGET),
            });
    bench_stream_destroy(r.stream);
    free(r.host);
}
