/* Every spelling of a copy and of a fill. */
#include "check/capture/capture.h"

static struct side device(uint64_t address)
{
    return (struct side){address, .memory = MEMORY_DEVICE};
}

static struct side host(const void *address)
{
    return (struct side){ID(address), .memory = MEMORY_PAGEABLE};
}

static struct side any(uint64_t address)
{
    return (struct side){address};
}

static struct side array(const void *handle, uint64_t x, uint64_t y, uint64_t z)
{
    return (struct side){.array = ID(handle), .x = x, .y = y, .z = z};
}

/* The side's first byte, in a box whose corner is at (x, y, z). */
static struct side pitched(struct side side, uint64_t pitch, uint64_t rows, uint64_t x, uint64_t y,
                           uint64_t z)
{
    side.address += (z * rows + y) * pitch + x;
    side.pitch = pitch;
    side.rows = rows;
    return side;
}

static struct event blocking(const struct call *call)
{
    return (struct event){EVENT_COPY, FLAG_BLOCKING, .stream = stream_id(call, NULL)};
}

/* Such a copy is ordered with all work, earlier and later, of every context that it concerns. */
static struct event between_devices(const struct call *call)
{
    emit(call, (struct event){EVENT_UNKNOWN_WAIT});
    emit(call, (struct event){EVENT_UNKNOWN_WAIT, .stream = stream_id(call, NULL)});
    return blocking(call);
}

static struct event on(const struct call *call, CUstream stream)
{
    return (struct event){EVENT_COPY, .stream = stream_id(call, stream)};
}

static bool goes_into_graph(const struct event *event)
{
    bool capturing = session_lock_model()->captures.count > 0;
    session_unlock();
    return event->node || capturing;
}

static void identify(const struct call *call, const struct event *event, struct side *side)
{
    if (!side->array && is_pageable(call, side->address, true, &side->block))
        side->actual = MEMORY_PAGEABLE;
    if (side->block.origin && goes_into_graph(event))
        watch_for_free(side->address, side->block.size);
}

/* A struct that is uploaded as it is takes its host pointers with it. */
static bool find_host_pointer(const struct call *call, const struct event *event,
                              struct argument *found)
{
    uint64_t words[32];
    if (event->from.actual != MEMORY_PAGEABLE || event->width > sizeof words ||
        event->width % sizeof *words != 0 || !read_safely(words, event->from.address, event->width))
        return false;
    for (size_t i = 0; i < event->width / sizeof *words; i++) {
        *found = (struct argument){i, sizeof *words, words[i], MEMORY_PAGEABLE};
        if (is_pageable(call, words[i], false, &found->block))
            return true;
    }
    return false;
}

void emit_transfer(const struct call *call, struct event event)
{
    if (event.width == 0 || event.height == 0 || event.depth == 0)
        return;
    identify(call, &event, &event.to);
    identify(call, &event, &event.from);
    struct argument pointer;
    event.arguments = &pointer;
    event.argument_count = find_host_pointer(call, &event, &pointer);
    emit(call, event);
}

static void copy_box(const struct call *call, struct event event, struct side to, struct side from,
                     uint64_t width, uint64_t height, uint64_t depth)
{
    event.to = to;
    event.from = from;
    event.width = width;
    event.height = height;
    event.depth = depth;
    emit_transfer(call, event);
}

static void copy(const struct call *call, struct event event, struct side to, struct side from,
                 uint64_t size)
{
    copy_box(call, event, to, from, size, 1, 1);
}

static void fill(const struct call *call, CUstream stream, struct side to, uint64_t width,
                 uint64_t height, uint64_t depth)
{
    struct event event = {EVENT_FILL, .stream = stream_id(call, stream)};
    copy_box(call, event, to, (struct side){0}, width, height, depth);
}

static struct side in_rows(struct side side, uint64_t pitch)
{
    return pitched(side, pitch, 0, 0, 0, 0);
}

static struct side typed(CUmemorytype type, const void *on_host, CUdeviceptr address)
{
    return type == CU_MEMORYTYPE_HOST     ? host(on_host)
           : type == CU_MEMORYTYPE_DEVICE ? device(address)
                                          : any(address);
}

