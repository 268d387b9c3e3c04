/* Launches, copies and fills, issued one by one or as a graph. */
#include "backend/cuda/driver.h"

#include <limits.h>
#include <stdlib.h>

static CUmemorytype memory_type(const struct place *place)
{
    return place->kind == PLACE_HOST     ? CU_MEMORYTYPE_HOST
           : place->kind == PLACE_DEVICE ? CU_MEMORYTYPE_DEVICE
                                         : CU_MEMORYTYPE_ARRAY;
}

/* A single row needs no pitch, and a long one would be past the driver's limit on it. */
static size_t pitch_of(const struct place *place, const struct copy *copy)
{
    bool is_long_row = copy->extent[0] > INT_MAX && copy->extent[1] * copy->extent[2] == 1;
    return is_long_row ? 0 : (size_t)place->memory.row_bytes;
}

static size_t rows_per_plane(const struct place *place)
{
    return place->kind == PLACE_ARRAY ? 0 : place->memory.plane_bytes / place->memory.row_bytes;
}

/* CUDA_MEMCPY3D and its peer form have these fields in common, but no common type. */
#define SIDE(side, place, copy)                                                                    \
    .side##MemoryType = memory_type(place), .side##Host = (place)->memory.data,                    \
    .side##Device = (CUdeviceptr)(place)->memory.data, .side##Array = (place)->array,              \
    .side##XInBytes = (place)->origin[0], .side##Y = (place)->origin[1],                           \
    .side##Z = (place)->origin[2], .side##Pitch = pitch_of(place, copy),                           \
    .side##Height = rows_per_plane(place)
#define COPY_FIELDS(copy)                                                                          \
    SIDE(dst, &(copy)->to, copy), SIDE(src, &(copy)->from, copy),                                  \
        .WidthInBytes = (copy)->extent[0], .Height = (copy)->extent[1], .Depth = (copy)->extent[2]

static CUcontext context_of(const struct place *place, struct context *copier)
{
    return as_cuda(place->context && place->kind != PLACE_HOST ? place->context : copier)->native;
}

static ferry_status copy_row(struct context *context, CUstream stream, const struct copy *copy,
                             char *to, const char *from)
{
    size_t bytes = copy->extent[0];
    CUcontext to_context = context_of(&copy->to, context);
    CUcontext from_context = context_of(&copy->from, context);
    if (copy->from.kind == PLACE_HOST)
        return DRIVER(cuMemcpyHtoDAsync, (CUdeviceptr)to, from, bytes, stream);
    if (copy->to.kind == PLACE_HOST)
        return DRIVER(cuMemcpyDtoHAsync, to, (CUdeviceptr)from, bytes, stream);
    if (to_context == from_context)
        return DRIVER(cuMemcpyDtoDAsync, (CUdeviceptr)to, (CUdeviceptr)from, bytes, stream);
    return DRIVER(cuMemcpyPeerAsync, (CUdeviceptr)to, to_context, (CUdeviceptr)from, from_context,
                  bytes, stream);
}

/* The driver takes no pitch past 2 GiB. With one, there can be only a few rows. */
static bool goes_by_rows(const struct copy *copy)
{
    return copy->to.kind != PLACE_ARRAY && copy->from.kind != PLACE_ARRAY &&
           (copy->extent[1] * copy->extent[2] == 1 || copy->to.memory.row_bytes > INT_MAX ||
            copy->from.memory.row_bytes > INT_MAX);
}

static ferry_status issue_copy(struct context *context, CUstream stream, const struct copy *copy)
{
    if (goes_by_rows(copy)) {
        for (size_t z = 0; z < copy->extent[2]; z++)
            for (size_t y = 0; y < copy->extent[1]; y++)
                FERRY_TRY(copy_row(context, stream, copy, strided_at(copy->to.memory, 0, y, z),
                                   strided_at(copy->from.memory, 0, y, z)));
        return FERRY_OK;
    }

    CUcontext to = context_of(&copy->to, context), from = context_of(&copy->from, context);
    if (to == from)
        return DRIVER(cuMemcpy3DAsync, &(CUDA_MEMCPY3D){COPY_FIELDS(copy)}, stream);
    CUDA_MEMCPY3D_PEER peer = {COPY_FIELDS(copy), .dstContext = to, .srcContext = from};
    return DRIVER(cuMemcpy3DPeerAsync, &peer, stream);
}

/* The parameters go as one block, already laid out. */
#define PARAMETER_BLOCK(launch)                                                                    \
    ((launch)->parameter_bytes == 0                                                                \
         ? NULL                                                                                    \
         : (void *[]){CU_LAUNCH_PARAM_BUFFER_POINTER, (launch)->parameters,                        \
                      CU_LAUNCH_PARAM_BUFFER_SIZE, (void *)&(launch)->parameter_bytes,             \
                      CU_LAUNCH_PARAM_END})
#define SHAPE(launch)                                                                              \
    (launch)->grid[0], (launch)->grid[1], (launch)->grid[2], (launch)->block[0],                   \
        (launch)->block[1], (launch)->block[2], (unsigned)(launch)->shared_bytes
#define KERNEL_NODE(launch)                                                                        \
    (&(CUDA_KERNEL_NODE_PARAMS){(launch)->function, SHAPE(launch), NULL, PARAMETER_BLOCK(launch)})
#define FILL_NODE(fill)                                                                            \
    (&(CUDA_MEMSET_NODE_PARAMS){(CUdeviceptr)(fill)->data, (fill)->row_bytes, (fill)->word,        \
                                (unsigned)(fill)->word_bytes,                                      \
                                (fill)->width_bytes / (fill)->word_bytes, (fill)->height})

