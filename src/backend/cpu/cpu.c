/* The CPU device: host memory, a thread for each stream, and the crew for each kernel's blocks. */
#include "backend/cpu/stream.h"
#include "base/mover.h"
#include "base/numbers.h"
#include "base/os.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* As CUDA aligns, so that the same views are accepted. */
#define ALIGNMENT 256
/* Below this, a mapping for each allocation would run into the system's limit on their number. */
#define OWN_PAGES_BYTES MIB
/* Enough to even out blocks of unequal cost. */
#define BLOCKS_PER_THREAD 8

static ferry_status count(int *devices)
{
    *devices = INT_MAX;
    return FERRY_OK;
}

/* The limits are those of current GPUs, so that a launch which passes here passes there. */
static ferry_status describe(int ordinal, ferry_device_info *info)
{
    *info = (ferry_device_info){
        .can_map = true,
        .ordinal = ordinal,
        .processors = ferry__crew_size(),
        .max_block_threads = 1024,
        .max_block = {1024, 1024, 64},
        .max_grid = {INT_MAX, 65535, 65535},
        .max_shared_bytes = 48 * KIB,
        .max_texture_2d = {131072, 65536},
        .max_texture_3d = {16384, 16384, 16384},
        .memory_bytes = ferry__physical_memory(),
    };
    snprintf(info->model, sizeof info->model, "the host's CPU");
    return FERRY_OK;
}

static ferry_status open_device(int ordinal, bool is_private, struct context **context)
{
    if (!(*context = malloc(sizeof **context)))
        return FAIL_NO_MEMORY();
    **context = (struct context){&ferry__cpu_backend, (uint64_t)ordinal, ordinal, false};
    return FERRY_OK;
}

static void close_device(struct context *context)
{
    free(context);
}

/* Checking, binding and unbinding: there is no state that could be lost or made current. */
static ferry_status always_ready(struct context *context)
{
    return FERRY_OK;
}

static void unbind(struct context *context) {}

static ferry_status free_bytes(struct context *context, size_t *bytes)
{
    *bytes = ferry__available_memory();
    return FERRY_OK;
}

static ferry_status allocate(struct context *context, size_t bytes, void **address)
{
    /* The system would promise more than it has, and end the process when it is used. */
    if (bytes < OWN_PAGES_BYTES)
        *address = aligned_alloc(ALIGNMENT, round_up(bytes, ALIGNMENT));
    else
        *address = bytes <= ferry__physical_memory() ? ferry__pages_map(bytes) : NULL;
    return *address ? FERRY_OK : FAIL_NO_MEMORY();
}

static void release(struct context *context, void *address, size_t bytes)
{
    if (bytes < OWN_PAGES_BYTES)
        free(address);
    else
        ferry__pages_unmap(address, bytes);
}

static ferry_status pin(struct context *context, void *host, size_t bytes, void **mapped)
{
    *mapped = host;
    return FERRY_OK;
}

static void unpin(struct context *context, void *host) {}

static ferry_status inspect(const void *pointer, struct pointer_info *info)
{
    *info = (struct pointer_info){.kind = POINTER_PAGEABLE};
    return FERRY_OK;
}

struct command_task {
    struct task task;
    struct command command;
    size_t blocks;
    alignas(CACHE_LINE) char data[]; /* a launch's parameters, or the source that a copy took */
};

static void run_block(void *context, size_t index)
{
    const struct command_task *task = context;
    ferry_block block = {.index = index, .count = task->blocks};
    memcpy(block.extent, task->data + offsetof(ferry_launch_header, extent), sizeof block.extent);
    size_t indexes = capped_volume(block.extent);
    size_t share = indexes / block.count, extra = indexes % block.count;
    block.begin = index * share + smaller(index, extra);
    block.end = block.begin + share + (index < extra);

    void (*kernel)(const void *, const ferry_block *) = task->command.launch.function;
    kernel(task->data, &block);
}

static void run_command(struct task *base)
{
    struct command_task *task = (struct command_task *)base;
    if (task->command.kind == COMMAND_COPY) {
        const struct copy *copy = &task->command.copy;
        ferry__move(copy->to.memory, copy->from.memory, copy->extent);
        return;
    }
    const unsigned *grid = task->command.launch.grid;
    task->blocks = smaller((size_t)grid[0] * grid[1] * grid[2],
                           smaller(BLOCKS_PER_THREAD * ferry__crew_size(), JOB_WINDOW));
    struct job job;
    ferry__job_begin(&job, run_block, task, (unsigned)task->blocks - 1);
    ferry__job_offer(&job, task->blocks);
    ferry__job_end(&job);
}

