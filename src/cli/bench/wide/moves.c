/* Every call that moves bytes, at each size and shape. A run makes several calls, then waits. */
#include "cpp.h"
#include "sides.h"
#include "wide.h"

#include <stdlib.h>

enum { FILL_BYTE = 0x3c };

typedef enum interface { IN_C, IN_CPP, IN_A_BATCH } interface;

typedef struct move {
    shape size;
    side to, from;
    side source, arrived; /* pageable copies of both sides, for checking */
    struct cudaMemcpy3DParms as_box;
    ferry_queue queue;
    ferry_batch batch;
    cudaStream_t stream, drop_in_stream; /* one that is shared would be warm from the other's run */
} move;

static ferry_status call_handles(const move *m)
{
    const side *to = &m->to, *from = &m->from;
    if (from->where == VALUE)
        return ferry_fill(m->queue, to->range, ferry_value((uint8_t)FILL_BYTE));
    if (from->where == PAGEABLE)
        return ferry_upload(m->queue, to->range, from->host);
    if (to->where == PAGEABLE)
        return ferry_download(m->queue, to->host, from->range);
    if (from->where == PINNED)
        return ferry_upload_async(m->queue, to->range, from->range);
    if (to->where == PINNED)
        return ferry_download_async(m->queue, to->range, from->range);
    return ferry_copy(m->queue, to->range, from->range);
}

static void call_cpp(const move *m)
{
    const side *to = &m->to, *from = &m->from;
    if (from->where == VALUE)
        cpp_fill(m->queue, to->buffer, FILL_BYTE);
    else if (from->where == PAGEABLE)
        cpp_upload(m->queue, to->buffer, from->pointer, m->size.width);
    else if (to->where == PAGEABLE)
        cpp_download(m->queue, to->pointer, from->buffer, m->size.width);
    else
        cpp_copy(m->queue, to->buffer, from->buffer);
}

static bool needs_3d_call(const move *m)
{
    return m->size.planes > 1 || m->to.array || m->from.array;
}

static ferry_status call_drop_in(const move *m)
{
    const side *to = &m->to, *from = &m->from;
    if (needs_3d_call(m))
        return ferry_memcpy_3d(&m->as_box, m->drop_in_stream);
    return m->size.rows == 1
               ? ferry_memcpy(to->pointer, from->pointer, m->size.width, m->drop_in_stream)
               : ferry_memcpy_2d(to->pointer, to->pitch, from->pointer, from->pitch, m->size.width,
                                 m->size.rows, m->drop_in_stream);
}

static cudaError_t call_cuda(const move *m)
{
    const side *to = &m->to, *from = &m->from;
    size_t width = m->size.width, rows = m->size.rows;
    if (needs_3d_call(m))
        return from->where == VALUE
                   ? cudaMemset3DAsync(m->as_box.dstPtr, FILL_BYTE, m->as_box.extent, m->stream)
                   : cudaMemcpy3DAsync(&m->as_box, m->stream);
    if (from->where == VALUE)
        return rows == 1
                   ? cudaMemsetAsync(to->pointer, FILL_BYTE, width, m->stream)
                   : cudaMemset2DAsync(to->pointer, to->pitch, FILL_BYTE, width, rows, m->stream);
    return rows == 1
               ? cudaMemcpyAsync(to->pointer, from->pointer, width, cudaMemcpyDefault, m->stream)
               : cudaMemcpy2DAsync(to->pointer, to->pitch, from->pointer, from->pitch, width, rows,
                                   cudaMemcpyDefault, m->stream);
}

#define RUN(name, call, wait)                                                                      \
    static void name(void *state)                                                                  \
    {                                                                                              \
        const move *m = state;                                                                     \
        for (size_t i = 0; i < m->size.calls; i++)                                                 \
            call;                                                                                  \
        wait;                                                                                      \
    }