static ferry_status issue_fill(CUstream stream, const struct word_fill *fill)
{
    CUdeviceptr to = (CUdeviceptr)fill->data;
    size_t count = fill->width_bytes / fill->word_bytes;
#define SET(bits)                                                                                  \
    (fill->height == 1                                                                             \
         ? DRIVER(cuMemsetD##bits##Async, to, (uint##bits##_t)fill->word, count, stream)           \
         : DRIVER(cuMemsetD2D##bits##Async, to, fill->row_bytes, (uint##bits##_t)fill->word,       \
                  count, fill->height, stream))
    return fill->word_bytes == 1 ? SET(8) : fill->word_bytes == 2 ? SET(16) : SET(32);
}

ferry_status ferry__cuda_issue(struct context *context, struct stream *stream,
                               const struct command *command)
{
    const struct launch *launch = &command->launch;
    if (command->kind == COMMAND_COPY)
        return WITHIN(context, issue_copy(context, (CUstream)stream, &command->copy));
    if (command->kind == COMMAND_FILL)
        return QUEUE_WITHIN(context, issue_fill((CUstream)stream, &command->fill));
    return QUEUE_WITHIN(context, DRIVER(cuLaunchKernel, launch->function, SHAPE(launch),
                                        (CUstream)stream, NULL, PARAMETER_BLOCK(launch)));
}

struct graph {
    CUgraph native; /* updates name its nodes, so it stays */
    CUgraphExec executable;
    CUgraphNode nodes[]; /* then as many again, for listing one node's dependencies */
};

static ferry_status add_copy(struct context *context, CUgraph graph, const struct copy *copy,
                             const CUgraphNode *after, size_t after_count, CUgraphNode *last)
{
    struct copy part = *copy;
    if (goes_by_rows(copy))
        part.extent[1] = part.extent[2] = 1;
    CUgraphNode previous;
    for (size_t z = 0; z < copy->extent[2]; z += part.extent[2]) {
        for (size_t y = 0; y < copy->extent[1]; y += part.extent[1]) {
            if (goes_by_rows(copy)) {
                part.to.memory = packed_at(strided_at(copy->to.memory, 0, y, z), part.extent);
                part.from.memory = packed_at(strided_at(copy->from.memory, 0, y, z), part.extent);
            }
            FERRY_TRY(DRIVER(cuGraphAddMemcpyNode, last, graph, after, after_count,
                             &(CUDA_MEMCPY3D){COPY_FIELDS(&part)}, as_cuda(context)->native));
            previous = *last;
            after = &previous;
            after_count = 1;
        }
    }
    return FERRY_OK;
}

static ferry_status build(struct context *context, const struct graph_node *nodes, size_t count,
                          struct graph *graph)
{
    CUgraphNode *after = graph->nodes + count;
    FERRY_TRY(DRIVER(cuGraphCreate, &graph->native, 0));
    for (size_t i = 0; i < count; i++) {
        const struct command *command = nodes[i].command;
        for (size_t edge = 0; edge < nodes[i].after_count; edge++)
            after[edge] = graph->nodes[nodes[i].after[edge]];
        if (command->kind == COMMAND_LAUNCH)
            FERRY_TRY(DRIVER(cuGraphAddKernelNode, &graph->nodes[i], graph->native, after,
                             nodes[i].after_count, KERNEL_NODE(&command->launch)));
        else if (command->kind == COMMAND_FILL)
            FERRY_TRY(DRIVER(cuGraphAddMemsetNode, &graph->nodes[i], graph->native, after,
                             nodes[i].after_count, FILL_NODE(&command->fill),
                             as_cuda(context)->native));
        else
            FERRY_TRY(add_copy(context, graph->native, &command->copy, after, nodes[i].after_count,
                               &graph->nodes[i]));
    }
    return DRIVER(cuGraphInstantiateWithFlags, &graph->executable, graph->native, 0);
}

ferry_status ferry__cuda_graph_create(struct context *context, const struct graph_node *nodes,
                                      size_t count, struct graph **graph_out)
{
    struct graph *graph = calloc(1, sizeof *graph + 2 * count * sizeof *graph->nodes);
    if (!graph)
        return FAIL_NO_MEMORY();
    ferry_status status = WITHIN(context, build(context, nodes, count, graph));
    if (status == FERRY_OK)
        *graph_out = graph;
    else
        ferry__cuda_graph_destroy(context, graph);
    return status;
}

/* The driver keeps an executable graph until its launches have finished. */
void ferry__cuda_graph_destroy(struct context *context, struct graph *graph)
{
    if (graph->executable)
        CLEAN_UP(context, cuGraphExecDestroy, graph->executable);
    if (graph->native)
        CLEAN_UP(context, cuGraphDestroy, graph->native);
    free(graph);
}

ferry_status ferry__cuda_graph_update(struct context *context, struct graph *graph, size_t node,
                                      const struct command *command)
{
    if (command->kind == COMMAND_FILL)
        return WITHIN(context,
                      DRIVER(cuGraphExecMemsetNodeSetParams, graph->executable, graph->nodes[node],
                             FILL_NODE(&command->fill), as_cuda(context)->native));
    return WITHIN(context, DRIVER(cuGraphExecKernelNodeSetParams, graph->executable,
                                  graph->nodes[node], KERNEL_NODE(&command->launch)));
}

ferry_status ferry__cuda_graph_issue(struct context *context, struct stream *stream,
                                     struct graph *graph)
{
    return WITHIN(context, DRIVER(cuGraphLaunch, graph->executable, (CUstream)stream));
}