static ferry_status issue(struct context *context, struct stream *stream,
                          const struct command *command)
{
    const struct copy *copy = &command->copy;
    bool is_launch = command->kind == COMMAND_LAUNCH;
    size_t bytes = is_launch            ? command->launch.parameter_bytes
                   : copy->takes_source ? capped_volume(copy->extent)
                                        : 0;
    struct command_task *task =
        aligned_alloc(CACHE_LINE, round_up(sizeof *task + bytes, CACHE_LINE));
    if (!task)
        return FAIL_NO_MEMORY();
    task->task.run = run_command;
    task->command = *command;
    if (is_launch) {
        memcpy(task->data, command->launch.parameters, bytes);
    } else if (copy->takes_source) {
        task->command.copy.from.memory = packed_at(task->data, copy->extent);
        ferry__move(task->command.copy.from.memory, copy->from.memory, copy->extent);
    }
    ferry__cpu_stream_push(stream, &task->task);
    return FERRY_OK;
}

static ferry_status kernel_load(struct context *context, const struct kernel_source *source,
                                struct loaded_kernel *kernel)
{
    if (!source->portable)
        return FAIL(FERRY_UNSUPPORTED, "cpu:%d runs only portable kernels, not CUDA code",
                    context->ordinal);
    *kernel = (struct loaded_kernel){.function = source->portable->run_on_cpu,
                                     .name = source->portable->name,
                                     .max_block_threads = 1024,
                                     .dynamic_shared_bytes = SIZE_MAX};
    return FERRY_OK;
}

static ferry_status texture_create(struct context *context, const ferry_texture_desc *desc,
                                   size_t bytes, struct texture_storage *storage)
{
    void *texels;
    FERRY_TRY(allocate(context, bytes, &texels));
    *storage = (struct texture_storage){.sampler = (uintptr_t)texels};
    return FERRY_OK;
}

static void texture_destroy(struct context *context, struct texture_storage storage, size_t bytes)
{
    release(context, (void *)(uintptr_t)storage.sampler, bytes);
}

/* Each command uses the whole crew, so a graph is simply its commands in order. */
struct graph {
    size_t count;
    const struct command *commands[];
};

static ferry_status graph_create(struct context *context, const struct graph_node *nodes,
                                 size_t node_count, struct graph **graph)
{
    if (!(*graph = malloc(sizeof **graph + node_count * sizeof *(*graph)->commands)))
        return FAIL_NO_MEMORY();
    (*graph)->count = node_count;
    for (size_t i = 0; i < node_count; i++)
        (*graph)->commands[i] = nodes[i].command;
    return FERRY_OK;
}

static void graph_destroy(struct context *context, struct graph *graph)
{
    free(graph);
}

/* The graph reads each command afresh when it is issued. */
static ferry_status graph_update(struct context *context, struct graph *graph, size_t node,
                                 const struct command *command)
{
    return FERRY_OK;
}

static ferry_status graph_issue(struct context *context, struct stream *stream, struct graph *graph)
{
    for (size_t i = 0; i < graph->count; i++)
        FERRY_TRY(issue(context, stream, graph->commands[i]));
    return FERRY_OK;
}

/* The operations left out serve foreign streams, modules, faults and peers, which it never has. */
const struct backend ferry__cpu_backend = {
    .name = "cpu",
    .is_host = true,
    .count = count,
    .describe = describe,
    .open = open_device,
    .close = close_device,
    .check = always_ready,
    .free_bytes = free_bytes,
    .bind = always_ready,
    .unbind = unbind,
    .alloc = allocate,
    .free = release,
    .pin = pin,
    .unpin = unpin,
    .inspect = inspect,
    .stream_create = ferry__cpu_stream_create,
    .stream_destroy = ferry__cpu_stream_destroy,
    .stream_finish = ferry__cpu_stream_finish,
    .stream_after = ferry__cpu_stream_after,
    .event_create = ferry__cpu_event_create,
    .event_destroy = ferry__cpu_event_destroy,
    .event_record = ferry__cpu_event_record,
    .event_finish = ferry__cpu_event_finish,
    .event_elapsed = ferry__cpu_event_elapsed,
    .issue = issue,
    .kernel_load = kernel_load,
    .texture_create = texture_create,
    .texture_destroy = texture_destroy,
    .graph_create = graph_create,
    .graph_destroy = graph_destroy,
    .graph_update = graph_update,
    .graph_issue = graph_issue,
};
