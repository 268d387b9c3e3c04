/* Uploads and downloads of pageable memory. A run ends when the data has arrived. */
#include "transfer.h"
#include "groups.h"

#include <stdlib.h>
#include <sys/mman.h>

/* Each has its own stream, as ferry has its own queue: one that was used a moment ago is quicker.
 */
typedef enum route { DROP_IN, PLAIN, PINNED, REGISTERED, DOUBLE_BUFFER, ROUTES } route;

typedef struct transfer {
    direction way;
    const transfer_case *work;
    size_t bytes;
    uint8_t *allocation, *host; /* the pageable side */
    uint8_t *expected;          /* the same data, for checking */
    uint8_t *pinned;            /* the host side for the ceiling */
    bench_buffer device;
    ferry_queue queue;
    cudaStream_t streams[ROUTES];
    uint8_t *halves[2]; /* of the double buffer */
    cudaEvent_t half_done[2];
    size_t half_bytes;
} transfer;

static void queue_copy(const transfer *t, route by, uint8_t *host, size_t offset, size_t bytes)
{
    uint8_t *device = (uint8_t *)t->device.pointer + offset;
    if (t->way == UP)
        BENCH_CUDA(cudaMemcpyAsync(device, host, bytes, cudaMemcpyHostToDevice, t->streams[by]));
    else
        BENCH_CUDA(cudaMemcpyAsync(host, device, bytes, cudaMemcpyDeviceToHost, t->streams[by]));
}

static void run_handles(void *state)
{
    transfer *t = state;
    if (t->way == UP) {
        BENCH_OK(
            ferry_upload(t->queue, ferry_all(t->device.handle), ferry_host(t->host, t->bytes)));
        BENCH_OK(ferry_queue_wait(t->queue));
    } else {
        BENCH_OK(
            ferry_download(t->queue, ferry_host(t->host, t->bytes), ferry_all(t->device.handle)));
    }
}

static void run_drop_in(void *state)
{
    transfer *t = state;
    if (t->way == UP) {
        BENCH_OK(ferry_memcpy(t->device.pointer, t->host, t->bytes, t->streams[DROP_IN]));
        BENCH_CUDA(cudaStreamSynchronize(t->streams[DROP_IN]));
    } else {
        BENCH_OK(ferry_memcpy(t->host, t->device.pointer, t->bytes, t->streams[DROP_IN]));
    }
}

static void run_plain(void *state)
{
    transfer *t = state;
    queue_copy(t, PLAIN, t->host, 0, t->bytes);
    if (t->way == UP) /* a download to pageable memory has already waited */
        BENCH_CUDA(cudaStreamSynchronize(t->streams[PLAIN]));
}

static void run_pinned(void *state)
{
    transfer *t = state;
    queue_copy(t, PINNED, t->pinned, 0, t->bytes);
    BENCH_CUDA(cudaStreamSynchronize(t->streams[PINNED]));
}

static void run_registered(void *state)
{
    transfer *t = state;
    BENCH_CUDA(cudaHostRegister(t->host, t->bytes, cudaHostRegisterDefault));
    queue_copy(t, REGISTERED, t->host, 0, t->bytes);
    BENCH_CUDA(cudaStreamSynchronize(t->streams[REGISTERED]));
    BENCH_CUDA(cudaHostUnregister(t->host));
}

static size_t chunk_bytes(const transfer *t, size_t chunk)
{
    size_t left = t->bytes - chunk * t->half_bytes;
    return left < t->half_bytes ? left : t->half_bytes;
}

static void queue_chunk(transfer *t, size_t chunk)
{
    queue_copy(t, DOUBLE_BUFFER, t->halves[chunk % 2], chunk * t->half_bytes,
               chunk_bytes(t, chunk));
    BENCH_CUDA(cudaEventRecord(t->half_done[chunk % 2], t->streams[DOUBLE_BUFFER]));
}

/* The CPU fills or empties one half while the other crosses the link. */
static void run_double_buffer(void *state)
{
    transfer *t = state;
    size_t chunks = (t->bytes + t->half_bytes - 1) / t->half_bytes;
    if (t->way == DOWN)
        queue_chunk(t, 0);
    for (size_t chunk = 0; chunk < chunks; chunk++) {
        uint8_t *half = t->halves[chunk % 2], *host = t->host + chunk * t->half_bytes;
        if (t->way == DOWN && chunk + 1 < chunks)
            queue_chunk(t, chunk + 1);
        BENCH_CUDA(cudaEventSynchronize(t->half_done[chunk % 2]));
        bench_copy_streaming(t->way == UP ? half : host, t->way == UP ? host : half,
                             chunk_bytes(t, chunk));
        if (t->way == UP)
            queue_chunk(t, chunk);
    }
    BENCH_CUDA(cudaStreamSynchronize(t->streams[DOUBLE_BUFFER]));
}

static void prepare(void *state)
{
    transfer *t = state;
    if (t->work->untouched)
        madvise(t->allocation, t->bytes / 4096 * 4096, MADV_DONTNEED);
    else
        bench_evict(t->host, t->bytes);
    if (t->pinned)
        bench_evict(t->pinned, t->bytes);
}

static void poison_side(transfer *t, uint8_t *host)
{
    if (t->way == UP)
        bench_device_set(t->device.pointer, BENCH_POISON, t->bytes);
    else
        bench_fill(host, t->bytes, BENCH_POISON);
}

