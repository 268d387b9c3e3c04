/* Work, allocations and frees: the order in which their rules run, and what they leave behind. */
#include "check/rules/rules.h"

/* Checks one use against the work in flight, and adds it to that work. */
static void issue_use(struct checker *checker, struct object *stream, struct access access,
                      bool in_graph)
{
    struct order *order = &checker->model.order;
    struct allocation *allocation = access.use.allocation;
    if (!allocation || allocation->freed || (in_graph && allocation->graph_owned))
        return;
    access.time = checker->time;
    check_race(checker, &access, stream);
    const struct lane *lane = order->lanes.items[access.moment.lane];
    if (lane->opaque)
        return;
    allocation_note_access(order, &access);
    if (!lane->capture)
        watch_access(checker, &access);
}

/* A graph copies from and to pageable memory when it is launched, so that has to last. */
static void add_host_block(struct model *model, struct graph *graph, struct graph_item item,
                           const struct side *side)
{
    if (!side->block.origin)
        return;
    struct allocation *block = table_get(&model->graph_blocks, side->address);
    if (!block) {
        block =
            allocation_new(MEMORY_PAGEABLE, side->address, side->block.size, side->block.origin);
        table_set(&model->graph_blocks, side->address, block);
    }
    item.use = (struct use){block, region_span(block->address, larger(block->size, 1))};
    graph_add(graph, item);
}

static void add_to_graph(struct model *model, struct graph *graph, const struct work *work)
{
    const struct event *event = work->event;
    struct graph_item item = {event->node, event->site, event->kind};
    for (size_t i = 0; i < work->use_count; i++) {
        item.use = work->uses[i];
        item.use.from_pageable = false;
        if (!item.use.allocation->freed)
            graph_add(graph, item);
    }
    add_host_block(model, graph, item, &event->from);
    add_host_block(model, graph, item, &event->to);
    if (work->signals)
        graph_add(graph, (struct graph_item){event->node, event->site, EVENT_SIGNAL});
}

/* How long a copy keeps the CPU waiting, by CUDA's "API synchronization behavior". */
enum copy_wait { WAITS_NOT, WAITS_FOR_EARLIER_WORK, WAITS_UNTIL_DONE };

static enum copy_wait copy_wait(const struct model *model, const struct event *event)
{
    if (event->kind != EVENT_COPY)
        return WAITS_NOT;
    struct allocation *to = side_allocation(model, &event->to);
    struct allocation *from = side_allocation(model, &event->from);
    bool to_device = event->to.array || may_be_on_device(to);
    bool from_device = event->from.array || may_be_on_device(from);
    if (!(event->flags & FLAG_BLOCKING)) {
        bool to_pageable = !to && !to_device && event->to.memory != MEMORY_DEVICE;
        bool both_on_host =
            is_page_locked(to) && !from_device && !(from && from->kind == MEMORY_MANAGED);
        return to_pageable || both_on_host ? WAITS_UNTIL_DONE : WAITS_NOT;
    }
    if (to_device && from_device)
        return WAITS_NOT;
    return to_device && !from ? WAITS_FOR_EARLIER_WORK : WAITS_UNTIL_DONE;
}

static void run_work(struct checker *checker, const struct work *work, bool explained)
{
    struct model *model = &checker->model;
    const struct event *event = work->event;
    bool escapes = !work->stream->as_stream.capture && check_escape(checker, work);
    struct lane *lane = stream_lane(model, work->stream);
    enum copy_wait wait = copy_wait(model, event);
    if (wait == WAITS_FOR_EARLIER_WORK)
        order_learn_lane(&model->order, lane, MAY_HAVE_ENDED);
    struct access access = {
        .moment = lane_issue(lane), .site = event->site, .stream = event->stream};
    for (size_t i = 0; i < work->use_count && !explained; i++) {
        access.use = work->uses[i];
        issue_use(checker, work->stream, access, false);
    }
    work->stream->as_stream.last_work = event->site;
    if (event->kind == EVENT_LAUNCH && !lane->capture)
        note_launch(checker, event, work, access.moment, explained);
    /* Not HAS_ENDED: the call has yet to be made, and may be the one that reveals a fault. Work
     * that escapes a capture has its own finding, and needs none for racing with the graph. */
    if (wait == WAITS_UNTIL_DONE || work->signals || escapes)
        stream_signal(model, work->stream, false);
}

