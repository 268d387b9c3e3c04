#include <ferry/dlpack.h>

#include "support/gate.h"
#include "support/kernels.h"

#define AXES(...) ((int64_t[]){__VA_ARGS__})

static const DLDataType uint32 = {kDLUInt, 32, 1};

static void count_deletion(DLManagedTensorVersioned *tensor)
{
    ++*(int *)tensor->manager_ctx;
}

static DLManagedTensorVersioned host_tensor(void *data, int ndim, int64_t *shape, int64_t *strides)
{
    return (DLManagedTensorVersioned){
        .version = {1, 0},
        .dl_tensor = {data, {kDLCPU, 0}, ndim, uint32, shape, strides, 0},
    };
}

static void delete_tensor(uint64_t address)
{
    DLManagedTensorVersioned *tensor = (DLManagedTensorVersioned *)address;
    tensor->deleter(tensor);
}

static ferry_buffer counting_buffer(size_t count)
{
    ferry_buffer counting;
    assert_ok(ferry_alloc(test.device, uint32_t, count, &counting));
    assert_ok(ferry_launch(test.queue, new_kernel(test.device, &count_from_kernel),
                           ferry_over(count), ferry_out(counting), ferry_value(0u)));
    return counting;
}

static DLManagedTensorVersioned *exported(ferry_buffer buffer, int ndim, const int64_t *shape,
                                          struct CUstream_st *stream)
{
    DLManagedTensorVersioned *tensor;
    if (ferry_dlpack_export(buffer, ndim, shape, stream, &tensor) != FERRY_OK)
        test_fail("%s", ferry_error_message());
    return tensor;
}

/* As a producer would give it: 0, 1, 2, ... on the test's device, seen through these axes. */
static DLManagedTensorVersioned device_tensor(size_t offset, int ndim, int64_t *shape,
                                              int64_t *strides)
{
    DLManagedTensorVersioned *whole = exported(counting_buffer(64), 1, AXES(64), NULL);
    at_test_end(delete_tensor, (uint64_t)whole);
    assert_ok(ferry_queue_wait(test.queue));
    DLManagedTensorVersioned tensor = host_tensor(whole->dl_tensor.data, ndim, shape, strides);
    tensor.dl_tensor.device = whole->dl_tensor.device;
    tensor.dl_tensor.byte_offset = offset * sizeof(uint32_t);
    return tensor;
}

static void assert_imports(DLManagedTensorVersioned tensor, const uint32_t *expected, size_t count)
{
    ferry_buffer buffer;
    ferry_range range;
    assert_ok(ferry_dlpack_import(test.queue, &tensor, &buffer, &range));
    assert_holds(range, expected, count);
    assert_ok(ferry_dlpack_release(test.queue, buffer, &tensor));
}
#define ELEMENTS(...) (uint32_t[]){__VA_ARGS__}, COUNT_OF(((uint32_t[]){__VA_ARGS__}))

TEST(an_empty_tensor_needs_no_memory)
{
    DLManagedTensorVersioned empty = device_tensor(0, 2, AXES(0, 3), NULL);
    empty.dl_tensor.data = NULL;
    ferry_buffer buffer;
    ferry_range range;
    assert_ok(ferry_dlpack_import(test.queue, &empty, &buffer, &range));
    assert_int_equal(range.extent[0], 0);
    assert_ok(ferry_dlpack_release(test.queue, buffer, &empty));
}

TEST(an_import_follows_the_tensors_strides)
{
    assert_imports(device_tensor(5, 0, NULL, NULL), ELEMENTS(5));
    assert_imports(device_tensor(60, 2, AXES(2, 2), NULL), ELEMENTS(60, 61, 62, 63));
    assert_imports(device_tensor(1, 1, AXES(3), AXES(31)), ELEMENTS(1, 32, 63));
    assert_imports(device_tensor(52, 2, AXES(2, 2), AXES(10, 1)), ELEMENTS(52, 53, 62, 63));
    assert_imports(device_tensor(0, 2, AXES(2, 2), AXES(8, 2)), ELEMENTS(0, 2, 8, 10));
    assert_imports(device_tensor(0, 3, AXES(2, 2, 1), AXES(12, 4, 0)), ELEMENTS(0, 4, 12, 16));
    assert_imports(device_tensor(0, 3, AXES(2, 1, 2), AXES(5, 99, 1)), ELEMENTS(0, 1, 5, 6));
    assert_imports(device_tensor(0, 3, AXES(2, 1, 2), AXES(8, 99, 2)), ELEMENTS(0, 2, 8, 10));
    assert_imports(device_tensor(0, 5, AXES(2, 1, 2, 1, 2), AXES(16, 7, 8, 7, 1)),
                   ELEMENTS(0, 1, 8, 9, 16, 17, 24, 25));
    assert_imports(device_tensor(0, 2, AXES(0, 3), AXES(3, 1)), (uint32_t[]){0}, 0);
}

