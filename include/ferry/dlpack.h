/* Buffers from and to DLPack's versioned tensors. It is all inline, over the public API, and needs
 * the program's own <dlpack/dlpack.h>, of version 1.0 or later.
 *
 * Integers and floats are ferry's numbers, and bool is an unsigned byte. Any other element of whole
 * bytes (complex, bfloat16, a vector) is a struct of its size. */
#ifndef FERRY_DLPACK_H
#define FERRY_DLPACK_H

#include <ferry/cuda.h>

#include <dlpack/dlpack.h>
#include <stdlib.h>

#if !defined(DLPACK_MAJOR_VERSION) || DLPACK_MAJOR_VERSION != 1
#error "ferry/dlpack.h needs DLPack 1.x, for its versioned tensors"
#endif

/* As ferry_fail_at, in a way that shows an analyzer that the status is a failure. */
#define FERRY_DLPACK_FAIL_(site, status, ...)                                                      \
    ((void)!ferry_fail_at(site, status, __VA_ARGS__), status)

/* The ferry_type of a DLPack type, or zero if it is no whole number of bytes. */
static inline ferry_type ferry_dlpack_type(DLDataType type)
{
    size_t lane_bytes = type.bits / 8u, bytes = lane_bytes * type.lanes;
    if (type.bits % 8 != 0 || bytes == 0)
        return 0;
    ferry_type_kind kind = type.lanes != 1                                ? FERRY_STRUCT
                           : type.code == kDLInt                          ? FERRY_SIGNED
                           : type.code == kDLUInt || type.code == kDLBool ? FERRY_UNSIGNED
                           : type.code == kDLFloat                        ? FERRY_FLOAT
                                                                          : FERRY_STRUCT;
    size_t part_bytes = type.code == kDLComplex && lane_bytes > 1 ? lane_bytes / 2 : lane_bytes;
    return FERRY_MAKE_TYPE(kind, bytes, part_bytes & (0 - part_bytes));
}

/* Gives a tensor's elements as rows and planes. Up to three axes stay apart, so that a kernel sees
 * a matrix as one. With more, each joins the axis inside it where it follows on from that. */
static inline ferry_status ferry_dlpack_fold_(ferry_site site, const DLTensor *tensor,
                                              size_t extent[3], int64_t stride[3], int *rank)
{
    int64_t packed = 1;
    *rank = 1;
    extent[0] = extent[1] = extent[2] = 1;
    stride[0] = 1, stride[1] = stride[2] = 0;
    for (int axis = 0; axis < tensor->ndim; axis++) {
        if (tensor->shape[axis] < 0)
            return FERRY_DLPACK_FAIL_(site, FERRY_INVALID_ARGUMENT, "axis %d has a negative size",
                                      axis);
        if (tensor->shape[axis] == 0)
            extent[0] = 0;
    }
    for (int axis = tensor->ndim - 1; axis >= 0 && extent[0] != 0; axis--) {
        int64_t size = tensor->shape[axis], next;
        int last = *rank - 1;
        bool overflow = __builtin_mul_overflow(stride[last], extent[last], &next);
        int64_t step = size == 1 ? next : tensor->strides ? tensor->strides[axis] : packed;
        if (overflow || __builtin_mul_overflow(packed, size, &packed))
            return FERRY_DLPACK_FAIL_(site, FERRY_OUT_OF_RANGE, "the tensor's size overflows");
        if (step == next && (axis == tensor->ndim - 1 || tensor->ndim > 3 || *rank == 3)) {
            extent[last] *= (size_t)size;
        } else if (*rank < 3 || extent[2] == 1) {
            *rank -= *rank == 3;
            extent[*rank] = (size_t)size;
            stride[(*rank)++] = step;
        } else {
            return FERRY_DLPACK_FAIL_(
                site, FERRY_UNSUPPORTED,
                "the tensor's strides are more than rows and planes can describe, "
                "from axis %d: make it contiguous",
                axis);
        }
    }
    if (*rank == 3 && extent[1] == 1)
        stride[1] = stride[2]; /* a plane of one row is a whole number of rows */
    return FERRY_OK;
}

