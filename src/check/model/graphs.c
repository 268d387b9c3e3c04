/* Graphs, captured or built node by node, as lists of what their nodes use. */
#include "check/model/model.h"

/* What others wait for stays, since to lose it would make races out of nothing. */
static bool is_unnamed(const struct graph_item *item)
{
    return !item->node && item->site && item->kind != EVENT_RECORD && item->kind != EVENT_SIGNAL;
}

void graph_add(struct graph *graph, struct graph_item item)
{
    allocation_retain(item.use.allocation);
    LIST_ADD(graph->items, item);
    graph->unnamed += is_unnamed(&item);
    if (item.node && !table_get(&graph->nodes, item.node))
        table_set(&graph->nodes, item.node, (void *)graph->items.count);
}

void graph_clear(struct graph *graph)
{
    for (EACH(item, graph->items))
        allocation_release(item->use.allocation);
    LIST_FREE(graph->items);
    table_free(&graph->nodes, NULL);
    graph->unnamed = graph->blanks = 0;
}

static struct graph *graph_named(struct model *model, uint64_t handle, struct site *site)
{
    struct object *object = object_find(model, OBJECT_GRAPH, handle, 0);
    if (!object || object->destroyed)
        object = object_create(
            model, &(struct event){.object = OBJECT_GRAPH, .handle = handle, .site = site});
    return &object->as_graph;
}

/* Leaves the blanks out. */
static void append(struct graph *to, const struct graph *from, bool keep_nodes)
{
    for (size_t i = 0, count = from->items.count; i < count; i++) {
        struct graph_item item = from->items.items[i];
        if (!keep_nodes)
            item.node = 0;
        if (item.site)
            graph_add(to, item);
    }
}

static void blank(struct graph *graph, struct graph_item *item)
{
    graph->unnamed -= is_unnamed(item);
    graph->blanks++;
    allocation_release(item->use.allocation);
    *item = (struct graph_item){.kind = EVENT_FORGET_NODE};
}

/* The handles of captured nodes are unknown, so any of them may be a node that is not listed. */
static void remove_node(struct graph *graph, uint64_t node)
{
    size_t first = (size_t)table_set(&graph->nodes, node, NULL);
    for (size_t i = first - 1; i < graph->items.count && graph->items.items[i].node == node; i++)
        blank(graph, &graph->items.items[i]);
    for (size_t i = 0; !first && graph->unnamed > 0; i++)
        if (is_unnamed(&graph->items.items[i]))
            blank(graph, &graph->items.items[i]);
    if (graph->blanks > graph->items.count / 2) {
        struct graph packed = {.executable = graph->executable};
        append(&packed, graph, true);
        graph_clear(graph);
        *graph = packed;
    }
}

/* Finds the graph of a node that is changed without its graph being named. */
static struct graph *owner_of(struct model *model, uint64_t node)
{
    size_t cursor = 0;
    const struct table *graphs = &model->objects[OBJECT_GRAPH];
    for (struct object *graph; (graph = table_next(graphs, &cursor));)
        if (!graph->as_graph.executable && table_get(&graph->as_graph.nodes, node))
            return &graph->as_graph;
    cursor = 0;
    for (struct object *graph; (graph = table_next(graphs, &cursor));)
        if (!graph->as_graph.executable)
            remove_node(&graph->as_graph, node);
    for (EACH(capture, model->captures))
        remove_node(&(*capture)->graph, node);
    return NULL;
}

struct graph *graph_for_node(struct model *model, const struct event *event)
{
    struct graph *graph =
        event->graph ? graph_named(model, event->graph, event->site) : owner_of(model, event->node);
    if (!graph)
        return NULL;
    /* A destroyed node's handle may come back, and a node's items must stay in one run. */
    bool is_reused = table_get(&graph->nodes, event->node) &&
                     graph->items.items[graph->items.count - 1].node != event->node;
    if (event->flags & FLAG_UPDATE || is_reused)
        remove_node(graph, event->node);
    /* Even a node that uses nothing is listed, so that it is known when it changes. */
    graph_add(graph, (struct graph_item){event->node, event->site, EVENT_FORGET_NODE});
    return graph;
}

void graph_copy(struct model *model, const struct event *event)
{
    struct graph *to =
        event->node ? graph_for_node(model, event) : graph_named(model, event->graph, event->site);
    struct object *source = object_find(model, OBJECT_GRAPH, event->source, 0);
    if (!to || (source && to == &source->as_graph))
        return;
    if (!event->node) {
        graph_clear(to);
        to->executable = event->flags & FLAG_EXECUTABLE;
    }
    /* Only a new executable goes on answering to the handles of the source's nodes. A child's
     * nodes can be changed one by one, so they count as unknown too. */
    bool same_nodes = to->executable && !event->node && !(event->flags & FLAG_UPDATE);
    if (source)
        append(to, &source->as_graph, same_nodes);
}

static void enter(struct model *model, struct capture *capture, struct object *stream)
{
    stream->as_stream.capture = capture;
    stream->as_stream.captured = lane_open(&model->order, 0, capture->id);
    stream->as_stream.last_work = NULL;
    LIST_ADD(capture->streams, stream);
}

void capture_begin(struct model *model, struct object *stream, const struct event *event)
{
    if (stream->as_stream.capture)
        capture_end(model, stream->as_stream.capture, 0);
    struct capture *capture = zeroed(sizeof *capture);
    capture->id = ++model->captures_begun;
    capture->thread = event->thread;
    capture->began = event->site;
    LIST_ADD(model->captures, capture);
    enter(model, capture, stream);
}

void capture_join(struct model *model, uint64_t capture_id, struct object *stream)
{
    for (EACH(capture, model->captures))
        if ((*capture)->id == capture_id)
            enter(model, *capture, stream);
}

void capture_end(struct model *model, struct capture *capture, uint64_t handle)
{
    for (EACH(stream, capture->streams)) {
        lane_close((*stream)->as_stream.captured);
        (*stream)->as_stream.captured = NULL;
        (*stream)->as_stream.capture = NULL;
    }
    for (size_t i = 0; i < model->captures.count; i++)
        if (model->captures.items[i] == capture)
            LIST_REMOVE(model->captures, i);
    if (handle)
        append(graph_named(model, handle, capture->began), &capture->graph, true);
    graph_clear(&capture->graph);
    LIST_FREE(capture->streams);
    LIST_FREE(capture->strays);
    free(capture);
}
