/* The cost of launches and of batches. Each thread queues its chain and waits for the end of it. */
#include "chains.h"
#include "groups.h"

static void launch_portable(void *state, unsigned thread)
{
    const chains *all = state;
    const chain *on = &all->each[thread];
    for (unsigned i = 0; i < all->length; i++)
        chain_launch(all, on, on->queue, all->alternates && i % 2);
    BENCH_OK(ferry_queue_wait(on->queue));
}

static void launch_native(void *state, unsigned thread)
{
    const chains *all = state;
    const chain *on = &all->each[thread];
    for (unsigned i = 0; i < all->length; i++) {
        bool back = all->alternates && i % 2;
        BENCH_OK(ferry_launch(on->queue, all->native[back], ferry_blocks(1, STEP_COUNT),
                              ferry_inout(on->memory[back].handle),
                              ferry_in(on->memory[!back].handle), ferry_value(STEP_FACTOR),
                              ferry_value(STEP_COUNT)));
    }
    BENCH_OK(ferry_queue_wait(on->queue));
}

static void launch_raw(void *state, unsigned thread)
{
    const chains *all = state;
    const chain *on = &all->each[thread];
    BENCH_CUDA(cudaSetDevice(0));
    for (unsigned i = 0; i < all->length; i++)
        chain_launch_raw(all, on, on->stream, i);
    BENCH_CUDA(cudaStreamSynchronize(on->stream));
}

static void submit_batches(void *state, unsigned thread)
{
    const chains *all = state;
    const chain *on = &all->each[thread];
    for (unsigned i = 0; i < all->length / BATCH_STEPS; i++)
        BENCH_OK(ferry_batch_submit(on->queue, on->batch));
    BENCH_OK(ferry_queue_wait(on->queue));
}

static void launch_graphs(const chains *all, const chain *on, const step_graph *graph)
{
    BENCH_CUDA(cudaSetDevice(0));
    for (unsigned i = 0; i < all->length / BATCH_STEPS; i++)
        BENCH_CUDA(all->driver_graph_launch(graph->ready, on->stream));
    BENCH_CUDA(cudaStreamSynchronize(on->stream));
}

static void launch_graphs_with_edges(void *state, unsigned thread)
{
    const chain *on = &((chains *)state)->each[thread];
    launch_graphs(state, on, &on->graphs[0]);
}

static void launch_graphs_without(void *state, unsigned thread)
{
    const chain *on = &((chains *)state)->each[thread];
    launch_graphs(state, on, &on->graphs[1]);
}

#define ON_EACH_THREAD(name, function)                                                             \
    static void name(void *state)                                                                  \
    {                                                                                              \
        bench_threads(((chains *)state)->threads, function, state);                                \
    }
ON_EACH_THREAD(run_portable, launch_portable)
ON_EACH_THREAD(run_native, launch_native)
ON_EACH_THREAD(run_raw, launch_raw)
ON_EACH_THREAD(run_batches, submit_batches)
ON_EACH_THREAD(run_graphs, launch_graphs_with_edges)
ON_EACH_THREAD(run_edgeless_graphs, launch_graphs_without)

typedef struct launch_case {
    const char *name, *title;
    void (*run)(void *state);
    double target;
    unsigned threads, length;
    uint32_t count;
    bool alternates;
} launch_case;

static void time_launches(const launch_case *work)
{
    chains all = chains_create(work->threads, work->length, work->count);
    all.alternates = work->alternates;
    chains_compete(&all, (bench_case){work->title,
                                      .contenders = {
                                          {"ferry_launch", BENCH_FERRY, work->run},
                                          {"cuLaunchKernel", BENCH_BASELINE, run_raw, work->target},
                                      }});
}

void bench_launch(void)
{
    static const launch_case cases[] = {
        {"portable", "one portable kernel, repeated", run_portable, PORTABLE_LAUNCH_TARGET, 1, 2000,
         STEP_COUNT},
        {"cuda", "any other CUDA kernel, repeated", run_native, CUDA_LAUNCH_TARGET, 1, 2000,
         STEP_COUNT},
        {"8-threads", "one portable kernel, repeated by 8 threads", run_portable, 0.85, 8, 1000,
         STEP_COUNT},
        {"alternating/portable", "two portable kernels in turn", run_portable,
         PORTABLE_LAUNCH_TARGET, 1, 2000, STEP_COUNT, true},
        {"alternating/cuda", "two other CUDA kernels in turn", run_native, CUDA_LAUNCH_TARGET, 1,
         2000, STEP_COUNT, true},
        {"alternating/8-threads", "two portable kernels in turn, from 8 threads", run_portable,
         0.85, 8, 1000, STEP_COUNT, true},
        {"large", "a portable kernel over 20 million elements", run_portable, 0.95, 1, 20,
         80000 * STEP_COUNT},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (bench_begin("launch/%s", cases[i].name))
            time_launches(&cases[i]);
}

typedef struct batch_case {
    const char *name, *title;
    unsigned threads;
    bool portable, independent;
} batch_case;

static void time_batches(const batch_case *work)
{
    chains all = chains_create(work->threads, 128 * BATCH_STEPS,
                               (work->independent ? BATCH_STEPS : 1) * STEP_COUNT);
    all.independent = work->independent;
    chains_record(&all, work->portable);
    /* Graphs hold the CUDA kernel, so they are a target only for a batch that holds it too. */
    double of_graph = work->portable ? 0 : 1 / 1.05;
    chains_compete(
        &all,
        (bench_case){work->title,
                     .contenders = {
                         {"ferry_batch_submit", BENCH_FERRY, run_batches},
                         {"cuLaunchKernel", BENCH_BASELINE, run_raw, work->threads > 1 ? 6 : 3},
                         {"hand-built graph, in a line", BENCH_CEILING, run_graphs, of_graph},
                         {work->independent ? "hand-built graph, no edges" : NULL, BENCH_CEILING,
                          run_edgeless_graphs, of_graph},
                     }});
}

void bench_batch(void)
{
    static const batch_case cases[] = {
        {"1-thread", "a launch in a chain of 16", 1},
        {"8-threads", "a launch in a chain of 16, from 8 threads", 8},
        {"portable/1-thread", "a portable launch in a chain of 16", 1, true},
        {"portable/8-threads", "a portable launch in a chain of 16, from 8 threads", 8, true},
        {"independent/1-thread", "one of 16 independent launches", 1, false, true},
        {"independent/8-threads", "one of 16 independent launches, from 8 threads", 8, false, true},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (bench_begin("batch/%s", cases[i].name))
            time_batches(&cases[i]);
}
