/* ferry.hpp under nvcc: __global__ functions, the program's own stream and memory, and <<<>>>. */
#include "adoption/throws.hpp"

#include <cuda.h>
#include <dlfcn.h>

using floats = std::vector<float>;

template <class T>
__global__ void axpy(T *__restrict__ y, const T *__restrict__ x, T a, size_t count)
{
    size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    if (i < count)
        y[i] += a * x[i];
}

struct table {
    float values[40];
};

static __global__ void look_up(float *y, table from, const float *unused, short index)
{
    *y = unused ? -1 : from.values[index];
}

static __global__ void sample(float *y, cudaTextureObject_t texture)
{
    *y = tex2D<float>(texture, 1.5f, 0.5f);
}

TEST(a_template_is_launched_by_its_symbol)
{
    require_real_gpu();
    for (ferry_device device : {test.device, test.other}) {
        ferry::queue queue(device);
        ferry::buffer<float> x(device, 1000), y(device, 1000);
        ferry::fill(queue, x, 2);
        ferry::fill(queue, y, 1);
        ferry::launch(queue, axpy<float>, ferry_over(1000), ferry::inout(y), ferry::in(x), 3.0f,
                      y.size());
        ferry::kernel kept(device, axpy<float>);
        ferry::launch(queue, kept, ferry_blocks(4, 256), ferry::inout(y), ferry::in(x), 1.0f,
                      1000u);
        floats result(1000);
        ferry::download(queue, result, y);
        assert_true(result == floats(1000, 9));
    }
}

TEST(large_structs_null_pointers_and_textures_reach_a_kernel)
{
    require_real_gpu();
    ferry::buffer<float> y(test.device, 2);
    table from{};
    from.values[39] = 7;
    ferry::launch(test.queue, look_up, ferry_blocks(1, 1), ferry::out(y.slice(0, 1)), from, nullptr,
                  (signed char)39);

    ferry_texture_desc desc = {sizeof desc, FERRY_TYPE(float), 1, 2, 1};
    ferry_texture texture;
    const float texels[] = {3, 4};
    assert_ok(ferry_texture_create(test.device, &desc, &texture));
    assert_ok(ferry_upload(test.queue, ferry_texels(texture), ferry_host(texels, 2)));
    ferry::launch(test.queue, sample, ferry_blocks(1, 1), ferry::out(y.slice(1, 1)),
                  ferry_sampled(texture));
    assert_ok(ferry_texture_destroy(texture));
    assert_true(contents(y, 2) == (floats{7, 4}));
}

TEST(a_refused_launch_names_the_callers_line)
{
    require_real_gpu();
    ferry::buffer<float> x(test.device, 1), y(test.device, 1);
    ferry_queue q = test.queue;
    ferry_shape one = ferry_over(1);
    auto to = ferry::out(y);
    auto from = ferry::in(x);
    assert_throws(FERRY_NEVER_WRITTEN, ferry::launch(q, axpy<float>, one, to, from, 1.f, 1u));
    assert_throws(FERRY_DRIVER_ERROR, ferry::kernel(test.device, sleep_microseconds));
    cudaGetLastError();
}

TEST(finding_a_symbol_leaves_a_thread_without_a_context)
{
    require_real_gpu();
    auto get_current =
        (decltype(&cuCtxGetCurrent))dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuCtxGetCurrent");
    CUcontext after = nullptr;
    CUresult result = CUDA_ERROR_UNKNOWN;
    std::thread([&] {
        ferry::kernel found(test.other, axpy<double>);
        result = get_current(&after);
    }).join();
    assert_int_equal(result, CUDA_SUCCESS);
    assert_null(after);
}

TEST(the_programs_stream_and_memory_mix_with_triple_chevrons)
{
    require_real_gpu();
    const size_t count = 1 << 20;
    cudaStream_t stream;
    float *theirs;
    assert_int_equal(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
    assert_int_equal(cudaMalloc(&theirs, count * sizeof *theirs), cudaSuccess);
    assert_int_equal(cudaMemsetAsync(theirs, 0, count * sizeof *theirs, stream), cudaSuccess);
    {
        ferry::device device = ferry::device::wrap();
        ferry::queue queue(device, stream);
        ferry::buffer y(queue, theirs, count);
        ferry::buffer<float> x(device, count);
        ferry::upload(test.queue, x, floats(count, 2));

        ferry::native_section section(test.queue, ferry::inout(y), ferry::in(x));
        auto [to, from] = section.pointers();
        axpy<<<count / 256, 256, 0, section.stream()>>>(to, from, 4.0f, count);
        section.end(cudaGetLastError() == cudaSuccess);
    }
    floats result(count);
    assert_ok(ferry_memcpy(result.data(), theirs, count * sizeof *theirs, stream));
    assert_true(result == floats(count, 8));
    assert_int_equal(cudaFree(theirs), cudaSuccess);
    assert_int_equal(cudaStreamDestroy(stream), cudaSuccess);
}
