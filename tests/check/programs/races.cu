// Work that nothing orders, on the GPU and on the CPU.
#include "cases.cuh"

#include <fcntl.h>
#include <unistd.h>

CASE(read_after_write, "stream-race")
{
    cudaStream_t first = new_stream(), second = fixed ? first : new_stream();
    float *data = on_device(), *out = on_device();
    produce<<<1, N, 0, first>>>(data);       // RELATED
    consume<<<1, N, 0, second>>>(data, out); // CAUSE
}

CASE(write_after_read, "stream-race")
{
    cudaStream_t compute = new_stream(), upload = new_stream();
    cudaEvent_t done = new_event();
    float *data = on_device(), *out = on_device(), *next = pinned();
    consume<<<1, N, 0, compute>>>(data, out); // RELATED
    CHECK(cudaEventRecord(done, compute));
    if (fixed)
        CHECK(cudaStreamWaitEvent(upload, done));
    CHECK(cudaMemcpyAsync(data, next, BYTES, UP, upload)); // CAUSE
}

CASE(fill_on_the_default_stream, "stream-race")
{
    cudaStream_t stream = new_stream(fixed ? cudaStreamDefault : cudaStreamNonBlocking);
    float *data = on_device();
    CHECK(cudaMemset(data, 0, BYTES));   // RELATED
    scale<<<1, N, 0, stream>>>(data, N); // CAUSE
}

CASE(default_streams_of_two_threads, "stream-race")
{
    float *data = on_device(), *out = on_device();
    std::thread([&] {
        produce<<<1, N, 0, cudaStreamPerThread>>>(data); // RELATED
        if (fixed)
            CHECK(cudaStreamSynchronize(cudaStreamPerThread));
    }).join();
    consume<<<1, N, 0, cudaStreamPerThread>>>(data, out); // CAUSE
}

CASE(overlapping_columns, "stream-race")
{
    char *image = (char *)on_device();
    CHECK(cudaMemset2DAsync(image, 256, 1, fixed ? 128 : 129, 16, new_stream())); // RELATED
    CHECK(cudaMemset2DAsync(image + 128, 256, 2, 128, 16, new_stream()));         // CAUSE
}

CASE(sample_while_uploading, "stream-race")
{
    cudaStream_t upload = new_stream(), compute = fixed ? upload : new_stream();
    cudaArray_t array = new_array(N, 1);
    cudaTextureObject_t texture = new_texture(array);
    float *in = pinned(), *out = on_device();
    CHECK(cudaMemcpy2DToArrayAsync(array, 0, 0, in, BYTES, BYTES, 1, UP, upload)); // RELATED
    sample<<<1, N, 0, compute>>>(texture, out);                                    // CAUSE
}

CASE(download_beside_a_graph, "stream-race")
{
    cudaStream_t stream = new_stream();
    float *data = on_device(), result[N];
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    produce<<<1, N, 0, stream>>>(data);
    CHECK(cudaGraphLaunch(end_capture(stream), fixed ? nullptr : stream)); // RELATED
    CHECK(cudaMemcpy(result, data, BYTES, DOWN));                          // CAUSE
}

CASE(launch_before_the_upload_lands, "upload-not-landed")
{
    std::vector<float> in(N);
    float *data = on_device();
    CHECK(cudaMemcpy(data, fixed ? pinned() : in.data(), BYTES, UP)); // RELATED
    scale<<<1, N, 0, new_stream()>>>(data, N);                        // CAUSE
}

CASE(driver_upload_is_taken_for_finished, "upload-not-landed")
{
    std::vector<float> in(N);
    cudaStream_t stream = new_stream();
    CUdeviceptr data = (CUdeviceptr)on_device(), copy = (CUdeviceptr)on_device();
    CHECK(cuMemcpyHtoD(data, in.data(), BYTES)); // RELATED
    if (fixed)
        CHECK(cuStreamSynchronize(nullptr));
    CHECK(cuMemcpyDtoDAsync(copy, data, BYTES, stream)); // CAUSE
}

CASE(device_copy_is_taken_for_finished, "stream-race")
{
    cudaStream_t stream = new_stream(fixed ? cudaStreamDefault : cudaStreamNonBlocking);
    float *data = on_device(), *original = on_device();
    CHECK(cudaMemcpy(data, original, BYTES, cudaMemcpyDeviceToDevice)); // RELATED
    scale<<<1, N, 0, stream>>>(data, N);                                // CAUSE
}

CASE(free_on_another_stream, "free-race")
{
    cudaStream_t owner = new_stream(), user = fixed ? owner : new_stream();
    float *data;
    CHECK(cudaMallocAsync(&data, BYTES, owner));
    CHECK(cudaStreamSynchronize(owner));
    produce<<<1, N, 0, user>>>(data);  // RELATED
    CHECK(cudaFreeAsync(data, owner)); // CAUSE
}

CASE(read_a_download_early, "host-race")
{
    float *in = pinned(sizeof(float)), *result = pinned(sizeof(float));
    CHECK(cudaMemcpyAsync(result, on_device(), sizeof(float), DOWN)); // RELATED
    if (fixed)
        CHECK(cudaStreamSynchronize(nullptr));
    *in = *(volatile float *)result; // CAUSE
}

CASE(refill_a_staging_buffer_early, "host-race")
{
    float *staging = pinned(2 * BYTES), *data = on_device();
    CHECK(cudaMemcpyAsync(data, staging, BYTES, UP)); // RELATED
    staging[fixed ? N : 0] = staging[1];              // CAUSE
    CHECK(cudaDeviceSynchronize());
}

