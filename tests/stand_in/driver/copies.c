/* Copies. Every spelling becomes two sides and an extent, which are checked and run in one way. */
#include "driver.h"

#include <limits.h>

/* The real driver takes this much pageable memory without waiting for the stream. */
#define INLINE_BYTES (64 * 1024)

/* One side, as the caller gave it. */
struct side {
    CUmemorytype type;
    const void *host;
    CUdeviceptr device;
    CUarray array;
    size_t x, y, z, lod, pitch, height;
    const struct context *context; /* named by the peer forms only */
};

#define SIDE_OF(copy, end)                                                                         \
    (struct side)                                                                                  \
    {                                                                                              \
        (copy)->end##MemoryType, (copy)->end##Host, (copy)->end##Device, (copy)->end##Array,       \
            (copy)->end##XInBytes, (copy)->end##Y, (copy)->end##Z, (copy)->end##LOD,               \
            (copy)->end##Pitch, (copy)->end##Height                                                \
    }
#define EXTENT_OF(copy) ((struct extent){(copy)->WidthInBytes, (copy)->Height, (copy)->Depth})

struct extent {
    size_t bytes, rows, planes;
};

/* One side, once checked. */
struct place {
    char *start;
    size_t row_bytes, plane_bytes;
    CUarray array;
    bool pageable, on_gpu;
};

struct copy {
    struct work work;
    struct place to, from;
    struct extent extent;
    bool is_staged;
    char staged[];
};

static size_t span_of(struct place place, struct extent extent)
{
    return (extent.planes - 1) * place.plane_bytes + (extent.rows - 1) * place.row_bytes +
           extent.bytes;
}

static CUresult locate_in_array(struct side side, struct extent extent,
                                const struct context *context, struct place *place)
{
    const struct array *array = object_of(side.array, ARRAY);
    size_t row_bytes = array->shape.Width * array->texel_bytes;
    size_t rows = array->shape.Height ? array->shape.Height : 1;
    size_t planes = array->shape.Depth ? array->shape.Depth : 1;
    REQUIRE(array->object.context == (side.context ? side.context : context));
    REQUIRE(side.x % array->texel_bytes == 0 && extent.bytes % array->texel_bytes == 0);
    REQUIRE(side.x + extent.bytes <= row_bytes);
    REQUIRE(side.y + extent.rows <= rows && side.z + extent.planes <= planes);
    *place = (struct place){array->texels + (side.z * rows + side.y) * row_bytes + side.x,
                            row_bytes, rows * row_bytes, side.array, .on_gpu = true};
    return CUDA_SUCCESS;
}

static CUresult locate(struct side side, struct extent extent, const struct context *context,
                       struct place *place)
{
    REQUIRE(side.lod == 0);
    REQUIRE(side.type >= CU_MEMORYTYPE_HOST && side.type <= CU_MEMORYTYPE_UNIFIED);
    if (side.type == CU_MEMORYTYPE_ARRAY)
        return locate_in_array(side, extent, context, place);

    bool has_planes = extent.planes > 1 || side.z > 0;
    bool has_rows = extent.rows > 1 || side.y > 0 || has_planes;
    REQUIRE(side.pitch <= INT_MAX);
    REQUIRE(side.pitch >= side.x + extent.bytes || (side.pitch == 0 && !has_rows));
    REQUIRE(side.height >= side.y + extent.rows || (side.height == 0 && !has_planes));
    char *base = side.type == CU_MEMORYTYPE_HOST ? (char *)side.host : (char *)side.device;
    REQUIRE(base);
    *place = (struct place){base + (side.z * side.height + side.y) * side.pitch + side.x,
                            side.pitch, side.pitch * side.height};

    const struct memory *memory = memory_at(place->start);
    place->pageable = !memory;
    place->on_gpu = memory && (memory->kind == ON_DEVICE || memory->kind == MANAGED);
    REQUIRE(memory || side.type != CU_MEMORYTYPE_DEVICE);
    if (!memory)
        return CUDA_SUCCESS;
    if (!memory_holds(memory, place->start, span_of(*place, extent)))
        return REFUSE(CUDA_ERROR_INVALID_VALUE, "the copy runs past an allocation of %zu bytes",
                      memory->bytes);
    if (memory->kind != ON_DEVICE)
        return CUDA_SUCCESS;
    REQUIRE(side.type != CU_MEMORYTYPE_HOST);
    if (side.context)
        REQUIRE(side.context->gpu == memory->object.context->gpu);
    else if (has_rows && !can_reach(context, memory->object.context))
        return REFUSE(CUDA_ERROR_INVALID_VALUE, "rows on an unreachable GPU need a peer copy");
    return CUDA_SUCCESS;
}