static bool check_side(transfer *t, const uint8_t *host)
{
    if (t->way == DOWN)
        return bench_equal(host, t->expected, t->bytes);
    /* Reading back into a source leaves it as it was if all is well, and pinned memory is quick. */
    uint8_t *arrived = t->pinned ? t->pinned : t->host;
    bench_device_copy(arrived, t->device.pointer, t->bytes);
    return bench_equal(arrived, t->expected, t->bytes);
}

static void poison(void *state)
{
    poison_side(state, ((transfer *)state)->host);
}

static bool check(void *state)
{
    return check_side(state, ((transfer *)state)->host);
}

static void poison_pinned(void *state)
{
    poison_side(state, ((transfer *)state)->pinned);
}

static bool check_pinned(void *state)
{
    return check_side(state, ((transfer *)state)->pinned);
}

static void set_up_routes(transfer *t)
{
    /* Enough chunks to overlap, each small enough to stay in the cache. */
    t->half_bytes = t->bytes / 8 < 64 * KiB ? 64 * KiB : t->bytes / 8 < MiB ? t->bytes / 8 : MiB;
    for (int i = 0; i < 2; i++) {
        t->halves[i] = bench_alloc_pinned(t->half_bytes);
        BENCH_CUDA(cudaEventCreateWithFlags(&t->half_done[i], cudaEventDisableTiming));
    }
    t->pinned = bench_alloc_pinned(t->bytes);
    if (t->pinned)
        bench_fill_random(t->pinned, t->bytes, t->bytes);
}

static void tear_down(transfer *t)
{
    for (int i = 0; i < 2; i++) {
        cudaFreeHost(t->halves[i]);
        if (t->half_done[i])
            cudaEventDestroy(t->half_done[i]);
    }
    cudaFreeHost(t->pinned);
    for (route by = 0; by < ROUTES; by++)
        bench_stream_destroy(t->streams[by]);
    BENCH_OK(ferry_free(t->device.handle));
    free(t->expected);
    free(t->allocation);
}

const char *bench_direction_name(direction way)
{
    return way == UP ? "upload" : "download";
}

void bench_transfer(direction way, const transfer_case *work)
{
    size_t bytes = work->bytes;
    transfer t = {
        .way = way,
        .work = work,
        .bytes = bytes,
        .allocation = bench_alloc(bytes + work->misalignment),
        .expected = bench_alloc(bytes),
        .device = bench_buffer_alloc(FERRY_TYPE(uint8_t), bytes),
        .queue = ferry_default_queue(bench_device()),
    };
    for (route by = 0; by < ROUTES; by++)
        t.streams[by] = bench_stream();
    t.host = t.allocation + work->misalignment;
    bench_fill_random(t.host, bytes, bytes);
    bench_fill_random(t.expected, bytes, bytes);
    if (work->every_route)
        set_up_routes(&t);
    if (way == DOWN)
        bench_device_copy(t.device.pointer, t.pinned ? t.pinned : t.host, bytes);

    bool all = work->every_route, large = all && bytes >= MiB;
    bench_run(&(bench_case){
        .title = way == UP ? "pageable memory to the GPU" : "the GPU to pageable memory",
        .bytes = bytes,
        .seconds = work->seconds,
        /* A call this short varies so much that it needs hundreds of rounds. The rest is still
         * longer than the crew lingers. */
        .rest = bytes < MiB ? 0.0003 : 0,
        .state = &t,
        .prepare = prepare,
        .poison = poison,
        .check = check,
        .contenders =
            {
                {way == UP ? "ferry_upload" : "ferry_download", BENCH_FERRY, run_handles},
                {"ferry_memcpy", BENCH_FERRY, run_drop_in},
                {"cudaMemcpy", BENCH_BASELINE, run_plain, work->target},
                {large ? "pinned double buffer" : NULL, BENCH_BASELINE, run_double_buffer,
                 work->over_routes},
                {large ? "registered in place" : NULL, BENCH_BASELINE, run_registered,
                 work->over_routes},
                {all ? "pinned memory" : NULL, BENCH_CEILING, run_pinned, work->of_pinned,
                 .poison = poison_pinned, .check = check_pinned},
            },
    });
    tear_down(&t);
}

static void run_sizes(direction way)
{
    static const struct {
        const char *name;
        size_t bytes;
        double target[2]; /* up, down */
    } sizes[] = {
        {"4KiB", 4 * KiB, {0.95, 0.95}},   {"16KiB", 16 * KiB, {0.95, 0.95}},
        {"64KiB", 64 * KiB, {0.95, 0.95}}, {"256KiB", 256 * KiB, {0.95, 0.95}},
        {"1MiB", MiB, {1.5, 1.5}},         {"8.3MB", FRAME_BYTES, {3.5, 3}},
        {"64MiB", 64 * MiB, {5, 4}},       {"256MiB", 256 * MiB, {5, 4}},
    };
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        transfer_case work = {sizes[i].bytes, sizes[i].target[way], .every_route = true};
        work.seconds = work.bytes < MiB ? 0.25 : 0.4;
        if (work.bytes >= 64 * MiB) {
            work.over_routes = 2;
            work.of_pinned = way == UP ? 0.85 : 0.9;
        }
        if (bench_begin("%s/%s", bench_direction_name(way), sizes[i].name))
            bench_transfer(way, &work);
    }
}

void bench_upload(void)
{
    run_sizes(UP);
}

void bench_download(void)
{
    run_sizes(DOWN);
}
