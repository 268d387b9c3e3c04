/* What a copy or a fill does to memory, which is certain. Launches are in launch.c. */
#include "check/model/model.h"

struct allocation *side_allocation(const struct model *model, const struct side *side)
{
    if (!side->array)
        return memory_find(&model->memory, side->address);
    struct object *array = object_find(model, OBJECT_ARRAY, side->array, 0);
    return array ? array->storage : NULL;
}

struct region side_region(const struct model *model, const struct event *event,
                          const struct side *side)
{
    uint64_t begin = side->address, pitch = side->pitch, rows = side->rows;
    struct object *array = side->array ? object_find(model, OBJECT_ARRAY, side->array, 0) : NULL;
    if (array && array->storage) {
        pitch = array->storage->pitch;
        rows = array->height;
        begin = capped_sum(
            capped_product(capped_sum(capped_product(side->z, rows), side->y), pitch), side->x);
    }
    return region_box(begin, larger(event->width, 1), larger(event->height, 1),
                      larger(event->depth, 1), pitch, rows);
}

static void add_side(struct model *model, struct work *work, const struct side *side,
                     struct use use)
{
    use.allocation = side_allocation(model, side);
    use.region = side_region(model, work->event, side);
    if (!use.allocation)
        return;
    use.allocation->has_data |= use.mode == MODE_WRITE && work->event->kind == EVENT_COPY;
    work->uses[work->use_count++] = use;
}

static void describe_copy(struct model *model, struct work *work)
{
    const struct event *event = work->event;
    bool is_copy = event->kind == EVENT_COPY;
    struct allocation *to = side_allocation(model, &event->to);
    if (is_copy)
        add_side(model, work, &event->from,
                 (struct use){.mode = MODE_READ, .download = !to || is_page_locked(to)});
    if (to && event->argument_count > 0) {
        to->shallow_copy = event->site;
        to->shallow_target = event->arguments[0].block.origin;
    }
    bool from_pageable = is_copy && work->use_count == 0 && event->flags & FLAG_BLOCKING;
    add_side(model, work, &event->to,
             (struct use){.mode = MODE_WRITE, .from_pageable = from_pageable});
}

void work_describe(struct model *model, struct work *work, const struct event *event)
{
    work->event = event;
    work->stream = event->node ? NULL : stream_find(model, event, event->stream);
    work->kernel = NULL;
    work->operand_count = work->use_count = 0;
    work->size = (struct launch_size){0};
    work->signals = false;
    if (event->kind == EVENT_LAUNCH)
        launch_describe(model, work);
    else
        describe_copy(model, work);
}
