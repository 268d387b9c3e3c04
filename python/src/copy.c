#include "copy.h"
#include "drop_in.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#define WORTH_A_CALL_BYTES (64 * 1024)

enum side { GPU, HOST };

struct axis {
    size_t size;
    ptrdiff_t stride[2];
};

/* Both arrays, innermost axis first. Axis 0 is contiguous on both sides, if only of one element. */
struct pair {
    char *data[2];
    int count;
    struct axis axes[MAX_AXES + 1];
};

static _Atomic uint64_t open_devices[FERRY_MAX_DEVICES];
static struct CUctx_st *_Atomic contexts[FERRY_MAX_DEVICES];

/* Devices stay open for good, so two threads that open one at once do no harm. */
static ferry_status device_of(const struct copy *copy, ferry_device *device)
{
    if (copy->ordinal < 0 || copy->ordinal >= FERRY_MAX_DEVICES)
        return ferry_fail_at(copy->site, FERRY_NO_DEVICE, "there is no GPU %d", copy->ordinal);
    device->id = atomic_load(&open_devices[copy->ordinal]);
    if (device->id)
        return FERRY_OK;
    char name[32];
    snprintf(name, sizeof name, "cuda:%d", copy->ordinal);
    FERRY_TRY(ferry_device_open_at(copy->site, name, device));
    struct CUctx_st *context;
    FERRY_TRY(ferry_cuda_context_at(copy->site, *device, &context));
    atomic_store(&contexts[copy->ordinal], context);
    atomic_store(&open_devices[copy->ordinal], device->id);
    return FERRY_OK;
}

/* Joins each axis to the one inside it where it follows on from that on both sides. */
static void merge_axes(struct pair *pair)
{
    int last = 0;
    for (int i = 1; i < pair->count; i++) {
        struct axis *inner = &pair->axes[last], axis = pair->axes[i];
        if (axis.stride[GPU] == inner->stride[GPU] * (ptrdiff_t)inner->size &&
            axis.stride[HOST] == inner->stride[HOST] * (ptrdiff_t)inner->size)
            inner->size *= axis.size;
        else
            pair->axes[++last] = axis;
    }
    pair->count = last + 1;
}

/* The order of elements is free, so take the GPU's: its side is the less flexible. */
static void pair_up(struct pair *pair, const struct layout *gpu, const struct layout *host)
{
    ptrdiff_t item = (ptrdiff_t)gpu->item_bytes;
    pair->data[GPU] = gpu->data;
    pair->data[HOST] = host->data;
    pair->axes[0] = (struct axis){1, {item, item}};
    pair->count = 1;
    for (int i = 0; i < gpu->axes; i++) {
        struct axis axis = {gpu->shape[i], {gpu->strides[i], host->strides[i]}};
        if (axis.size == 1)
            continue;
        for (int side = GPU; side <= HOST && gpu->strides[i] < 0; side++) {
            pair->data[side] += axis.stride[side] * (ptrdiff_t)(axis.size - 1);
            axis.stride[side] = -axis.stride[side];
        }
        int place = pair->count++;
        for (; place > 1 && pair->axes[place - 1].stride[GPU] > axis.stride[GPU]; place--)
            pair->axes[place] = pair->axes[place - 1];
        pair->axes[place] = axis;
    }
    merge_axes(pair);
}

/* From the first byte on the GPU to just past the last, over the innermost `count` axes. */
static size_t span_bytes(const struct axis *axes, int count)
{
    size_t bytes = (size_t)axes[0].stride[GPU];
    for (int i = 0; i < count; i++)
        bytes += (axes[i].size - 1) * (size_t)axes[i].stride[GPU];
    return bytes;
}

static size_t packed_bytes(const struct axis *axes, int count)
{
    size_t bytes = (size_t)axes[0].stride[GPU];
    for (int i = 0; i < count; i++)
        bytes *= axes[i].size;
    return bytes;
}

/* Whether each axis steps over all that the shorter-stepping ones cover. Slicing and transposing
 * keep that true; a broadcast or a sliding window does not. */