/* The driver's three descriptions of a box share these members, as dst... and src... */
#define BOX_SIDE(box, end, rows, z)                                                                \
    ((box)->end##MemoryType == CU_MEMORYTYPE_ARRAY                                                 \
         ? array((box)->end##Array, (box)->end##XInBytes, (box)->end##Y, z)                        \
         : pitched(typed((box)->end##MemoryType, (box)->end##Host, (box)->end##Device),            \
                   (box)->end##Pitch, rows, (box)->end##XInBytes, (box)->end##Y, z))

#define COPY_3D(call, event, box)                                                                  \
    if (box)                                                                                       \
    copy_box(call, event, BOX_SIDE(box, dst, (box)->dstHeight, (box)->dstZ),                       \
             BOX_SIDE(box, src, (box)->srcHeight, (box)->srcZ), (box)->WidthInBytes,               \
             (box)->Height, (box)->Depth)

static void copy_2d(const struct call *call, struct event event, const CUDA_MEMCPY2D *box)
{
    if (box)
        copy_box(call, event, BOX_SIDE(box, dst, 0, 0), BOX_SIDE(box, src, 0, 0), box->WidthInBytes,
                 box->Height, 1);
}

void emit_copy_3d(const struct call *call, struct event event, const CUDA_MEMCPY3D *box)
{
    COPY_3D(call, event, box);
}

static void copy_3d_peer(const struct call *call, struct event event, const CUDA_MEMCPY3D_PEER *box)
{
    COPY_3D(call, event, box);
}

static uint64_t texel_size_of(const void *handle)
{
    struct object *found = object_find(session_lock_model(), OBJECT_ARRAY, ID(handle), 0);
    uint64_t size = found && !found->destroyed ? found->texel : 0;
    session_unlock();
    return size;
}

#if CUDA_VERSION >= 13000
static void copy_batch(const struct call *call, const cuMemcpyBatchAsync_v2_params *p)
{
    for (size_t i = 0; p->dsts && p->srcs && p->sizes && i < p->count; i++)
        copy(call, on(call, p->hStream), any(p->dsts[i]), any(p->srcs[i]), p->sizes[i]);
}

static struct side operand(const CUmemcpy3DOperand *side, const CUextent3D *extent, uint64_t texel)
{
    if (side->type == CU_MEMCPY_OPERAND_TYPE_ARRAY) {
        const CUoffset3D *at = &side->op.array.offset;
        return array(side->op.array.array, at->x * texel, at->y, at->z);
    }
    uint64_t row = side->op.ptr.rowLength ? side->op.ptr.rowLength : extent->width;
    uint64_t rows = side->op.ptr.layerHeight ? side->op.ptr.layerHeight : extent->height;
    return pitched(any(side->op.ptr.ptr), row * texel, rows, 0, 0, 0);
}

static void copy_3d_batch(const struct call *call, const cuMemcpy3DBatchAsync_v2_params *p)
{
    for (size_t i = 0; p->opList && i < p->numOps; i++) {
        const CUDA_MEMCPY3D_BATCH_OP *op = &p->opList[i];
        const CUmemcpy3DOperand *either =
            op->dst.type == CU_MEMCPY_OPERAND_TYPE_ARRAY ? &op->dst : &op->src;
        uint64_t texel = either->type == CU_MEMCPY_OPERAND_TYPE_ARRAY
                             ? texel_size_of(either->op.array.array)
                             : 1;
        copy_box(call, on(call, p->hStream), operand(&op->dst, &op->extent, texel),
                 operand(&op->src, &op->extent, texel), op->extent.width * texel, op->extent.height,
                 op->extent.depth);
    }
}
#endif

/* The rest is for copies that the runtime refuses by itself. They do not run, so their stream and
 * their direction no longer matter. */

static struct side runtime_side(cudaArray_const_t handle, struct cudaPitchedPtr memory,
                                struct cudaPos at, uint64_t texel)
{
    return handle ? array(handle, at.x * texel, at.y, at.z)
                  : pitched(any(ID(memory.ptr)), memory.pitch, memory.ysize, at.x, at.y, at.z);
}

static void refused_3d(const struct call *call, const struct cudaMemcpy3DParms *box)
{
    if (!box)
        return;
    cudaArray_const_t either = box->dstArray ? box->dstArray : box->srcArray;
    uint64_t texel = either ? texel_size_of(either) : 1;
    copy_box(call, on(call, NULL), runtime_side(box->dstArray, box->dstPtr, box->dstPos, texel),
             runtime_side(box->srcArray, box->srcPtr, box->srcPos, texel),
             box->extent.width * texel, box->extent.height, box->extent.depth);
}

static void refused_fill(const struct call *call, struct cudaPitchedPtr memory,
                         struct cudaExtent extent)
{
    fill(call, NULL, runtime_side(NULL, memory, (struct cudaPos){0}, 1), extent.width,
         extent.height, extent.depth);
}

#define REFUSED_2D(to, from) copy_box(call, on(call, NULL), to, from, p->width, p->height, 1)
#define SOURCE_ROWS in_rows(any(ID(p->src)), p->spitch)
#define DESTINATION_ROWS in_rows(any(ID(p->dst)), p->dpitch)
#define REFUSED_SYMBOL(to, from)                                                                   \
    if (*call_symbol())                                                                            \
    copy(call, on(call, NULL), to, from, p->count)
#define SYMBOL device(*call_symbol() + p->offset)
#define FILL_2D(stream, size)                                                                      \
    fill(call, stream, in_rows(device(p->dstDevice), p->dstPitch), capped_product(p->Width, size), \
         p->Height, 1)
#define FILL(stream, size)                                                                         \
    fill(call, stream, device(p->dstDevice), capped_product(p->N, size), 1, 1)

/* clang-format off */
#define CALLS(ON) \
    ON(BEFORE, cuMemcpy, copy(call, blocking(call), any(p->dst), any(p->src), p->ByteCount)) \
    ON(BEFORE, cuMemcpyAsync, copy(call, on(call, p->hStream), any(p->dst), any(p->src), p->ByteCount)) \
    ON(BEFORE, cuMemcpyHtoD_v2, copy(call, blocking(call), device(p->dstDevice), host(p->srcHost), p->ByteCount)) \
    ON(BEFORE, cuMemcpyHtoDAsync_v2, copy(call, on(call, p->hStream), device(p->dstDevice), host(p->srcHost), p->ByteCount)) \
    ON(BEFORE, cuMemcpyDtoH_v2, copy(call, blocking(call), host(p->dstHost), device(p->srcDevice), p->ByteCount)) \
    ON(BEFORE, cuMemcpyDtoHAsync_v2, copy(call, on(call, p->hStream), host(p->dstHost), device(p->srcDevice), p->ByteCount)) \
    ON(BEFORE, cuMemcpyDtoD_v2, copy(call, blocking(call), device(p->dstDevice), device(p->srcDevice), p->ByteCount)) \
    ON(BEFORE, cuMemcpyDtoDAsync_v2, copy(call, on(call, p->hStream), device(p->dstDevice), device(p->srcDevice), p->ByteCount)) \
    ON(BEFORE, cuMemcpyPeer, copy(call, between_devices(call), device(p->dstDevice), device(p->srcDevice), p->ByteCount)) \
    ON(BEFORE, cuMemcpyPeerAsync, copy(call, on(call, p->hStream), device(p->dstDevice), device(p->srcDevice), p->ByteCount)) \
    ON(BEFORE, cuMemcpyHtoA_v2, copy(call, blocking(call), array(p->dstArray, p->dstOffset, 0, 0), host(p->srcHost), p->ByteCount)) \
    ON(BEFORE, cuMemcpyHtoAAsync_v2, copy(call, on(call, p->hStream), array(p->dstArray, p->dstOffset, 0, 0), host(p->srcHost), p->ByteCount)) \
    ON(BEFORE, cuMemcpyAtoH_v2, copy(call, blocking(call), host(p->dstHost), array(p->srcArray, p->srcOffset, 0, 0), p->ByteCount)) \
    ON(BEFORE, cuMemcpyAtoHAsync_v2, copy(call, on(call, p->hStream), host(p->dstHost), array(p->srcArray, p->srcOffset, 0, 0), p->ByteCount)) \
    ON(BEFORE, cuMemcpyDtoA_v2, copy(call, blocking(call), array(p->dstArray, p->dstOffset, 0, 0), device(p->srcDevice), p->ByteCount)) \
    ON(BEFORE, cuMemcpyAtoD_v2, copy(call, blocking(call), device(p->dstDevice), array(p->srcArray, p->srcOffset, 0, 0), p->ByteCount)) \
    ON(BEFORE, cuMemcpyAtoA_v2, copy(call, blocking(call), array(p->dstArray, p->dstOffset, 0, 0), array(p->srcArray, p->srcOffset, 0, 0), p->ByteCount)) \
    ON(BEFORE, cuMemcpy2D_v2, copy_2d(call, blocking(call), p->pCopy)) \
    ON(BEFORE, cuMemcpy2DUnaligned_v2, copy_2d(call, blocking(call), p->pCopy)) \
    ON(BEFORE, cuMemcpy2DAsync_v2, copy_2d(call, on(call, p->hStream), p->pCopy)) \
    ON(BEFORE, cuMemcpy3D_v2, emit_copy_3d(call, blocking(call), p->pCopy)) \
    ON(BEFORE, cuMemcpy3DAsync_v2, emit_copy_3d(call, on(call, p->hStream), p->pCopy)) \
    ON(BEFORE, cuMemcpy3DPeer, copy_3d_peer(call, between_devices(call), p->pCopy)) \
    ON(BEFORE, cuMemcpy3DPeerAsync, copy_3d_peer(call, on(call, p->hStream), p->pCopy)) \
    SINCE_CUDA_13(ON(BEFORE, cuMemcpyBatchAsync_v2, copy_batch(call, p))) \
    SINCE_CUDA_13(ON(BEFORE, cuMemcpy3DBatchAsync_v2, copy_3d_batch(call, p))) \
    ON(BEFORE, cuMemsetD8_v2, FILL(NULL, 1)) \
    ON(BEFORE, cuMemsetD16_v2, FILL(NULL, 2)) \
    ON(BEFORE, cuMemsetD32_v2, FILL(NULL, 4)) \
    ON(BEFORE, cuMemsetD8Async, FILL(p->hStream, 1)) \
    ON(BEFORE, cuMemsetD16Async, FILL(p->hStream, 2)) \
    ON(BEFORE, cuMemsetD32Async, FILL(p->hStream, 4)) \
    ON(BEFORE, cuMemsetD2D8_v2, FILL_2D(NULL, 1)) \
    ON(BEFORE, cuMemsetD2D16_v2, FILL_2D(NULL, 2)) \
    ON(BEFORE, cuMemsetD2D32_v2, FILL_2D(NULL, 4)) \
    ON(BEFORE, cuMemsetD2D8Async, FILL_2D(p->hStream, 1)) \
    ON(BEFORE, cuMemsetD2D16Async, FILL_2D(p->hStream, 2)) \
    ON(BEFORE, cuMemsetD2D32Async, FILL_2D(p->hStream, 4)) \
    ON(REFUSED, cudaMemcpy2D_v3020, REFUSED_2D(DESTINATION_ROWS, SOURCE_ROWS)) \
    ON(REFUSED, cudaMemcpy2DAsync_v3020, REFUSED_2D(DESTINATION_ROWS, SOURCE_ROWS)) \
    ON(REFUSED, cudaMemcpy2DToArray_v3020, REFUSED_2D(array(p->dst, p->wOffset, p->hOffset, 0), SOURCE_ROWS)) \
    ON(REFUSED, cudaMemcpy2DToArrayAsync_v3020, REFUSED_2D(array(p->dst, p->wOffset, p->hOffset, 0), SOURCE_ROWS)) \
    ON(REFUSED, cudaMemcpy2DFromArray_v3020, REFUSED_2D(DESTINATION_ROWS, array(p->src, p->wOffset, p->hOffset, 0))) \
    ON(REFUSED, cudaMemcpy2DFromArrayAsync_v3020, REFUSED_2D(DESTINATION_ROWS, array(p->src, p->wOffset, p->hOffset, 0))) \
    ON(REFUSED, cudaMemcpy3D_v3020, refused_3d(call, p->p)) \
    ON(REFUSED, cudaMemcpy3DAsync_v3020, refused_3d(call, p->p)) \
    ON(REFUSED, cudaMemset3D_v3020, refused_fill(call, p->pitchedDevPtr, p->extent)) \
    ON(REFUSED, cudaMemset3DAsync_v3020, refused_fill(call, p->pitchedDevPtr, p->extent)) \
    ON(REFUSED, cudaMemcpyToSymbol_v3020, REFUSED_SYMBOL(SYMBOL, any(ID(p->src)))) \
    ON(REFUSED, cudaMemcpyToSymbolAsync_v3020, REFUSED_SYMBOL(SYMBOL, any(ID(p->src)))) \
    ON(REFUSED, cudaMemcpyFromSymbol_v3020, REFUSED_SYMBOL(any(ID(p->dst)), SYMBOL)) \
    ON(REFUSED, cudaMemcpyFromSymbolAsync_v3020, REFUSED_SYMBOL(any(ID(p->dst)), SYMBOL))
/* clang-format on */

DECODERS(copy_decoders, CALLS);
