/* Chains of launches of the kernel in step.h, one for each thread, on its own queue or stream and
 * its own memory. */
#ifndef FERRY_BENCH_CHAINS_H
#define FERRY_BENCH_CHAINS_H

#include "gpu.h"
#include "step.h"

#include <cuda.h>

/* What every element of memory[1] starts as. */
#define CHAIN_ADDEND 0x01010101u
/* A launch that checks and orders itself may take this much longer than a bare one. */
#define PORTABLE_LAUNCH_TARGET (1 / 1.15)
#define CUDA_LAUNCH_TARGET (1 / 1.35)
enum { MOST_CHAINS = 8, BATCH_STEPS = 16 };

typedef struct step_graph {
    cudaGraph_t recording;
    cudaGraphNode_t first;
    cudaGraphExec_t ready;
} step_graph;

typedef struct chain {
    ferry_queue queue;
    ferry_batch batch;
    cudaStream_t stream;
    step_graph graphs[2];   /* with each step after the last; and with no edges */
    bench_buffer memory[2]; /* a step adds [1] to [0], and a step back subtracts [0] from [1] */
} chain;

typedef struct chains {
    unsigned threads;
    unsigned length;  /* launches by each thread in a run */
    uint32_t count;   /* elements */
    bool alternates;  /* every other launch is a step back */
    bool independent; /* the launches of a batch each have a slice of STEP_COUNT to themselves */
    ferry_kernel portable[2], native[2];
    cudaFunction_t function[2];
    typeof(cuLaunchKernel) *driver_launch;
    typeof(cuGraphLaunch) *driver_graph_launch;
    chain each[MOST_CHAINS];
} chains;

chains chains_create(unsigned threads, unsigned length, uint32_t count);
/* BATCH_STEPS launches of the portable or the native kernel; and of the native one, as a graph. */
ferry_batch chain_batch(const chains *all, const chain *on, bool portable);
step_graph chain_graph(const chains *all, const chain *on, bool with_edges);
void step_graph_destroy(step_graph graph);
/* Gives each chain its batch and its graphs. */
void chains_record(chains *all, bool portable);
/* Runs the case on them, checks that every launch ran, and destroys them. */
void chains_compete(chains *all, bench_case work);

static inline void chain_launch(const chains *all, const chain *on, ferry_queue queue, bool back)
{
    BENCH_OK(ferry_launch(queue, all->portable[back], ferry_over(all->count),
                          ferry_inout(on->memory[back].handle), ferry_in(on->memory[!back].handle),
                          ferry_value(STEP_FACTOR)));
}

/* What the plain kernel takes for one launch of a chain. */
typedef struct step_arguments {
    uint32_t *y, *x, factor, count;
    bool back;
} step_arguments;
#define STEP_ARGUMENT_LIST(step) ((void *[]){&(step).y, &(step).x, &(step).factor, &(step).count})

static inline step_arguments chain_step(const chains *all, const chain *on, unsigned index)
{
    bool back = all->alternates && index % 2;
    size_t offset = all->independent ? index % BATCH_STEPS * STEP_COUNT : 0;
    return (step_arguments){(uint32_t *)on->memory[back].pointer + offset,
                            on->memory[!back].pointer, STEP_FACTOR,
                            all->independent ? STEP_COUNT : all->count, back};
}

static inline void chain_launch_raw(const chains *all, const chain *on, cudaStream_t stream,
                                    unsigned index)
{
    step_arguments step = chain_step(all, on, index);
    BENCH_CUDA(all->driver_launch(all->function[step.back], step.count / STEP_COUNT, 1, 1,
                                  STEP_COUNT, 1, 1, 0, stream, STEP_ARGUMENT_LIST(step), NULL));
}

#define STEP_NODE(step)                                                                            \
    (&(struct cudaKernelNodeParams){(void *)step_plain_symbol(false),                              \
                                    {1, 1, 1},                                                     \
                                    {STEP_COUNT, 1, 1},                                            \
                                    0,                                                             \
                                    STEP_ARGUMENT_LIST(step)})

#endif