static void move_rows(struct place to, struct place from, struct extent extent)
{
    for (size_t z = 0; z < extent.planes; z++)
        for (size_t y = 0; y < extent.rows; y++)
            memcpy(to.start + z * to.plane_bytes + y * to.row_bytes,
                   from.start + z * from.plane_bytes + y * from.row_bytes, extent.bytes);
}

static struct place staging_of(struct copy *copy)
{
    return (struct place){copy->staged, copy->extent.bytes, copy->extent.bytes * copy->extent.rows};
}

static CUresult run_copy(struct work *work)
{
    struct copy *copy = (struct copy *)work;
    move_rows(copy->to, copy->is_staged ? staging_of(copy) : copy->from, copy->extent);
    return CUDA_SUCCESS;
}

static void bind_place(struct copy *copy, struct place place)
{
    if (place.array) {
        use_object(&copy->work, object_of(place.array, ARRAY));
    } else if (!place.pageable) {
        struct memory *memory = memory_at(place.start);
        if (!memory || !memory_holds(memory, place.start, span_of(place, copy->extent)))
            misuse("a copy refers to memory at %p that was freed", (void *)place.start);
        use_object(&copy->work, &memory->object);
    }
}

static void bind_copy(struct work *work, const struct context *)
{
    struct copy *copy = (struct copy *)work;
    bind_place(copy, copy->to);
    bind_place(copy, copy->from);
}

static struct copy *new_copy(struct place to, struct place from, struct extent extent,
                             size_t staged_bytes)
{
    struct copy *copy = new_work(sizeof *copy + staged_bytes);
    copy->work.bind = bind_copy;
    copy->work.run = run_copy;
    copy->to = to;
    copy->from = from;
    copy->extent = extent;
    copy->is_staged = staged_bytes > 0;
    if (copy->is_staged)
        move_rows(staging_of(copy), from, extent);
    return copy;
}

/* A pageable source has been read on return, but may not have landed. A pageable destination has
 * been filled, and so has any host memory from other host memory. */
static CUresult submit_copy(struct side to_side, struct side from_side, struct extent extent,
                            CUstream handle)
{
    struct stream *stream;
    struct place to, from;
    size_t bytes = extent.bytes * extent.rows * extent.planes;
    TRY(find_stream(handle, &stream));
    if (bytes == 0)
        return CUDA_SUCCESS;
    TRY(locate(to_side, extent, stream->object.context, &to));
    TRY(locate(from_side, extent, stream->object.context, &from));
    if (stream->capture)
        return submit(stream, &new_copy(to, from, extent, 0)->work);

    if (to.pageable || (!to.on_gpu && !from.on_gpu)) {
        TRY(submit(stream, &new_copy(to, from, extent, 0)->work));
        return wait_for_stream(stream);
    }
    if (from.pageable && bytes > INLINE_BYTES)
        TRY(wait_for_stream(stream));
    return submit(stream, &new_copy(to, from, extent, from.pageable ? bytes : 0)->work);
}

CUresult make_graph_copy(const CUDA_MEMCPY3D *copy, const struct context *context,
                         struct work **work)
{
    struct place to, from;
    REQUIRE(copy->WidthInBytes > 0 && copy->Height > 0 && copy->Depth > 0);
    TRY(locate(SIDE_OF(copy, dst), EXTENT_OF(copy), context, &to));
    TRY(locate(SIDE_OF(copy, src), EXTENT_OF(copy), context, &from));
    *work = &new_copy(to, from, EXTENT_OF(copy), 0)->work;
    return CUDA_SUCCESS;
}

static struct side linear(CUmemorytype type, CUdeviceptr address)
{
    return (struct side){type, (void *)address, address};
}

static CUresult submit_peer_copy(struct side to, CUcontext to_context, struct side from,
                                 CUcontext from_context, struct extent extent, CUstream stream)
{
    to.context = (struct context *)to_context;
    from.context = (struct context *)from_context;
    TRY(check_context(to.context));
    TRY(check_context(from.context));
    return submit_copy(to, from, extent, stream);
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream)
{
    ENTER(IN_CONTEXT);
    return submit_copy(linear(CU_MEMORYTYPE_UNIFIED, to), linear(CU_MEMORYTYPE_UNIFIED, from),
                       (struct extent){bytes, 1, 1}, stream);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t bytes, CUstream stream)
{
    ENTER(IN_CONTEXT);
    return submit_copy(linear(CU_MEMORYTYPE_DEVICE, to),
                       linear(CU_MEMORYTYPE_HOST, (CUdeviceptr)from), (struct extent){bytes, 1, 1},
                       stream);
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t bytes, CUstream stream)
{
    ENTER(IN_CONTEXT);
    return submit_copy(linear(CU_MEMORYTYPE_HOST, (CUdeviceptr)to),
                       linear(CU_MEMORYTYPE_DEVICE, from), (struct extent){bytes, 1, 1}, stream);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream)
{
    ENTER(IN_CONTEXT);
    return submit_copy(linear(CU_MEMORYTYPE_DEVICE, to), linear(CU_MEMORYTYPE_DEVICE, from),
                       (struct extent){bytes, 1, 1}, stream);
}

CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                           CUcontext from_context, size_t bytes, CUstream stream)
{
    ENTER(IN_CONTEXT);
    return submit_peer_copy(linear(CU_MEMORYTYPE_DEVICE, to), to_context,
                            linear(CU_MEMORYTYPE_DEVICE, from), from_context,
                            (struct extent){bytes, 1, 1}, stream);
}

CUresult cuMemcpy3DAsync(const CUDA_MEMCPY3D *copy, CUstream stream)
{
    ENTER(IN_CONTEXT);
    REQUIRE(!copy->reserved0 && !copy->reserved1);
    return submit_copy(SIDE_OF(copy, dst), SIDE_OF(copy, src), EXTENT_OF(copy), stream);
}

CUresult cuMemcpy3DPeerAsync(const CUDA_MEMCPY3D_PEER *copy, CUstream stream)
{
    ENTER(IN_CONTEXT);
    return submit_peer_copy(SIDE_OF(copy, dst), copy->dstContext, SIDE_OF(copy, src),
                            copy->srcContext, EXTENT_OF(copy), stream);
}

static CUresult run_fill(struct work *work)
{
    struct copy *copy = (struct copy *)work;
    move_rows(copy->to, (struct place){copy->staged}, copy->extent);
    return CUDA_SUCCESS;
}

/* A fill is a copy from a row that was made on the spot, and that every row shares. */
CUresult make_fill(const CUDA_MEMSET_NODE_PARAMS *fill, const struct context *context,
                   struct work **work)
{
    struct place to;
    size_t word_bytes = fill->elementSize, pitch = fill->height > 1 ? fill->pitch : 0;
    struct side side = {CU_MEMORYTYPE_DEVICE, .device = fill->dst, .pitch = pitch};
    struct extent extent = {fill->width * word_bytes, fill->height, 1};
    REQUIRE(word_bytes == 1 || word_bytes == 2 || word_bytes == 4);
    REQUIRE(fill->dst % word_bytes == 0 && pitch % word_bytes == 0);
    TRY(locate(side, extent, context, &to));

    struct copy *copy = new_work(sizeof *copy + extent.bytes);
    copy->work.bind = bind_copy;
    copy->work.run = run_fill;
    copy->to = to;
    copy->from.pageable = true;
    copy->extent = extent;
    for (size_t i = 0; i < fill->width; i++)
        memcpy(copy->staged + i * word_bytes, &fill->value, word_bytes);
    *work = &copy->work;
    return CUDA_SUCCESS;
}

bool can_become_fill(const struct work *work, const CUDA_MEMSET_NODE_PARAMS *fill)
{
    const struct extent *extent = &((const struct copy *)work)->extent;
    return work->run == run_fill && extent->bytes == fill->width * fill->elementSize &&
           extent->rows == fill->height;
}

static CUresult submit_fill(CUDA_MEMSET_NODE_PARAMS fill, CUstream handle)
{
    struct stream *stream;
    struct work *work;
    TRY(find_stream(handle, &stream));
    TRY(make_fill(&fill, stream->object.context, &work));
    return submit(stream, work);
}

#define FILLS(bits)                                                                                \
    CUresult cuMemsetD##bits##Async(CUdeviceptr to, uint##bits##_t word, size_t count,             \
                                    CUstream stream)                                               \
    {                                                                                              \
        ENTER(IN_CONTEXT);                                                                         \
        return submit_fill((CUDA_MEMSET_NODE_PARAMS){to, 0, word, sizeof word, count, 1}, stream); \
    }                                                                                              \
    CUresult cuMemsetD2D##bits##Async(CUdeviceptr to, size_t pitch, uint##bits##_t word,           \
                                      size_t count, size_t rows, CUstream stream)                  \
    {                                                                                              \
        ENTER(IN_CONTEXT);                                                                         \
        return submit_fill((CUDA_MEMSET_NODE_PARAMS){to, pitch, word, sizeof word, count, rows},   \
                           stream);                                                                \
    }
FILLS(8)
FILLS(16)
FILLS(32)