TEST(a_kernel_sees_an_imported_matrix_as_one_and_writes_it_in_place)
{
    DLManagedTensorVersioned tensor = device_tensor(0, 2, AXES(2, 3), AXES(3, 1));
    int deletions = 0;
    tensor.manager_ctx = &deletions;
    tensor.deleter = count_deletion;
    ferry_buffer matrix;
    ferry_range range;
    assert_ok(ferry_dlpack_import(test.queue, &tensor, &matrix, &range));
    assert_true(range.rank == 2 && range.extent[0] == 3 && range.extent[1] == 2);
    assert_ok(ferry_launch(test.queue, new_kernel(test.device, &advance_kernel), ferry_over(6),
                           ferry_inout(matrix), ferry_value(2u), ferry_value(1u)));
    assert_int_equal(deletions, 0);
    assert_ok(ferry_dlpack_release(test.queue, matrix, &tensor));
    assert_int_equal(deletions, 1);
    assert_imports(tensor, ELEMENTS(1, 3, 5, 7, 9, 11));
}

TEST(a_read_only_tensor_is_not_written)
{
    DLManagedTensorVersioned tensor = device_tensor(0, 1, AXES(2), AXES(1));
    tensor.flags = DLPACK_FLAG_BITMASK_READ_ONLY;
    ferry_buffer buffer;
    ferry_range range;
    ferry_queue queue = new_queue(test.device);
    assert_ok(ferry_dlpack_import(queue, &tensor, &buffer, &range));
    assert_refused(ferry_fill(queue, range, ferry_value(9u)), FERRY_INVALID_ARGUMENT, "const");
    ferry_free(buffer);
    ferry_queue_destroy(queue);
    assert_imports(tensor, ELEMENTS(0, 1));
}

static void assert_not_imported(DLManagedTensorVersioned tensor, ferry_status status,
                                const char *cause)
{
    ferry_buffer buffer = {1};
    ferry_range range;
    assert_refused(ferry_dlpack_import(test.queue, &tensor, &buffer, &range), status, cause);
    assert_true(buffer.id == 0 && range.id == 0);
}

TEST(a_tensor_that_no_range_describes_is_refused)
{
    uint32_t data[1];
    const int64_t huge = INT64_MAX / 2;
    assert_not_imported(host_tensor(data, 1, AXES(2), AXES(-1)), FERRY_UNSUPPORTED, "reversed");
    assert_not_imported(host_tensor(data, 1, AXES(2), AXES(0)), FERRY_UNSUPPORTED, "broadcast");
    assert_not_imported(host_tensor(data, 2, AXES(2, 2), AXES(1, 2)), FERRY_UNSUPPORTED, "transp");
    assert_not_imported(host_tensor(data, 3, AXES(2, 2, 2), AXES(50, 10, 2)), FERRY_UNSUPPORTED,
                        "axis 0");
    assert_not_imported(host_tensor(data, 1, AXES(-1), NULL), FERRY_INVALID_ARGUMENT, "negative");
    assert_not_imported(host_tensor(data, 1, NULL, NULL), FERRY_INVALID_ARGUMENT, "no shape");
    assert_not_imported(host_tensor(data, 2, AXES(huge, 9), NULL), FERRY_OUT_OF_RANGE, "overflow");
    assert_not_imported(host_tensor(data, 1, AXES(2), AXES(huge)), FERRY_OUT_OF_RANGE, "overflow");

    DLManagedTensorVersioned tensor = host_tensor(data, 0, NULL, NULL);
    tensor.dl_tensor.device.device_type = kDLROCM;
    assert_not_imported(tensor, FERRY_UNSUPPORTED, "device type 10");
    tensor.dl_tensor.dtype.bits = 4;
    assert_not_imported(tensor, FERRY_WRONG_TYPE, "4 bits");
    tensor.version.major = 2;
    assert_not_imported(tensor, FERRY_UNSUPPORTED, "DLPack 2");
}

TEST(types_match_those_of_c)
{
    assert_true(ferry_dlpack_type((DLDataType){kDLInt, 16, 1}) == FERRY_TYPE(int16_t));
    assert_true(ferry_dlpack_type((DLDataType){kDLBool, 8, 1}) == FERRY_TYPE(bool));
    assert_true(ferry_dlpack_type((DLDataType){kDLFloat, 16, 1}) == FERRY_TYPE(ferry_half));
    assert_true(ferry_dlpack_type((DLDataType){kDLFloat, 64, 1}) == FERRY_TYPE(double));
    assert_true(ferry_dlpack_type((DLDataType){kDLComplex, 64, 1}) == FERRY_TYPE(float _Complex));
    assert_true(ferry_dlpack_type((DLDataType){kDLBfloat, 16, 1}) ==
                FERRY_MAKE_TYPE(FERRY_STRUCT, 2, 2));
    assert_true(ferry_dlpack_type((DLDataType){kDLFloat, 32, 3}) ==
                FERRY_MAKE_TYPE(FERRY_STRUCT, 12, 4));
}

