/* The life of handles: contexts, streams, events, modules, kernels, arrays, textures, graphs. */
#include "check/model/model.h"

static uint64_t key_of(enum object_kind kind, uint64_t handle, uint64_t context)
{
    bool per_context = kind == OBJECT_TEXTURE || kind == OBJECT_SURFACE ||
                       (kind == OBJECT_STREAM && handle == STREAM_LEGACY);
    return per_context ? hash_step(hash_step(0, context), handle) : handle;
}

struct object *object_find(const struct model *model, enum object_kind kind, uint64_t handle,
                           uint64_t context)
{
    return table_get(&model->objects[kind], key_of(kind, handle, context));
}

static void object_free(void *value)
{
    struct object *object = value;
    switch (object->kind) {
    case OBJECT_CONTEXT:
        LIST_FREE(object->as_context.blocking_streams);
        LIST_FREE(object->as_context.retired.ticks);
        break;
    case OBJECT_STREAM:
        LIST_FREE(object->as_stream.wait.lost_clock.ticks);
        break;
    case OBJECT_EVENT:
        LIST_FREE(object->as_event.clock.ticks);
        LIST_FREE(object->as_event.lost_clock.ticks);
        break;
    case OBJECT_KERNEL:
        LIST_FREE(object->as_kernel.signature.parameters);
        break;
    case OBJECT_GRAPH:
        graph_clear(&object->as_graph);
        break;
    default:
        allocation_release(object->storage);
    }
    free(object);
}

static void object_remove(struct model *model, enum object_kind kind, uint64_t key)
{
    struct object *object = table_get(&model->objects[kind], key);
    if (!object)
        return;
    if (kind == OBJECT_STREAM)
        stream_retire(model, object);
    table_set(&model->objects[kind], key, NULL);
    object_free(object);
}

static struct allocation *sampled_storage(struct model *model, const struct event *event)
{
    struct object *array = object_find(model, OBJECT_ARRAY, event->source, 0);
    if (array)
        return array->destroyed ? NULL : array->storage;
    return memory_find_live(&model->memory, event->address);
}

static void describe(struct model *model, struct object *object, const struct event *event)
{
    struct object *context = object_find(model, OBJECT_CONTEXT, event->context, 0);
    switch (object->kind) {
    case OBJECT_CONTEXT:
        object->as_context.device = event->device;
        model->contexts_overlap |= (event->flags & FLAG_SHARED) != 0;
        break;
    case OBJECT_STREAM:
        object->as_stream.blocking = event->flags & FLAG_BLOCKING;
        if (context && object->as_stream.blocking)
            LIST_ADD(context->as_context.blocking_streams, object);
        break;
    case OBJECT_EVENT:
        object->as_event.shared = event->flags & FLAG_SHARED;
        break;
    case OBJECT_KERNEL:
        signature_parse(&object->as_kernel.signature, event->name ? event->name : "kernel");
        object->as_kernel.module = event->source;
        break;
    case OBJECT_ARRAY:
        object->texel = event->size;
        object->height = larger(event->height, 1);
        object->depth = larger(event->depth, 1);
        if (event->width == 0)
            break;
        object->storage = allocation_new(
            MEMORY_ARRAY, 0,
            capped_product(event->width, capped_product(object->height, object->depth)),
            event->site);
        object->storage->pitch = object->storage->width = event->width;
        break;
    case OBJECT_TEXTURE:
    case OBJECT_SURFACE:
        object->storage = allocation_retain(sampled_storage(model, event));
        break;
    default:
        break;
    }
}

struct object *object_create(struct model *model, const struct event *event)
{
    struct object *object = zeroed(sizeof *object);
    object->kind = event->object;
    object->key = key_of(event->object, event->handle, event->context);
    object->handle = event->handle;
    object->context = event->context;
    object->created = event->site;
    object_remove(model, object->kind, object->key);
    table_set(&model->objects[object->kind], object->key, object);
    describe(model, object, event);
    return object;
}

