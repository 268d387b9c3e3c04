/* Many threads transferring at once, each on a queue or stream of its own. */
#include "wide.h"

#include <stdlib.h>

enum { MOST_THREADS = 16 };
typedef enum traffic { ALL_UP, ALL_DOWN, BOTH_WAYS } traffic;

/* Thread i moves the i-th run of `bytes` bytes of one host array and one buffer. */
typedef struct crowd {
    unsigned threads;
    traffic flow;
    size_t bytes;
    uint8_t *host, *expected;
    bench_buffer device;
    ferry_queue queues[MOST_THREADS];
    cudaStream_t streams[MOST_THREADS];
} crowd;

/* The threads before this one upload, and the others download. */
static size_t uploaders(const crowd *all)
{
    return all->flow == ALL_UP ? all->threads : all->flow == ALL_DOWN ? 0 : all->threads / 2;
}

static void transfer_with_ferry(void *state, unsigned thread)
{
    const crowd *all = state;
    ferry_host_range host = ferry_host(all->host + thread * all->bytes, all->bytes);
    ferry_range device = ferry_slice(all->device.handle, thread * all->bytes, all->bytes);
    ferry_queue queue = all->queues[thread];
    BENCH_OK(thread < uploaders(all) ? ferry_upload(queue, device, host)
                                     : ferry_download(queue, host, device));
    BENCH_OK(ferry_queue_wait(queue));
}

static void transfer_plainly(void *state, unsigned thread)
{
    const crowd *all = state;
    uint8_t *host = all->host + thread * all->bytes;
    uint8_t *device = (uint8_t *)all->device.pointer + thread * all->bytes;
    bool up = thread < uploaders(all);
    BENCH_CUDA(cudaMemcpyAsync(up ? device : host, up ? host : device, all->bytes,
                               cudaMemcpyDefault, all->streams[thread]));
    BENCH_CUDA(cudaStreamSynchronize(all->streams[thread]));
}

static void run_ferry(void *state)
{
    bench_threads(((crowd *)state)->threads, transfer_with_ferry, state);
}

static void run_plain(void *state)
{
    bench_threads(((crowd *)state)->threads, transfer_plainly, state);
}

static void evict(void *state)
{
    const crowd *all = state;
    bench_evict(all->host, all->threads * all->bytes);
}

static void poison(void *state)
{
    const crowd *all = state;
    size_t up_bytes = uploaders(all) * all->bytes;
    bench_device_set(all->device.pointer, BENCH_POISON, up_bytes);
    bench_fill(all->host + up_bytes, all->threads * all->bytes - up_bytes, BENCH_POISON);
}

static bool check(void *state)
{
    const crowd *all = state;
    bench_device_copy(all->host, all->device.pointer, uploaders(all) * all->bytes);
    return bench_equal(all->host, all->expected, all->threads * all->bytes);
}

static void time_crowd(crowd *all)
{
    static const char *const titles[] = {"threads that upload at once",
                                         "threads that download at once",
                                         "half the threads up, and half down"};
    bench_run(&(bench_case){
        .title = titles[all->flow],
        .bytes = all->threads * all->bytes,
        .seconds = WIDE_SECONDS,
        .state = all,
        .prepare = evict,
        .poison = poison,
        .check = check,
        .contenders = WIDE_PAIR(run_ferry, run_plain, WIDE_TARGET),
    });
}

void wide_crowds(void)
{
    static const char *const flows[] = {"upload", "download", "both-ways"};
    static const struct {
        const char *name;
        unsigned threads;
        size_t bytes;
    } sizes[] = {{"2x8MiB", 2, 8 * MiB},
                 {"4x8MiB", 4, 8 * MiB},
                 {"8x4MiB", 8, 4 * MiB},
                 {"16x4MiB", 16, 4 * MiB},
                 {"16x256KiB", 16, 256 * KiB}};
    if (!bench_wanted("wide/threads"))
        return;

    size_t most = 64 * MiB;
    crowd all = {.host = bench_alloc(most),
                 .expected = bench_alloc(most),
                 .device = bench_buffer_alloc(FERRY_TYPE(uint8_t), most)};
    bench_fill_random(all.host, most, 2);
    bench_fill_random(all.expected, most, 2);
    bench_device_copy(all.device.pointer, all.host, most);
    for (int i = 0; i < MOST_THREADS; i++)
        BENCH_OK(ferry_queue_create(bench_device(), &all.queues[i]));
    for (int i = 0; i < MOST_THREADS; i++)
        all.streams[i] = bench_stream();

    for (all.flow = ALL_UP; all.flow <= BOTH_WAYS; all.flow++) {
        for (size_t i = 0; i < COUNT_OF(sizes); i++) {
            all.threads = sizes[i].threads;
            all.bytes = sizes[i].bytes;
            if (bench_begin("wide/threads/%s/%s", flows[all.flow], sizes[i].name))
                time_crowd(&all);
        }
    }

    for (int i = 0; i < MOST_THREADS; i++) {
        BENCH_OK(ferry_queue_destroy(all.queues[i]));
        bench_stream_destroy(all.streams[i]);
    }
    BENCH_OK(ferry_free(all.device.handle));
    free(all.host);
    free(all.expected);
}
