/* Graphs that are built or changed node by node, and the launch of any graph. */
#include "check/capture/capture.h"

/* No node has this handle, so changing it makes the model forget what it cannot tell apart. */
#define SOME_NODE ((CUgraphNode)(uintptr_t)1)

static struct event added(CUgraph graph, const CUgraphNode *node)
{
    return (struct event){EVENT_FORGET_NODE, .graph = ID(graph), .node = ID(*node)};
}

/* `graph` is an executable, or NULL for the graph that holds the node. */
static struct event changed(CUgraphExec graph, CUgraphNode node)
{
    return (struct event){EVENT_FORGET_NODE, FLAG_UPDATE, .graph = ID(graph), .node = ID(node)};
}

static struct event as(struct event node, enum event_kind kind, const void *handle)
{
    node.kind = kind;
    node.handle = ID(handle);
    return node;
}

/* Each version of a kernel node's and of a fill node's parameters has the same members. */
#define KERNEL_NODE(node, kernel)                                                                  \
    kernel_node(                                                                                   \
        call, node,                                                                                \
        LAUNCH_OF((kernel)->func ? (void *)(kernel)->func : (void *)(kernel)->kern, kernel),       \
        (kernel)->kernelParams, (kernel)->extra)
#define FILL_NODE(node, fill)                                                                      \
    fill_node(call, node, (struct side){(fill)->dst, (fill)->pitch, .memory = MEMORY_DEVICE},      \
              (fill)->width *(fill)->elementSize, (fill)->height)

static void kernel_node(const struct call *call, struct event node, struct event launch,
                        void **parameters, void **extra)
{
    launch.flags = node.flags;
    launch.graph = node.graph;
    launch.node = node.node;
    emit_launch(call, &launch, parameters, extra);
}

static void fill_node(const struct call *call, struct event node, struct side to, uint64_t width,
                      uint64_t height)
{
    node.to = to;
    node.width = width;
    node.height = height;
    node.depth = 1;
    emit_transfer(call, as(node, EVENT_FILL, NULL));
}

static void copy_node(const struct call *call, struct event node, const CUDA_MEMCPY3D *copy)
{
    emit_copy_3d(call, as(node, EVENT_COPY, NULL), copy);
}

static void child_node(const struct call *call, struct event node, CUgraph child)
{
    if (node.flags & FLAG_UPDATE)
        emit(call, changed((CUgraphExec)(uintptr_t)node.graph, SOME_NODE));
    node.source = ID(child);
    emit(call, as(node, EVENT_COPY_GRAPH, NULL));
}

static void allocation_node(const struct call *call, struct event node, CUdeviceptr address,
                            size_t size)
{
    node.memory = MEMORY_POOL;
    node.address = address;
    node.size = size;
    emit(call, as(node, EVENT_ALLOCATE, NULL));
}

/* Host functions, semaphores and memory operations order work in ways that are not followed. */
static void opaque_node(const struct call *call, struct event node)
{
    emit(call, as(node, EVENT_SIGNAL, NULL));
    node.flags = 0;
    emit(call, as(node, EVENT_WAIT, NULL));
}

static void any_node(const struct call *call, struct event node, const CUgraphNodeParams *p)
{
    switch (p->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        KERNEL_NODE(node, &p->kernel);
        break;
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        copy_node(call, node, &p->memcpy.copyParams);
        break;
    case CU_GRAPH_NODE_TYPE_MEMSET:
        FILL_NODE(node, &p->memset);
        break;
    case CU_GRAPH_NODE_TYPE_GRAPH:
        child_node(call, node, p->graph.graph);
        break;
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
        allocation_node(call, node, p->alloc.dptr, p->alloc.bytesize);
        break;
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
        emit(call, as(node, EVENT_RECORD, p->eventRecord.event));
        break;
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
        emit(call, as(node, EVENT_WAIT, p->eventWait.event));
        break;
    case CU_GRAPH_NODE_TYPE_EMPTY:
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
    case CU_GRAPH_NODE_TYPE_CONDITIONAL:
        break;
    default:
        opaque_node(call, node);
    }
}

static void copied(const struct call *call, const void *to, CUgraph from, uint64_t flags)
{
    emit(call, (struct event){EVENT_COPY_GRAPH, flags, .graph = ID(to), .source = ID(from)});
}

static void launching(const struct call *call, CUgraphExec graph, CUstream stream)
{
    emit(call,
         (struct event){EVENT_LAUNCH_GRAPH, .handle = ID(graph), .stream = stream_id(call, stream),
                        .serial = progress_number_launch(call)});
}

#define ADDED added(p->hGraph, p->phGraphNode)
#define CHANGED changed(NULL, p->hNode)
#define CHANGED_IN_EXECUTABLE changed(p->hGraphExec, p->hNode)