static bool dies_with(const struct object *object, const struct object *owner)
{
    if (object->destroyed || object->kind == OBJECT_CONTEXT || object->kind == OBJECT_GRAPH)
        return false;
    if (owner->kind == OBJECT_CONTEXT)
        return object->context == owner->handle;
    return object->kind == OBJECT_KERNEL && object->as_kernel.module == owner->handle;
}

static void mark_destroyed(struct model *model, struct object *object, struct site *site)
{
    object->destroyed = site;
    if (object->kind == OBJECT_STREAM)
        stream_retire(model, object);
    else if (object->kind == OBJECT_GRAPH)
        graph_clear(&object->as_graph);
    else if (object->kind == OBJECT_ARRAY && object->storage)
        object->storage->freed = site;
}

/* Destroyed handles are remembered for a while, to explain their use. */
static void bury(struct model *model, struct grave grave)
{
    struct grave *slot = &model->graves[model->next_grave++ % DESTROYED_REMEMBERED];
    struct object *oldest = table_get(&model->objects[slot->kind], slot->key);
    if (oldest && oldest->destroyed && (slot->kind != grave.kind || slot->key != grave.key))
        object_remove(model, slot->kind, slot->key);
    *slot = grave;
}

static void free_memory_of(struct model *model, const struct object *owner, struct site *site)
{
    uint64_t at = 0;
    for (struct allocation *allocation;
         (allocation = memory_next(&model->memory, &at, UINT64_MAX));) {
        uint64_t held_by = owner->kind == OBJECT_CONTEXT ? allocation->context : allocation->module;
        if (allocation->freed || held_by != owner->handle || allocation->kind == MEMORY_MAPPING)
            continue;
        if (allocation->kind == MEMORY_DEVICE || allocation->kind == MEMORY_PINNED ||
            allocation->kind == MEMORY_MANAGED)
            memory_mark_freed(&model->memory, allocation, site);
        else
            memory_forget(&model->memory, allocation);
    }
}

void object_destroy(struct model *model, struct object *object, struct site *site)
{
    LIST(struct grave) dead = {0};
    mark_destroyed(model, object, site);
    LIST_ADD(dead, (struct grave){object->kind, object->key});
    if (object->kind == OBJECT_CONTEXT || object->kind == OBJECT_MODULE) {
        free_memory_of(model, object, site);
        for (enum object_kind kind = 0; kind < OBJECT_KINDS; kind++) {
            size_t cursor = 0;
            for (struct object *part; (part = table_next(&model->objects[kind], &cursor));) {
                if (!dies_with(part, object))
                    continue;
                mark_destroyed(model, part, site);
                LIST_ADD(dead, (struct grave){kind, part->key});
            }
        }
    }
    if (object->kind == OBJECT_CONTEXT)
        order_learn_context(&model->order, object->handle, HAS_ENDED);
    for (EACH(grave, dead))
        bury(model, *grave);
    LIST_FREE(dead);
}

void object_forget(struct model *model, struct object *object)
{
    object_remove(model, object->kind, object->key);
}

const char *object_noun(enum object_kind kind)
{
    static const char *const nouns[OBJECT_KINDS] = {
        "a handle",   "a context", "a stream",  "an event",  "a module",
        "a function", "an array",  "a texture", "a surface", "a graph",
    };
    return nouns[kind];
}

static void release_block(void *block)
{
    allocation_release(block);
}

void model_free(struct model *model)
{
    while (model->captures.count > 0)
        capture_end(model, model->captures.items[0], 0);
    LIST_FREE(model->captures);
    for (enum object_kind kind = 0; kind < OBJECT_KINDS; kind++)
        table_free(&model->objects[kind], object_free);
    table_free(&model->graph_blocks, release_block);
    memory_free(&model->memory);
    order_free(&model->order);
}