bool on_work(struct checker *checker, const struct event *event)
{
    struct model *model = &checker->model;
    struct work work; /* too large to clear for every launch */
    work_describe(model, &work, event);
    bool is_launch = event->kind == EVENT_LAUNCH;
    bool explained =
        check_work_lifetimes(checker, &work) ||
        (is_launch ? check_launch_contexts(checker, &work) : check_copy(checker, event, false));
    if (!explained && is_launch)
        check_launch_units(checker, &work);
    else if (!explained)
        check_transfer_units(checker, &work);

    struct graph *graph = work.stream ? NULL : graph_for_node(model, event);
    if (work.stream && work.stream->as_stream.capture)
        graph = &work.stream->as_stream.capture->graph;
    if (graph)
        add_to_graph(model, graph, &work);
    if (work.stream)
        run_work(checker, &work, explained);
    return explained;
}

static void play_events(struct checker *checker, const struct graph *graph, struct object *stream,
                        enum event_kind kind)
{
    struct model *model = &checker->model;
    for (EACH(item, graph->items)) {
        if (item->kind != kind)
            continue;
        struct object *object = object_find(model, OBJECT_EVENT, item->event, 0);
        if (kind == EVENT_WAIT)
            stream_wait(model, stream, object, item->site);
        else if (kind == EVENT_SIGNAL)
            stream_signal(model, stream, true);
        else if (object)
            stream_record(model, stream, object, item->site);
    }
}

bool on_graph_launch(struct checker *checker, const struct event *event)
{
    struct model *model = &checker->model;
    if (check_handle(checker, event, OBJECT_GRAPH, event->handle))
        return true;
    struct object *object = object_find(model, OBJECT_GRAPH, event->handle, 0);
    struct object *stream = stream_find(model, event, event->stream);
    const struct graph *graph = object ? &object->as_graph : &(struct graph){0};
    bool explained = check_graph_addresses(checker, event, graph);

    /* The whole graph is one piece of work, after all its waits and before all its records. */
    play_events(checker, graph, stream, EVENT_WAIT);
    struct lane *lane = stream_lane(model, stream);
    struct access access = {
        .moment = lane_issue(lane), .site = event->site, .stream = event->stream};
    for (EACH(item, graph->items)) {
        access.use = item->use;
        issue_use(checker, stream, access, true);
    }
    if (!lane->capture)
        note_launch(checker, event, NULL, access.moment, explained);
    play_events(checker, graph, stream, EVENT_RECORD);
    play_events(checker, graph, stream, EVENT_SIGNAL);
    return explained;
}

bool on_allocate(struct checker *checker, const struct event *event)
{
    struct model *model = &checker->model;
    struct allocation *allocation = memory_add(&model->memory, event);
    if (!allocation || event->memory != MEMORY_POOL) {
        checker->slow_call = checker->time;
        return false;
    }
    struct object *stream = event->node ? NULL : stream_find(model, event, event->stream);
    allocation->graph_owned = !stream || stream->as_stream.capture;
    if (stream) {
        struct use use = {allocation, region_span(allocation->address, allocation->size),
                          MODE_ALLOCATE};
        struct moment moment = lane_issue(stream_lane(model, stream));
        issue_use(checker, stream, (struct access){use, moment, event->site, event->stream}, false);
    }
    return false;
}

static void free_allocation(struct checker *checker, const struct event *event,
                            struct allocation *allocation)
{
    struct model *model = &checker->model;
    struct object *stream = event->stream ? stream_find(model, event, event->stream) : NULL;
    struct lane *lane = stream ? stream_lane(model, stream) : NULL;
    if (lane || allocation->kind == MEMORY_POOL || allocation->kind == MEMORY_MAPPING)
        check_free_race(checker, event, allocation, lane);
    else /* the other frees wait for the device */
        order_learn_context(&model->order, 0, MAY_HAVE_ENDED);
    if (allocation->graph_owned || (lane && lane->capture))
        return;
    memory_mark_freed(&model->memory, allocation, event->site);
    /* Memory that is unregistered goes on as ordinary memory. */
    if (allocation->kind == MEMORY_REGISTERED)
        memory_forget(&model->memory, allocation);
}

bool on_free(struct checker *checker, const struct event *event)
{
    if (check_double_free(checker, event))
        return true;
    uint64_t at = event->address, end = capped_sum(at, larger(event->size, 1));
    struct memory *memory = &checker->model.memory;
    for (struct allocation *allocation; (allocation = memory_next(memory, &at, end));)
        if (!allocation->freed && allocation->address >= event->address &&
            frees_kind(event->memory, allocation->kind))
            free_allocation(checker, event, allocation);
    return false;
}