RUN(run_handles, BENCH_OK(call_handles(m)), BENCH_OK(ferry_queue_wait(m->queue)))
RUN(run_cpp, call_cpp(m), BENCH_OK(ferry_queue_wait(m->queue)))
RUN(run_drop_in, BENCH_OK(call_drop_in(m)), BENCH_CUDA(cudaStreamSynchronize(m->drop_in_stream)))
RUN(run_plain, BENCH_CUDA(call_cuda(m)), BENCH_CUDA(cudaStreamSynchronize(m->stream)))

static void record_batch(move *m)
{
    BENCH_OK(ferry_batch_create(bench_device(), &m->batch));
    for (size_t i = 0; i < m->size.calls; i++)
        BENCH_OK(m->from.where == VALUE
                     ? ferry_batch_fill(m->batch, m->to.range, ferry_value((uint8_t)FILL_BYTE))
                     : ferry_batch_copy(m->batch, m->to.range, m->from.range));
}

static void run_batch(void *state)
{
    const move *m = state;
    BENCH_OK(ferry_batch_submit(m->queue, m->batch));
    BENCH_OK(ferry_queue_wait(m->queue));
}

static void evict(void *state)
{
    const move *m = state;
    const side *host = is_on_host(m->to.where) ? &m->to : &m->from;
    if (is_on_host(host->where))
        bench_evict(host->pointer, host->bytes);
}

static void poison(void *state)
{
    const move *m = state;
    bench_fill(m->arrived.pointer, m->arrived.bytes, BENCH_POISON);
    side_copy(&m->to, &m->arrived);
}

/* The rows must have arrived, and the byte after each must have been left alone. */
static bool check(void *state)
{
    const move *m = state;
    side_copy(&m->arrived, &m->to);
    bool right = true;
    for (size_t z = 0; z < m->size.planes; z++) {
        for (size_t y = 0; y < m->size.rows; y++) {
            const uint8_t *row = side_row(&m->arrived, y, z);
            right &= memcmp(row, side_row(&m->source, y, z), m->size.width) == 0 &&
                     (m->to.pitch == m->size.width || row[m->size.width] == BENCH_POISON);
        }
    }
    return right;
}

typedef struct verb {
    const char *name, *title, *call;
    place to, from;
} verb;

static void time_move(const verb *what, shape size, interface through)
{
    size_t bytes = size.width * size.rows * size.planes;
    if ((what->to == PAGEABLE || what->from == PAGEABLE) && bytes >= 4 * KiB)
        size.calls = 1; /* or the later ones would find it cached */
    move m = {size,
              side_create(what->to, what->from, size),
              side_create(what->from, what->to, size),
              .queue = ferry_default_queue(bench_device()),
              .stream = bench_stream(),
              .drop_in_stream = bench_stream()};
    m.as_box = sides_as_box(&m.to, &m.from, size);
    if (through == IN_A_BATCH)
        record_batch(&m);
    m.source = side_twin(&m.from);
    m.arrived = side_twin(&m.to);
    if (what->from == VALUE) {
        bench_fill(m.source.pointer, m.source.bytes, FILL_BYTE);
    } else {
        bench_fill_random(m.source.pointer, m.source.bytes, 1);
        side_copy(&m.from, &m.source);
    }

    bench_run(&(bench_case){
        .title = what->title,
        .bytes = bytes,
        .calls = size.calls,
        .seconds = WIDE_SECONDS,
        .rest = 0.0003,
        .state = &m,
        .prepare = evict,
        .poison = poison,
        .check = check,
        .contenders =
            {
                {what->call, BENCH_FERRY,
                 through == IN_C     ? run_handles
                 : through == IN_CPP ? run_cpp
                                     : run_batch},
                {through != IN_C || what->from == VALUE ? NULL : "ferry_memcpy", BENCH_FERRY,
                 run_drop_in},
                {"plain CUDA", BENCH_BASELINE, run_plain, WIDE_TARGET},
            },
    });
    BENCH_OK(ferry_batch_destroy(m.batch));
    bench_stream_destroy(m.stream);
    bench_stream_destroy(m.drop_in_stream);
    side_destroy(&m.to);
    side_destroy(&m.from);
    side_destroy(&m.source);
    side_destroy(&m.arrived);
}