static bool is_nested(const struct pair *pair, enum side side)
{
    const struct axis *axes = pair->axes;
    for (int i = 1; i < pair->count; i++) {
        size_t step = (size_t)labs(axes[i].stride[side]), covered = packed_bytes(axes, 1);
        for (int inner = 1; inner < pair->count; inner++)
            if (inner != i && (size_t)labs(axes[inner].stride[side]) <= step)
                covered += (axes[inner].size - 1) * (size_t)labs(axes[inner].stride[side]);
        if (step < covered)
            return false;
    }
    return true;
}

/* Moves up to three axes in one call. */
static ferry_status move_box(const struct copy *copy, ferry_queue queue, char *gpu, char *host,
                             const struct axis *axes, int count)
{
    size_t item = copy->gpu->item_bytes, span = span_bytes(axes, count);
    /* Types were compared already, and an array need not be aligned. */
    ferry_type type = FERRY_MAKE_TYPE(FERRY_STRUCT, item, 1);
    struct axis none = {1, {0, 0}}, rows = count > 1 ? axes[1] : none;
    struct axis planes = count > 2 ? axes[2] : none;
    ferry_host_range memory =
        ferry_host_of(host, type, copy->upwards, count, axes[0].size, rows.size, planes.size,
                      rows.stride[HOST], planes.stride[HOST]);

    ferry_buffer buffer;
    FERRY_TRY(ferry_cuda_wrap_memory_at(copy->site, queue, gpu, type, !copy->upwards, span / item,
                                        "GPU array", &buffer));
    ferry_range range = ferry_all(buffer);
    if (span != packed_bytes(axes, count))
        range = ferry_box(buffer, (size_t)rows.stride[GPU] / item,
                          count > 2 ? (size_t)(planes.stride[GPU] / rows.stride[GPU]) : rows.size,
                          0, 0, 0, axes[0].size, rows.size, planes.size);
    ferry_status status = copy->upwards ? ferry_upload_at(copy->site, queue, range, memory)
                                        : ferry_download_at(copy->site, queue, memory, range);
    ferry_status freed = ferry_free_at(copy->site, buffer);
    return status != FERRY_OK ? status : freed;
}

static ferry_status move(const struct copy *copy, ferry_queue queue, char *gpu, char *host,
                         const struct axis *axes, int count)
{
    if (count < 3 || (count == 3 && axes[2].stride[GPU] % axes[1].stride[GPU] == 0))
        return move_box(copy, queue, gpu, host, axes, count);
    struct axis outer = axes[count - 1];
    for (ptrdiff_t i = 0; i < (ptrdiff_t)outer.size; i++)
        FERRY_TRY(move(copy, queue, gpu + i * outer.stride[GPU], host + i * outer.stride[HOST],
                       axes, count - 1));
    return FERRY_OK;
}

/* Inlined with a constant `bytes`, each memcpy is one instruction. */
static inline __attribute__((always_inline)) void copy_runs(char *const data[2], enum side to,
                                                            struct axis runs, size_t bytes)
{
    for (ptrdiff_t i = 0; i < (ptrdiff_t)runs.size; i++)
        memcpy(data[to] + i * runs.stride[to], data[!to] + i * runs.stride[!to], bytes);
}

/* Copies two or more axes on the CPU, with a scratch array in the GPU's place. */
static void restride(char *scratch, char *host, enum side to, const struct axis *axes, int count)
{
    struct axis outer = axes[count - 1];
    char *const data[] = {scratch, host};
    size_t bytes = packed_bytes(axes, 1);
    if (count > 2)
        for (ptrdiff_t i = 0; i < (ptrdiff_t)outer.size; i++)
            restride(scratch + i * outer.stride[GPU], host + i * outer.stride[HOST], to, axes,
                     count - 1);
    else if (bytes == 1)
        copy_runs(data, to, outer, 1);
    else if (bytes == 2)
        copy_runs(data, to, outer, 2);
    else if (bytes == 4)
        copy_runs(data, to, outer, 4);
    else if (bytes == 8)
        copy_runs(data, to, outer, 8);
    else
        copy_runs(data, to, outer, bytes);
}

/* Splits a copy in two at a scratch array: `link` crosses to the GPU, and `local` is on the CPU.
 * The scratch is packed, unless elements overlap on the GPU: then it mirrors their memory. */