CASE(read_a_file_into_an_upload, "host-race")
{
    float *staging = pinned(2 * BYTES), *data = on_device();
    int file = open("/dev/zero", O_RDONLY);
    CHECK(cudaMemcpyAsync(data, staging, BYTES, UP));                      // RELATED
    CHECK(read(file, staging + (fixed ? N : 0), BYTES) != (ssize_t)BYTES); // CAUSE
}

CASE(read_mapped_memory_early, "host-race")
{
    float *mapped = pinned();
    produce<<<1, N>>>(mapped); // RELATED
    while (fixed && cudaStreamQuery(nullptr) == cudaErrorNotReady)
        continue;
    printf("%g\n", mapped[N - 1]); // CAUSE
}

CASE(delete_a_registered_vector, "host-free-race")
{
    auto *data = new std::vector<float>(4 * N);
    CHECK(cudaHostRegister(data->data(), 4 * BYTES, 0));
    CHECK(cudaMemcpyAsync(on_device(4 * BYTES), data->data(), 4 * BYTES, UP)); // RELATED
    if (fixed)
        CHECK(cudaHostUnregister(data->data()));
    delete data; // CAUSE
}

CASE(record_after_the_wait, "event-never-recorded")
{
    cudaStream_t first = new_stream(), second = new_stream();
    cudaEvent_t ready = new_event();
    float *data = on_device(), *out = on_device();
    produce<<<1, N, 0, first>>>(data); // RELATED
    if (fixed)
        CHECK(cudaEventRecord(ready, first));
    CHECK(cudaStreamWaitEvent(second, ready)); // CAUSE
    CHECK(cudaEventRecord(ready, first));
    consume<<<1, N, 0, second>>>(data, out);
}

CASE(time_without_a_start, "event-never-recorded")
{
    cudaEvent_t start = new_event(), stop = new_event();
    if (fixed)
        CHECK(cudaEventRecord(start));
    CHECK(cudaEventRecord(stop));
    CHECK(cudaEventSynchronize(stop));
    float time;
    CHECK(cudaEventElapsedTime(&time, start, stop)); // CAUSE
}

CASE(one_event_for_two_streams, "event-recorded-over")
{
    cudaStream_t left = new_stream(), right = new_stream(), join = new_stream();
    cudaEvent_t done = new_event();
    float *a = on_device(), *b = on_device(), *out = on_device();
    produce<<<1, N, 0, left>>>(a);
    CHECK(cudaEventRecord(done, left));
    if (fixed)
        CHECK(cudaStreamWaitEvent(join, done));
    produce<<<1, N, 0, right>>>(b);
    CHECK(cudaEventRecord(done, right));    // RELATED
    CHECK(cudaStreamWaitEvent(join, done)); // CAUSE
    consume<<<1, N, 0, join>>>(a, out);
}

__global__ void produce_and_tell(float *out, volatile int *flag)
{
    out[threadIdx.x] = 1;
    __threadfence_system();
    __syncthreads();
    *flag = 1;
}

CASE(poll_a_flag_then_read, "none")
{
    float *mapped = pinned();
    volatile int *flag = (int *)pinned(sizeof(int));
    *flag = 0;
    produce_and_tell<<<1, N>>>(mapped, flag);
    while (!*flag)
        continue;
    CHECK(mapped[0] != 1);
}

CASE(host_function_uses_the_buffers, "none")
{
    cudaStream_t stream = new_stream();
    float *staging = pinned(), *data = on_device();
    for (int round = 0; round < 4; round++) {
        CHECK(cudaMemcpyAsync(staging, data, BYTES, DOWN, stream));
        CHECK(cudaLaunchHostFunc(stream, [](void *memory) { *(float *)memory += 1; }, staging));
        CHECK(cudaMemcpyAsync(data, staging, BYTES, UP, stream));
    }
    CHECK(cudaStreamSynchronize(stream));
}

CASE(double_buffered_file_reader, "none")
{
    constexpr size_t ODD = 10000; // so that the two buffers share a page
    float *staging[] = {pinned(ODD), pinned(ODD)}, *data[] = {on_device(ODD), on_device(ODD)};
    cudaEvent_t sent[] = {new_event(), new_event()}, used[] = {new_event(), new_event()};
    cudaStream_t upload = new_stream(), compute = new_stream();
    FILE *file = fopen("/dev/zero", "r");
    for (int round = 0; round < 8; round++) {
        int i = round % 2;
        CHECK(cudaEventSynchronize(sent[i]));
        CHECK(fread_unlocked(staging[i], 1, ODD, file) != ODD);
        CHECK(cudaStreamWaitEvent(upload, used[i])); // not yet recorded in the first rounds
        CHECK(cudaMemcpyAsync(data[i], staging[i], ODD, UP, upload));
        CHECK(cudaEventRecord(sent[i], upload));
        CHECK(cudaStreamWaitEvent(compute, sent[i]));
        scale<<<4, 256, 0, compute>>>(data[i], ODD / sizeof(float));
        CHECK(cudaEventRecord(used[i], compute));
    }
    CHECK(cudaDeviceSynchronize());
}

__global__ void add_without_const(float *in, float *sum)
{
    atomicAdd(sum, in[threadIdx.x]);
}

CASE(shared_input_and_shared_sum, "none")
{
    float *in = on_device(), *sum = on_device(sizeof(float));
    CHECK(cudaMemcpy(in, pinned(), BYTES, UP));
    CHECK(cudaMemset(sum, 0, sizeof(float)));
    for (int i = 0; i < 4; i++)
        add_without_const<<<1, N, 0, new_stream(cudaStreamDefault)>>>(in, sum);
    CHECK(cudaDeviceSynchronize());
}
