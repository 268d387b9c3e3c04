#include "chains.h"

#include <stdlib.h>

chains chains_create(unsigned threads, unsigned length, uint32_t count)
{
    chains all = {threads, length, count, .driver_launch = BENCH_DRIVER(cuLaunchKernel),
                  .driver_graph_launch = BENCH_DRIVER(cuGraphLaunch)};
    BENCH_CUDA(cudaSetDevice(0));
    for (int back = 0; back < 2; back++) {
        cudaKernel_t kernel = NULL;
        BENCH_CUDA(cudaGetFuncBySymbol(&all.function[back], step_plain_symbol(back)));
        BENCH_CUDA(cudaGetKernel(&kernel, step_plain_symbol(back)));
        BENCH_OK(ferry_cuda_wrap_kernel(bench_device(), kernel, &all.native[back]));
        BENCH_OK(ferry_kernel_load(bench_device(), back ? &step_back_kernel : &step_kernel,
                                   &all.portable[back]));
    }

    /* Streams are dealt round the GPU's few channels, so each side makes its own in a row. */
    for (chain *on = all.each; on < all.each + threads; on++)
        BENCH_OK(ferry_queue_create(bench_device(), &on->queue));
    for (chain *on = all.each; on < all.each + threads; on++) {
        on->stream = bench_stream();
        for (int i = 0; i < 2; i++)
            on->memory[i] = bench_buffer_alloc(FERRY_TYPE(uint32_t), count);
    }
    return all;
}

ferry_batch chain_batch(const chains *all, const chain *on, bool portable)
{
    ferry_batch batch;
    BENCH_OK(ferry_batch_create(bench_device(), &batch));
    for (size_t i = 0; i < BATCH_STEPS; i++) {
        ferry_range y =
            ferry_slice(on->memory[0].handle, all->independent ? i * STEP_COUNT : 0, STEP_COUNT);
        ferry_buffer x = on->memory[1].handle;
        if (portable)
            BENCH_OK(ferry_batch_launch(batch, all->portable[0], ferry_over(STEP_COUNT),
                                        ferry_inout(y), ferry_in(x), ferry_value(STEP_FACTOR)));
        else
            BENCH_OK(ferry_batch_launch(batch, all->native[0], ferry_blocks(1, STEP_COUNT),
                                        ferry_inout(y), ferry_in(x), ferry_value(STEP_FACTOR),
                                        ferry_value(STEP_COUNT)));
    }
    return batch;
}

step_graph chain_graph(const chains *all, const chain *on, bool with_edges)
{
    step_graph graph = {0};
    cudaGraphNode_t nodes[BATCH_STEPS] = {0};
    BENCH_CUDA(cudaGraphCreate(&graph.recording, 0));
    for (unsigned i = 0; i < BATCH_STEPS; i++) {
        step_arguments step = chain_step(all, on, i);
        bool follows = with_edges && i > 0;
        BENCH_CUDA(cudaGraphAddKernelNode(
            &nodes[i], graph.recording, follows ? &nodes[i - 1] : NULL, follows, STEP_NODE(step)));
    }
    graph.first = nodes[0];
    BENCH_CUDA(cudaGraphInstantiate(&graph.ready, graph.recording, 0));
    return graph;
}

void step_graph_destroy(step_graph graph)
{
    if (graph.ready)
        cudaGraphExecDestroy(graph.ready);
    if (graph.recording)
        cudaGraphDestroy(graph.recording);
}

void chains_record(chains *all, bool portable)
{
    for (chain *on = all->each; on < all->each + all->threads && !bench_failed(); on++) {
        on->batch = chain_batch(all, on, portable);
        on->graphs[0] = chain_graph(all, on, true);
        if (all->independent)
            on->graphs[1] = chain_graph(all, on, false);
    }
}

static void clear(void *state)
{
    chains *all = state;
    for (chain *on = all->each; on < all->each + all->threads; on++)
        for (int i = 0; i < 2; i++)
            bench_device_set(on->memory[i].pointer, i, on->memory[i].bytes);
}

static bool check(void *state)
{
    chains *all = state;
    uint32_t expected[2] = {0, CHAIN_ADDEND};
    for (unsigned i = 0; i < all->length / (all->independent ? BATCH_STEPS : 1); i++) {
        if (all->alternates && i % 2)
            expected[1] -= STEP_FACTOR * expected[0];
        else
            expected[0] += STEP_FACTOR * expected[1];
    }

    uint32_t *y = bench_alloc(all->count * sizeof *y), wrong = 0;
    for (chain *on = all->each; on < all->each + all->threads; on++) {
        bench_device_copy(y, on->memory[0].pointer, on->memory[0].bytes);
        for (size_t i = 0; i < all->count; i++)
            wrong |= y[i] ^ expected[0];
    }
    free(y);
    return !wrong;
}

void chains_compete(chains *all, bench_case work)
{
    work.calls = (size_t)all->threads * all->length;
    work.state = all;
    work.poison = clear;
    work.check = check;
    bench_run(&work);

    for (chain *on = all->each; on < all->each + all->threads; on++) {
        step_graph_destroy(on->graphs[0]);
        step_graph_destroy(on->graphs[1]);
        bench_stream_destroy(on->stream);
        BENCH_OK(ferry_batch_destroy(on->batch));
        BENCH_OK(ferry_queue_destroy(on->queue));
        BENCH_OK(ferry_free(on->memory[1].handle));
        BENCH_OK(ferry_free(on->memory[0].handle));
    }
    for (int back = 0; back < 2; back++) {
        BENCH_OK(ferry_kernel_destroy(all->portable[back]));
        BENCH_OK(ferry_kernel_destroy(all->native[back]));
    }
}
