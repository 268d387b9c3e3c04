/* Graphs. A launch runs the nodes one by one, in an order as far from that in which they were added
 * as their edges allow, so that a missing edge gives a wrong result. */
#include "driver.h"

struct node {
    struct object object;
    const struct graph *graph;
    size_t index;
    struct work *work;
    size_t dependency_count;
    size_t dependencies[];
};

struct graph {
    struct object object;
    struct node **nodes;
    size_t count;
};

struct exec {
    struct object object;
    const void *graph; /* its handle */
    struct point last_launch;
    size_t count;
    size_t *order;
    struct work *work[]; /* by the index of the node */
};

static void dispose_node(struct object *object)
{
    free(((struct node *)object)->work);
    free(object);
}

static void dispose_graph(struct object *object)
{
    struct graph *graph = (struct graph *)object;
    for (size_t i = 0; i < graph->count; i++)
        destroy_object(&graph->nodes[i]->object);
    free(graph->nodes);
    free(graph);
}

struct graph *new_graph(void)
{
    struct graph *graph = zeroed(sizeof *graph);
    add_object(&graph->object, GRAPH, NULL, dispose_graph);
    return graph;
}

static CUgraphNode add_node(struct graph *graph, struct work *work, const CUgraphNode *after,
                            size_t count)
{
    struct node *node = zeroed(sizeof *node + count * sizeof *node->dependencies);
    *node = (struct node){{0}, graph, graph->count, work, count};
    for (size_t i = 0; i < count; i++)
        node->dependencies[i] = ((struct node *)object_of(after[i], NODE))->index;
    graph->nodes = reallocarray(graph->nodes, graph->count + 1, sizeof *graph->nodes);
    graph->nodes[graph->count++] = node;
    add_object(&node->object, NODE, NULL, dispose_node);
    node->object.made_by = NULL;
    return node->object.handle;
}

void append_to_graph(struct graph *graph, struct work *work)
{
    CUgraphNode last = graph->count ? graph->nodes[graph->count - 1]->object.handle : NULL;
    add_node(graph, work, &last, last ? 1 : 0);
}

static CUresult check_edges(const struct graph *graph, const CUgraphNode *after, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        REQUIRE(((struct node *)object_of(after[i], NODE))->graph == graph);
        for (size_t earlier = 0; earlier < i; earlier++)
            REQUIRE(after[earlier] != after[i]);
    }
    return CUDA_SUCCESS;
}

CUresult cuGraphCreate(CUgraph *handle, unsigned flags)
{
    ENTER(0);
    REQUIRE(flags == 0);
    *handle = new_graph()->object.handle;
    return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph handle)
{
    ENTER(RELEASES);
    destroy_object(object_of(handle, GRAPH));
    return released();
}

CUresult cuGraphAddKernelNode(CUgraphNode *node, CUgraph handle, const CUgraphNode *after,
                              size_t count, const CUDA_KERNEL_NODE_PARAMS *launch)
{
    ENTER(IN_CONTEXT);
    struct graph *graph = object_of(handle, GRAPH);
    struct work *work;
    TRY(check_edges(graph, after, count));
    TRY(make_launch(launch, &work));
    *node = add_node(graph, work, after, count);
    return CUDA_SUCCESS;
}

CUresult cuGraphAddMemcpyNode(CUgraphNode *node, CUgraph handle, const CUgraphNode *after,
                              size_t count, const CUDA_MEMCPY3D *copy, CUcontext context)
{
    ENTER(SEES_FAULT);
    struct graph *graph = object_of(handle, GRAPH);
    struct work *work;
    TRY(check_context((struct context *)context));
    TRY(check_edges(graph, after, count));
    TRY(make_graph_copy(copy, (struct context *)context, &work));
    *node = add_node(graph, work, after, count);
    return CUDA_SUCCESS;
}