/* Each list ends with an entry that has no name. */
static void time_each(const verb *verbs, const shape *shapes, interface through)
{
    for (const verb *what = verbs; what->name; what++)
        for (const shape *size = shapes; size->name; size++)
            if (bench_begin("wide/%s/%s", what->name, size->name))
                time_move(what, *size, through);
}

void wide_moves(void)
{
    static const verb on_buffers[] = {
        {"upload", "pageable memory to the GPU", "ferry_upload", DEVICE, PAGEABLE},
        {"download", "the GPU to pageable memory", "ferry_download", PAGEABLE, DEVICE},
        {"upload-async", "pinned memory to the GPU", "ferry_upload_async", DEVICE, PINNED},
        {"download-async", "the GPU to pinned memory", "ferry_download_async", PINNED, DEVICE},
        {"copy", "within the GPU", "ferry_copy", DEVICE, DEVICE},
        {"fill", "setting device memory", "ferry_fill", DEVICE, VALUE},
        {0},
    };
    static const shape of_buffers[] = {
        {"13B", 13, 1, 1, 0, 100},
        {"8.3MB", FRAME_BYTES, 1, 1, 0, 8},
        {"83MB", 10 * FRAME_BYTES, 1, 1, 0, 2},
        {"4Bx4096", 4, 4096, 1, 1024, 16},
        {"258Bx4096", 258, 4096, 1, 1024, 16},
        {"7680Bx1080", 7680, 1080, 1, 8192, 8},
        {"7Bx5x3", 7, 5, 3, 64, 100},
        {"200Bx200x200", 200, 200, 200, 256, 4},
        {0},
    };
    static const verb on_textures[] = {
        {"texture/upload", "pageable memory to a texture", "ferry_upload", TEXTURE, PAGEABLE},
        {"texture/download", "a texture to pageable memory", "ferry_download", PAGEABLE, TEXTURE},
        {"texture/copy", "a buffer to a texture", "ferry_copy", TEXTURE, DEVICE},
        {0},
    };
    static const shape of_textures[] = {
        {"7Bx5", 7, 5, 1, 64, 100},
        {"256Bx256", 256, 256, 1, 256, 16},
        {"7680Bx1080", 7680, 1080, 1, 8192, 8},
        {"7Bx5x3", 7, 5, 3, 64, 100},
        {"200Bx200x200", 200, 200, 200, 256, 4},
        {0},
    };
    static const verb in_cpp[] = {
        {"c++/upload", "pageable memory to the GPU", "ferry::upload", DEVICE, PAGEABLE},
        {"c++/download", "the GPU to pageable memory", "ferry::download", PAGEABLE, DEVICE},
        {"c++/copy", "within the GPU", "ferry::copy", DEVICE, DEVICE},
        {"c++/fill", "setting device memory", "ferry::fill", DEVICE, VALUE},
        {0},
    };
    static const verb in_batches[] = {
        {"batch/copy", "within the GPU", "ferry_batch_copy", DEVICE, DEVICE},
        {"batch/fill", "setting device memory", "ferry_batch_fill", DEVICE, VALUE},
        {0},
    };
    static const shape of_slices[] = {
        {"13B", 13, 1, 1, 0, 100}, {"8.3MB", FRAME_BYTES, 1, 1, 0, 8}, {0}};
    time_each(on_buffers, of_buffers, IN_C);
    time_each(on_textures, of_textures, IN_C);
    time_each(in_cpp, of_slices, IN_CPP);
    time_each(in_batches, of_slices, IN_A_BATCH);
}