/* clang-format off */
#define CALLS(ON) \
    ON(AFTER, cuGraphCreate, emit_handle(call, EVENT_CREATE, OBJECT_GRAPH, ID(*p->phGraph))) \
    ON(AFTER, cuGraphClone, copied(call, *p->phGraphClone, p->originalGraph, 0)) \
    ON(AFTER, cuGraphInstantiate_v2, copied(call, *p->phGraphExec, p->hGraph, FLAG_EXECUTABLE)) \
    ON(AFTER, cuGraphInstantiateWithFlags, copied(call, *p->phGraphExec, p->hGraph, FLAG_EXECUTABLE)) \
    ON(AFTER, cuGraphInstantiateWithParams, copied(call, *p->phGraphExec, p->hGraph, FLAG_EXECUTABLE)) \
    ON(AFTER, cuGraphExecUpdate, copied(call, p->hGraphExec, p->hGraph, FLAG_EXECUTABLE | FLAG_UPDATE)) \
    ON(AFTER, cuGraphExecUpdate_v2, copied(call, p->hGraphExec, p->hGraph, FLAG_EXECUTABLE | FLAG_UPDATE)) \
    ON(BEFORE, cuGraphDestroy, emit_handle(call, EVENT_DESTROY, OBJECT_GRAPH, ID(p->hGraph))) \
    ON(BEFORE, cuGraphExecDestroy, emit_handle(call, EVENT_DESTROY, OBJECT_GRAPH, ID(p->hGraphExec))) \
    ON(BEFORE, cuGraphLaunch, launching(call, p->hGraph, p->hStream)) \
    ON(AFTER, cuGraphLaunch, progress_mark(call, p->hStream)) \
    ON(AFTER, cuGraphAddNode, any_node(call, ADDED, p->nodeParams)) \
    ON(AFTER, cuGraphAddNode_v2, any_node(call, ADDED, p->nodeParams)) \
    ON(AFTER, cuGraphNodeSetParams, any_node(call, CHANGED, p->nodeParams)) \
    ON(AFTER, cuGraphExecNodeSetParams, any_node(call, CHANGED_IN_EXECUTABLE, p->nodeParams)) \
    ON(AFTER, cuGraphAddKernelNode_v2, KERNEL_NODE(ADDED, p->nodeParams)) \
    ON(AFTER, cuGraphKernelNodeSetParams_v2, KERNEL_NODE(CHANGED, p->nodeParams)) \
    ON(AFTER, cuGraphExecKernelNodeSetParams_v2, KERNEL_NODE(CHANGED_IN_EXECUTABLE, p->nodeParams)) \
    ON(AFTER, cuGraphKernelNodeSetParams, emit(call, CHANGED)) \
    ON(AFTER, cuGraphExecKernelNodeSetParams, emit(call, CHANGED_IN_EXECUTABLE)) \
    ON(AFTER, cuGraphAddMemcpyNode, copy_node(call, ADDED, p->copyParams)) \
    ON(AFTER, cuGraphMemcpyNodeSetParams, copy_node(call, CHANGED, p->nodeParams)) \
    ON(AFTER, cuGraphExecMemcpyNodeSetParams, copy_node(call, CHANGED_IN_EXECUTABLE, p->copyParams)) \
    ON(AFTER, cuGraphAddMemsetNode, FILL_NODE(ADDED, p->memsetParams)) \
    ON(AFTER, cuGraphMemsetNodeSetParams, FILL_NODE(CHANGED, p->nodeParams)) \
    ON(AFTER, cuGraphExecMemsetNodeSetParams, FILL_NODE(CHANGED_IN_EXECUTABLE, p->memsetParams)) \
    ON(AFTER, cuGraphAddChildGraphNode, child_node(call, ADDED, p->childGraph)) \
    ON(AFTER, cuGraphExecChildGraphNodeSetParams, child_node(call, CHANGED_IN_EXECUTABLE, p->childGraph)) \
    ON(AFTER, cuGraphAddMemAllocNode, allocation_node(call, ADDED, p->nodeParams->dptr, p->nodeParams->bytesize)) \
    ON(AFTER, cuGraphAddEventRecordNode, emit(call, as(ADDED, EVENT_RECORD, p->event))) \
    ON(AFTER, cuGraphEventRecordNodeSetEvent, emit(call, as(CHANGED, EVENT_RECORD, p->event))) \
    ON(AFTER, cuGraphExecEventRecordNodeSetEvent, emit(call, as(CHANGED_IN_EXECUTABLE, EVENT_RECORD, p->event))) \
    ON(AFTER, cuGraphAddEventWaitNode, emit(call, as(ADDED, EVENT_WAIT, p->event))) \
    ON(AFTER, cuGraphEventWaitNodeSetEvent, emit(call, as(CHANGED, EVENT_WAIT, p->event))) \
    ON(AFTER, cuGraphExecEventWaitNodeSetEvent, emit(call, as(CHANGED_IN_EXECUTABLE, EVENT_WAIT, p->event))) \
    ON(AFTER, cuGraphAddHostNode, emit(call, as(ADDED, EVENT_SIGNAL, NULL))) \
    ON(AFTER, cuGraphAddBatchMemOpNode, opaque_node(call, ADDED)) \
    ON(AFTER, cuGraphAddExternalSemaphoresSignalNode, opaque_node(call, ADDED)) \
    ON(AFTER, cuGraphAddExternalSemaphoresWaitNode, opaque_node(call, ADDED)) \
    ON(AFTER, cuGraphNodeSetEnabled, emit(call, CHANGED_IN_EXECUTABLE)) \
    ON(AFTER, cuGraphDestroyNode, emit(call, CHANGED))
/* clang-format on */

DECODERS(graph_decoders, CALLS);