CUresult cuGraphAddMemsetNode(CUgraphNode *node, CUgraph handle, const CUgraphNode *after,
                              size_t count, const CUDA_MEMSET_NODE_PARAMS *fill, CUcontext context)
{
    ENTER(SEES_FAULT);
    struct graph *graph = object_of(handle, GRAPH);
    struct work *work;
    TRY(check_context((struct context *)context));
    TRY(check_edges(graph, after, count));
    REQUIRE(fill->width > 0 && fill->height > 0);
    TRY(make_fill(fill, (struct context *)context, &work));
    *node = add_node(graph, work, after, count);
    return CUDA_SUCCESS;
}

static void dispose_exec(struct object *object)
{
    struct exec *exec = (struct exec *)object;
    for (size_t i = 0; i < exec->count; i++)
        free(exec->work[i]);
    drop_point(&exec->last_launch);
    free(exec->order);
    free(exec);
}

static void schedule(struct exec *exec, const struct node *node)
{
    if (exec->work[node->index])
        return;
    for (size_t i = node->dependency_count; i-- > 0;)
        schedule(exec, node->graph->nodes[node->dependencies[i]]);
    exec->work[node->index] = copy_work(node->work);
    exec->order[exec->count++] = node->index;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *handle, CUgraph graph_handle,
                                     unsigned long long flags)
{
    ENTER(IN_CONTEXT | UNSAFE);
    REQUIRE(flags == 0);
    const struct graph *graph = object_of(graph_handle, GRAPH);
    struct exec *exec = zeroed(sizeof *exec + graph->count * sizeof *exec->work);
    exec->graph = graph_handle;
    exec->order = zeroed((graph->count + 1) * sizeof *exec->order);
    for (size_t i = graph->count; i-- > 0;)
        schedule(exec, graph->nodes[i]);
    *handle = add_object(&exec->object, EXEC, current_context(), dispose_exec);
    return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec handle)
{
    ENTER(RELEASES);
    destroy_object(object_of(handle, EXEC));
    return released();
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec handle, CUgraphNode node_handle,
                                        const CUDA_KERNEL_NODE_PARAMS *launch)
{
    ENTER(IN_CONTEXT);
    struct exec *exec = object_of(handle, EXEC);
    const struct node *node = object_of(node_handle, NODE);
    REQUIRE(node->graph->object.handle == exec->graph && node->index < exec->count);
    REQUIRE(is_launch(node->work));
    struct work *work;
    TRY(make_launch(launch, &work));
    free(exec->work[node->index]);
    exec->work[node->index] = work;
    return CUDA_SUCCESS;
}

CUresult cuGraphExecMemsetNodeSetParams(CUgraphExec handle, CUgraphNode node_handle,
                                        const CUDA_MEMSET_NODE_PARAMS *fill, CUcontext context)
{
    ENTER(IN_CONTEXT);
    struct exec *exec = object_of(handle, EXEC);
    const struct node *node = object_of(node_handle, NODE);
    TRY(check_context((struct context *)context));
    REQUIRE(node->graph->object.handle == exec->graph && node->index < exec->count);
    REQUIRE(can_become_fill(node->work, fill));
    struct work *work;
    TRY(make_fill(fill, (struct context *)context, &work));
    free(exec->work[node->index]);
    exec->work[node->index] = work;
    return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec handle, CUstream stream_handle)
{
    ENTER(IN_CONTEXT);
    struct exec *exec = object_of(handle, EXEC);
    struct stream *stream;
    TRY(find_stream(stream_handle, &stream));
    TRY(check_owner_is_current(&exec->object));
    TRY(check_owner_is_current(&stream->object));
    TRY(forbid_capture(stream, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED));
    queue_wait(stream, exec->last_launch);
    for (size_t i = 0; i < exec->count; i++)
        TRY(submit(stream, copy_work(exec->work[exec->order[i]])));
    move_to_end(&exec->last_launch, stream);
    return CUDA_SUCCESS;
}