TEST(a_host_tensor_is_uploaded_with_any_strides)
{
    uint32_t data[] = {0, 1, 2, 3, 4, 5};
    ferry_buffer x = new_buffer(test.device, uint32_t, 6);
    DLManagedTensorVersioned tensor = host_tensor(data + 3, 2, AXES(3, 2), AXES(1, -3));
    ferry_host_range host;
    assert_ok(ferry_dlpack_host(&tensor, &host));
    assert_ok(ferry_upload(test.queue, ferry_all(x), host));
    assert_holds(ferry_all(x), ((uint32_t[]){3, 0, 4, 1, 5, 2}), 6);

    tensor.dl_tensor.device.device_type = kDLCUDA;
    assert_refused(ferry_dlpack_host(&tensor, &host), FERRY_WRONG_DEVICE, "not in host memory");
}

TEST(an_export_describes_the_buffer_and_owns_it)
{
    ferry_buffer buffer = counting_buffer(6);
    DLManagedTensorVersioned *managed;
    assert_refused(ferry_dlpack_export(buffer, 2, AXES(2, 4), NULL, &managed), FERRY_OUT_OF_RANGE,
                   "8 elements", "has 6");
    assert_null(managed);

    managed = exported(buffer, 2, AXES(2, 3), NULL);
    const DLTensor *tensor = &managed->dl_tensor;
    assert_int_equal(managed->version.major, 1);
    assert_int_equal(tensor->device.device_type, test.info.is_gpu ? kDLCUDA : kDLCPU);
    assert_memory_equal(&tensor->dtype, &uint32, sizeof uint32);
    assert_int_equal(tensor->ndim, 2);
    assert_memory_equal(tensor->shape, AXES(2, 3), 2 * sizeof(int64_t));
    assert_memory_equal(tensor->strides, AXES(3, 1), 2 * sizeof(int64_t));
    managed->deleter(managed);
    assert_fails(ferry_free(buffer), FERRY_STALE_HANDLE, "counting");
}

TEST(structs_in_a_host_buffer_are_exported_as_bytes)
{
    typedef struct {
        uint8_t r, g, b;
    } pixel;
    const pixel pixels[] = {{1, 2, 3}, {4, 5, 6}};
    ferry_buffer pinned;
    DLManagedTensorVersioned *managed;
    assert_ok(ferry_alloc_pinned(test.device, pixel, 2, &pinned));
    assert_refused(ferry_dlpack_export(pinned, 1, AXES(2), NULL, &managed), FERRY_NEVER_WRITTEN,
                   "pinned");
    assert_ok(ferry_upload(test.queue, ferry_all(pinned), ferry_host(pixels, 2)));
    managed = exported(pinned, 1, AXES(2), NULL);
    at_test_end(delete_tensor, (uint64_t)managed);

    const DLTensor *tensor = &managed->dl_tensor;
    assert_int_equal(tensor->device.device_type, test.info.is_gpu ? kDLCUDAHost : kDLCPU);
    assert_true(tensor->ndim == 2 && tensor->shape[1] == 3 && tensor->dtype.bits == 8);
    assert_memory_equal(tensor->data, pixels, sizeof pixels);
}

static struct CUstream_st *stream_of(ferry_queue queue)
{
    ferry_native native;
    assert_ok(ferry_native_begin(queue, &native));
    assert_ok(ferry_native_end(native.section, true));
    return native.stream;
}

TEST(the_consumers_stream_waits_for_ferry_and_the_pool_for_that_stream)
{
    if (!test.info.is_gpu)
        skip_because("a CPU device has no streams");
    ferry_queue consumer = new_queue(test.device), later = new_queue(test.device);
    struct gate *producing = new_gate(test.device), *consuming = new_gate(test.device);
    struct CUstream_st *stream = stream_of(consumer);
    ferry_buffer buffer = counting_buffer(1000);

    gate_close(producing, test.queue);
    assert_ok(ferry_fill(test.queue, ferry_all(buffer), ferry_value(1u)));
    DLManagedTensorVersioned *tensor = exported(buffer, 1, AXES(1000), stream);
    stream_of(consumer); /* gives the queue something to wait for */
    assert_held(consumer);
    gate_open(producing);

    gate_close(consuming, consumer);
    void *memory = tensor->dl_tensor.data;
    tensor->deleter(tensor);
    ferry_native reuse;
    ferry_buffer next = new_buffer(test.device, float, 1000);
    assert_ok(ferry_native_begin(later, &reuse, ferry_out(next)));
    assert_ok(ferry_native_end(reuse.section, true));
    assert_ptr_equal(reuse.pointers[0], memory);
    assert_held(later);
    gate_open(consuming);
}