static size_t split(const struct pair *pair, struct pair *link, struct pair *local)
{
    *link = *local = *pair;
    if (!is_nested(pair, GPU)) {
        size_t bytes = span_bytes(pair->axes, pair->count);
        link->axes[0].size = bytes / (size_t)pair->axes[0].stride[GPU];
        link->count = 1;
        return bytes;
    }
    for (int i = 1; i < pair->count; i++)
        link->axes[i].stride[HOST] = local->axes[i].stride[GPU] =
            (ptrdiff_t)packed_bytes(pair->axes, i);
    merge_axes(link);
    return packed_bytes(pair->axes, pair->count);
}

static ferry_status transfer(const struct copy *copy, ferry_queue queue, const struct pair *pair)
{
    const struct axis *axes = pair->axes;
    bool to_nested = is_nested(pair, copy->upwards ? GPU : HOST);
    bool nested = to_nested && is_nested(pair, copy->upwards ? HOST : GPU);
    if (!to_nested)
        return ferry_fail_at(copy->site, FERRY_INVALID_ARGUMENT,
                             "the destination's elements overlap or interleave, as in a broadcast");
    /* ferry's threads gather up to three axes in one call. */
    int inner = pair->count < 3 ? pair->count : 3;
    size_t box_bytes = packed_bytes(axes, inner);
    if (nested && span_bytes(axes, inner) == box_bytes &&
        (inner == pair->count || box_bytes >= WORTH_A_CALL_BYTES))
        return move(copy, queue, pair->data[GPU], pair->data[HOST], axes, pair->count);

    struct pair link, local;
    size_t bytes = split(pair, &link, &local);
    /* Packing pays only where it is the host's strides that cut the copy into small pieces. */
    if (nested && link.count == pair->count)
        return move(copy, queue, pair->data[GPU], pair->data[HOST], axes, pair->count);

    char *scratch = malloc(bytes);
    if (!scratch)
        return ferry_fail_at(copy->site, FERRY_OUT_OF_MEMORY, "no %zu bytes to repack in", bytes);
    if (copy->upwards)
        restride(scratch, local.data[HOST], GPU, local.axes, local.count);
    ferry_status status = move(copy, queue, link.data[GPU], scratch, link.axes, link.count);
    if (!copy->upwards && status == FERRY_OK)
        restride(scratch, local.data[HOST], HOST, local.axes, local.count);
    free(scratch);
    return status;
}

static ferry_status through_wraps(const struct copy *copy, ferry_device device,
                                  const struct pair *pair)
{
    ferry_queue queue;
    FERRY_TRY(ferry_cuda_wrap_stream_at(copy->site, device, copy->stream, &queue));
    ferry_status status = transfer(copy, queue, pair);
    if (status == FERRY_OK && copy->wait)
        status = ferry_queue_wait_at(copy->site, queue);
    ferry_status destroyed = ferry_queue_destroy_at(copy->site, queue);
    return status != FERRY_OK ? status : destroyed;
}

ferry_status copy_run(const struct copy *copy)
{
    for (int i = 0; i < copy->gpu->axes; i++)
        if (copy->gpu->shape[i] == 0)
            return FERRY_OK;
    struct pair pair;
    pair_up(&pair, copy->gpu, copy->host);

    ferry_device device = {0};
    FERRY_TRY(device_of(copy, &device));
    // NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): device_of has checked the ordinal
    struct CUctx_st *context = contexts[copy->ordinal];
    if (pair.count > 1 || copy->wait || !drop_in_serves(context, copy->stream, pair.data[HOST]))
        return through_wraps(copy, device, &pair);
    enum side to = copy->upwards ? GPU : HOST;
    return ferry_memcpy_at(copy->site, pair.data[to], pair.data[!to], packed_bytes(pair.axes, 1),
                           copy->stream);
}

ferry_status copy_trim(ferry_site site)
{
    for (int ordinal = 0; ordinal < FERRY_MAX_DEVICES; ordinal++) {
        ferry_device device = {atomic_load(&open_devices[ordinal])};
        if (device.id)
            FERRY_TRY(ferry_device_trim_at(site, device));
    }
    return FERRY_OK;
}