/* Describes a tensor as host memory would be, wherever it lies. */
static inline ferry_status ferry_dlpack_describe_(ferry_site site,
                                                  const DLManagedTensorVersioned *managed,
                                                  ferry_host_range *memory)
{
    memset(memory, 0, sizeof *memory);
    if (!managed)
        return FERRY_DLPACK_FAIL_(site, FERRY_INVALID_ARGUMENT, "the tensor is NULL");
    if (managed->version.major != DLPACK_MAJOR_VERSION)
        return FERRY_DLPACK_FAIL_(site, FERRY_UNSUPPORTED, "the tensor is of DLPack %u, not 1",
                                  managed->version.major);
    const DLTensor *tensor = &managed->dl_tensor;
    ferry_type type = ferry_dlpack_type(tensor->dtype);
    if (!type)
        return FERRY_DLPACK_FAIL_(site, FERRY_WRONG_TYPE, "elements of %d bits are not whole bytes",
                                  tensor->dtype.bits);
    if (tensor->ndim < 0 || (tensor->ndim > 0 && !tensor->shape))
        return FERRY_DLPACK_FAIL_(site, FERRY_INVALID_ARGUMENT, "the tensor has no shape");

    size_t extent[3];
    int64_t stride[3];
    int rank;
    ptrdiff_t row_bytes, plane_bytes;
    FERRY_TRY(ferry_dlpack_fold_(site, tensor, extent, stride, &rank));
    if (__builtin_mul_overflow(stride[1], FERRY_TYPE_BYTES(type), &row_bytes) ||
        __builtin_mul_overflow(stride[2], FERRY_TYPE_BYTES(type), &plane_bytes))
        return FERRY_DLPACK_FAIL_(site, FERRY_OUT_OF_RANGE, "the tensor's strides overflow");
    *memory = ferry_host_of((void *)((uintptr_t)tensor->data + tensor->byte_offset), type,
                            (managed->flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0, rank, extent[0],
                            extent[1], extent[2], row_bytes, plane_bytes);
    return FERRY_OK;
}

/* Gives a tensor in host memory as a host range, for uploads and downloads. */
FERRY_MUST_USE static inline ferry_status
ferry_dlpack_host_at(ferry_site site, const DLManagedTensorVersioned *tensor,
                     ferry_host_range *host)
{
    FERRY_TRY(ferry_dlpack_describe_(site, tensor, host));
    DLDeviceType where = tensor->dl_tensor.device.device_type;
    if (where == kDLCPU || where == kDLCUDAHost)
        return FERRY_OK;
    memset(host, 0, sizeof *host);
    return FERRY_DLPACK_FAIL_(site, FERRY_WRONG_DEVICE,
                              "the tensor is on DLPack device type %d, not in host memory",
                              (int)where);
}
#define ferry_dlpack_host(...) ferry_dlpack_host_at(FERRY_HERE, __VA_ARGS__)

/* Gives the range that has this memory's layout, and the count of a buffer that holds it. */
static inline ferry_status ferry_dlpack_range_(ferry_site site, ferry_host_range memory,
                                               ferry_range *range, size_t *count)
{
    ptrdiff_t bytes = (ptrdiff_t)FERRY_TYPE_BYTES(memory.type);
    ptrdiff_t row = memory.row_bytes / bytes, plane = memory.plane_bytes / bytes;
    size_t w = memory.size[0], h = memory.size[1], d = memory.size[2], last_row;
    if ((memory.rank > 1 && row < (ptrdiff_t)w) ||
        (memory.rank > 2 && (plane % row != 0 || plane / row < (ptrdiff_t)h)))
        return FERRY_DLPACK_FAIL_(
            site, FERRY_UNSUPPORTED,
            "the tensor is transposed, reversed or broadcast, or its planes are "
            "no whole number of rows: make it contiguous");
    range->rank = memory.rank;
    memcpy(range->extent, memory.size, sizeof range->extent);
    range->width = (size_t)row;
    range->height = memory.rank > 2 ? (size_t)(plane / row) : 0;
    if (__builtin_mul_overflow(d - 1, range->height, &last_row) ||
        __builtin_add_overflow(last_row, h - 1, &last_row) ||
        __builtin_mul_overflow(last_row, range->width, count) ||
        __builtin_add_overflow(*count, w, count))
        return FERRY_DLPACK_FAIL_(site, FERRY_OUT_OF_RANGE, "the tensor's strides overflow");
    return FERRY_OK;
}

/* Makes a buffer of a tensor's memory, without copying, and gives the range of its elements. GPU
 * memory is wrapped, as written by the work on `queue` so far, so ask the producer for that queue's
 * stream. Plain host memory is registered with the queue's device. The tensor must stay until the
 * work on it has finished: ferry_dlpack_release sees to that. */
FERRY_MUST_USE static inline ferry_status
ferry_dlpack_import_at(ferry_site site, ferry_queue queue, const DLManagedTensorVersioned *tensor,
                       const char *label, ferry_buffer *buffer, ferry_range *range)
{
    ferry_host_range memory;
    size_t count = 0;
    buffer->id = 0;
    *range = ferry_all(*buffer);
    FERRY_TRY(ferry_dlpack_describe_(site, tensor, &memory));
    FERRY_TRY(ferry_dlpack_range_(site, memory, range, &count));

    DLDeviceType where = tensor->dl_tensor.device.device_type;
    if (count == 0) /* its pointer is NULL, or points at nothing */
        FERRY_TRY(ferry_alloc_at(site, ferry_queue_device(queue),
                                 where == kDLCPU ? FERRY_PINNED_MEMORY : FERRY_DEVICE_MEMORY,
                                 memory.type, 0, label, buffer));
    else if (where == kDLCUDA || where == kDLCUDAManaged)
        FERRY_TRY(ferry_cuda_wrap_memory_at(site, queue, memory.data, memory.type, memory.read_only,
                                            count, label, buffer));
    else if (where == kDLCPU)
        FERRY_TRY(ferry_register_at(
            site, ferry_queue_device(queue),
            ferry_host_of(memory.data, memory.type, memory.read_only, 1, count, 1, 1, 0, 0), label,
            buffer));
    else
        return FERRY_DLPACK_FAIL_(site, FERRY_UNSUPPORTED,
                                  "DLPack device type %d cannot be a buffer%s", (int)where,
                                  where == kDLCUDAHost ? ": use ferry_dlpack_host" : "");
    range->id = buffer->id;
    return FERRY_OK;
}
#define ferry_dlpack_import(queue, tensor, buffer, range)                                          \
    ferry_dlpack_import_at(FERRY_HERE, queue, tensor, #buffer, buffer, range)

/* Frees an imported buffer, waits for the queue that it was imported on, and deletes the tensor. */
FERRY_MUST_USE static inline ferry_status ferry_dlpack_release_at(ferry_site site,
                                                                  ferry_queue queue,
                                                                  ferry_buffer buffer,
                                                                  DLManagedTensorVersioned *tensor)
{
    ferry_status freed = ferry_free_at(site, buffer);
    ferry_status waited = ferry_queue_wait_at(site, queue);
    if (tensor && tensor->deleter)
        tensor->deleter(tensor);
    return waited != FERRY_OK ? waited : freed;
}
#define ferry_dlpack_release(...) ferry_dlpack_release_at(FERRY_HERE, __VA_ARGS__)

/* What an exported tensor holds. Its shape and strides follow it in memory. */
typedef struct ferry_dlpack_loan_ {
    DLManagedTensorVersioned tensor;
    ferry_site site;
    ferry_device device;
    ferry_buffer buffer;
    ferry_section section; /* open for as long as a host buffer is lent */
    struct CUstream_st *stream;
} ferry_dlpack_loan_;

/* Orders the consumer's stream and ferry's work on the buffer after one another. */
static inline ferry_status ferry_dlpack_meet_(ferry_dlpack_loan_ *loan)
{
    ferry_site site = loan->site;
    bool on_gpu = loan->tensor.dl_tensor.device.device_type == kDLCUDA;
    ferry_queue wrapped = {0};
    if (on_gpu)
        FERRY_TRY(ferry_cuda_wrap_stream_at(site, loan->device, loan->stream, &wrapped));
    ferry_arg access = ferry_arg_of(FERRY_USE_INOUT, ferry_all(loan->buffer));
    ferry_native native;
    ferry_status status = ferry_native_begin_at(
        site, on_gpu ? wrapped : ferry_default_queue(loan->device), &native, &access, 1);
    if (status == FERRY_OK) {
        loan->tensor.dl_tensor.data = native.pointers[0];
        status = ferry_native_end_at(site, native.section, true);
    }
    ferry_queue_destroy_at(site, wrapped);
    return status;
}

static inline void ferry_dlpack_delete_(DLManagedTensorVersioned *tensor)
{
    ferry_dlpack_loan_ *loan = (ferry_dlpack_loan_ *)tensor->manager_ctx;
    /* A consumer deletes a tensor with work on it still queued, and the pool has to know. */
    if (loan->section.id)
        ferry_host_end_at(loan->site, loan->section);
    else
        ferry_dlpack_meet_(loan);
    ferry_free_at(loan->site, loan->buffer);
    free(loan);
}

/* Gives a tensor its type and its packed shape. Elements that are structs gain an axis of bytes. */
static inline ferry_status ferry_dlpack_shape_(ferry_site site, const ferry_buffer_info *info,
                                               int ndim, const int64_t *shape, DLTensor *tensor)
{
    ferry_type_kind kind = FERRY_TYPE_KIND(info->type);
    size_t bytes = FERRY_TYPE_BYTES(info->type), count = 1;
    for (int axis = 0; axis < ndim; axis++) {
        if (shape[axis] < 0 || __builtin_mul_overflow(count, shape[axis], &count))
            return FERRY_DLPACK_FAIL_(site, FERRY_OUT_OF_RANGE, "axis %d is negative or too long",
                                      axis);
        tensor->shape[axis] = shape[axis];
    }
    if (count != info->count)
        return FERRY_DLPACK_FAIL_(site, FERRY_OUT_OF_RANGE,
                                  "the shape has %zu elements, but the buffer has %zu", count,
                                  info->count);
    tensor->shape[ndim] = (int64_t)bytes;
    tensor->ndim = ndim + (kind == FERRY_STRUCT);
    tensor->dtype.code = kind == FERRY_FLOAT ? kDLFloat : kind == FERRY_SIGNED ? kDLInt : kDLUInt;
    tensor->dtype.bits = (uint8_t)(kind == FERRY_STRUCT ? 8 : 8 * bytes);
    tensor->dtype.lanes = 1;
    uint64_t packed = 1;
    for (int axis = tensor->ndim - 1; axis >= 0; axis--) {
        tensor->strides[axis] = (int64_t)packed;
        packed *= (uint64_t)tensor->shape[axis];
    }
    return FERRY_OK;
}

/* Says where the buffer lies, and lends its memory. */
static inline ferry_status ferry_dlpack_lend_(ferry_dlpack_loan_ *loan,
                                              const ferry_buffer_info *info)
{
    DLTensor *tensor = &loan->tensor.dl_tensor;
    ferry_device_info device;
    device.size = sizeof device;
    FERRY_TRY(ferry_device_get_info_at(loan->site, loan->device, &device));
    bool on_host = info->memory != FERRY_DEVICE_MEMORY;
    tensor->device.device_type = !device.is_gpu ? kDLCPU : on_host ? kDLCUDAHost : kDLCUDA;
    tensor->device.device_id = device.is_gpu && !on_host ? device.ordinal : 0;
    if (!on_host)
        return ferry_dlpack_meet_(loan);
    return ferry_host_begin_at(loan->site, ferry_arg_of(FERRY_USE_INOUT, ferry_all(loan->buffer)),
                               info->type, &tensor->data, &loan->section);
}

/* Hands a written buffer over to a new packed tensor of the given shape, whose deleter frees it.
 * The consumer's `stream` is ordered after ferry's work on the buffer, without waiting; it and the
 * device must outlive the tensor. For a host buffer, or on a CPU device, this waits instead. After
 * a failure the buffer is still the caller's. */
FERRY_MUST_USE static inline ferry_status
ferry_dlpack_export_at(ferry_site site, ferry_buffer buffer, int ndim, const int64_t *shape,
                       struct CUstream_st *stream, DLManagedTensorVersioned **tensor)
{
    ferry_buffer_info info;
    info.size = sizeof info;
    *tensor = NULL;
    FERRY_TRY(ferry_buffer_get_info_at(site, buffer, &info));
    if (ndim < 0 || (ndim > 0 && !shape))
        return FERRY_DLPACK_FAIL_(site, FERRY_INVALID_ARGUMENT, "the tensor has no shape");
    size_t axes = (size_t)ndim + 1;
    ferry_dlpack_loan_ *loan =
        (ferry_dlpack_loan_ *)calloc(1, sizeof *loan + 2 * axes * sizeof(int64_t));
    if (!loan)
        return FERRY_DLPACK_FAIL_(site, FERRY_OUT_OF_MEMORY, "no memory for a tensor");

    loan->tensor.version.major = DLPACK_MAJOR_VERSION;
    loan->tensor.version.minor = DLPACK_MINOR_VERSION;
    loan->tensor.manager_ctx = loan;
    loan->tensor.deleter = ferry_dlpack_delete_;
    loan->tensor.dl_tensor.shape = (int64_t *)(loan + 1);
    loan->tensor.dl_tensor.strides = loan->tensor.dl_tensor.shape + axes;
    loan->site = site;
    loan->device = info.device;
    loan->buffer = buffer;
    loan->stream = stream;
    ferry_status status = ferry_dlpack_shape_(site, &info, ndim, shape, &loan->tensor.dl_tensor);
    if (status == FERRY_OK)
        status = ferry_dlpack_lend_(loan, &info);
    if (status == FERRY_OK)
        *tensor = &loan->tensor;
    else
        free(loan);
    return status;
}
#define ferry_dlpack_export(...) ferry_dlpack_export_at(FERRY_HERE, __VA_ARGS__)

#endif
