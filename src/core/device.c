/* The life of a device: setting it up, sharing it between those who open it, and taking it down. */
#include "core/device.h"

#include "core/call.h"
#include "core/kernel.h"
#include "core/memory.h"
#include "transfer/ring.h"

#include <stdio.h>

struct object_class ferry__device_class = {"device", "opened", "closed", sizeof(struct device),
                                           ferry__object_recycle};

static struct {
    os_mutex lock; /* held while a device is set up, so that it is set up once */
    struct device *first;
} registry;

/* Threads that allocate at once would contend for a reference count, so each has its own. */
ferry_status ferry__device_pin(ferry_device handle, struct device **device_out)
{
    struct device *device;
    FERRY_TRY(ferry__object_peek(handle.id, &ferry__device_class, &device));
    device->pins[my_shard()].count++;
    ferry_status status = ferry__object_peek(handle.id, &ferry__device_class, device_out);
    if (status != FERRY_OK)
        device_unpin(device);
    return status;
}

ferry_status ferry__describe(const struct backend *backend, int ordinal, bool is_private,
                             ferry_device_info *info)
{
    FERRY_TRY(backend->describe(ordinal, info));
    info->size = sizeof *info;
    snprintf(info->name, sizeof info->name, "%s:%d%s", backend->name, ordinal,
             is_private ? "/private" : "");
    return FERRY_OK;
}

void ferry__device_reap(struct device *device, bool wait)
{
    ferry__textures_reap(device, wait);
    ferry__kernels_reap(device, wait);
}

void ferry__device_trim(struct device *device)
{
    ferry__device_reap(device, true);
    ferry__pool_trim(&device->device_pool);
    ferry__pool_trim(&device->pinned_pool);
}

/* Calls in progress on other threads hold references, and may even make further objects. */
static void release_children(struct device *device)
{
    bool any_left = true;
    for (unsigned round = 0; any_left; ferry__back_off(&round)) {
        any_left = false;
        struct object *object;
        for (uint32_t slot = 0; (object = ferry__object_next(&slot));) {
            uint64_t id = ferry__object_id(object);
            if (object->owner != device)
                continue;
            ferry__object_release_with_owner(id);
            any_left = true;
        }
    }
}

static void take_down(struct device *device)
{
    device->is_closing = true;
    for (unsigned shard = 0, round = 0; shard < SHARDS; shard++)
        while (device->pins[shard].count > 0)
            ferry__back_off(&round);
    ferry__worker_stop(device);
    release_children(device);
    ferry__device_trim(device);
    TRACE(close, device->context);
    ferry__lanes_close(&device->lanes);
    ferry__ring_trim(device->context, true);
    ON(device->context, close);
}

static ferry_status set_up(struct device *device, struct context *context)
{
    device->context = context;
    device->is_closing = false;
    device->default_queue = device->fill_kernel = 0;
    FERRY_TRY(ferry__lanes_open(&device->lanes, context));
    FERRY_TRY(
        ferry__describe(context->backend, context->ordinal, context->is_private, &device->info));
    ferry__pool_open(&device->device_pool, device, false);
    ferry__pool_open(&device->pinned_pool, device, true);

    ferry_queue queue;
    FERRY_TRY(ferry__queue_create(device, NULL, 0, "default queue", &queue));
    device->default_queue = queue.id;
    return ferry__fill_load(device);
}

static ferry_status add_device(struct context *context, struct device **result)
{
    struct device *device;
    ferry_status status = ferry__object_new(&ferry__device_class, &device);
    if (status != FERRY_OK) {
        ON(context, close);
        return status;
    }
    if ((status = set_up(device, context)) != FERRY_OK) {
        take_down(device);
        ferry__object_recycle(&device->object);
        return status;
    }

    for (struct device *other = registry.first; other; other = other->next_open) {
        if (context->backend->connect && other->context->backend == context->backend) {
            ON(context, connect, other->context);
            ON(other->context, connect, context);
        }
    }
    device->opens = 0;
    device->next_open = registry.first;
    *result = registry.first = device;
    ferry__object_publish(&device->object, NULL, device->info.name);
    return FERRY_OK;
}

ferry_status ferry__device_adopt(struct context *context, ferry_device *handle)
{
    os_lock(&registry.lock);
    struct device *device = registry.first;
    while (device && (device->context->backend != context->backend ||
                      device->context->identity != context->identity))
        device = device->next_open;

    ferry_status status = FERRY_OK;
    if (device)
        ON(context, close);
    else
        status = add_device(context, &device);
    if (status == FERRY_OK) {
        device->opens++;
        handle->id = ferry__object_id(&device->object);
    }
    os_unlock(&registry.lock);
    return status;
}

static ferry_status finish_work(struct device *device, ferry_status drained)
{
    ferry_status posted = drained == FERRY_OK ? ferry__worker_report_kept(device) : drained;
    bool finished;
    ferry_status status =
        posted == FERRY_OK
            ? ferry__lanes_finish(&device->lanes, true, &finished)
            : (QUIETLY(ferry__lanes_finish(&device->lanes, true, &finished)), posted);
    /* Now, while the lanes are still there to explain a fault. */
    return status == FERRY_OK ? status : ferry__call_failed(status);
}

/* Counts one close, and retires the handle if that was the last. */
static ferry_status count_close(ferry_device handle, struct device **last)
{
    struct device *device;
    os_lock(&registry.lock);
    ferry_status status = ferry__object_peek(handle.id, &ferry__device_class, &device);
    if (status == FERRY_OK && --device->opens == 0) {
        struct device **link = &registry.first;
        while (*link != device)
            link = &(*link)->next_open;
        *link = device->next_open;
        status = ferry__object_retire(handle.id, &ferry__device_class, last);
    }
    os_unlock(&registry.lock);
    return status;
}

ferry_status ferry__device_close(ferry_device handle)
{
    struct device *device, *last = NULL;
    FERRY_TRY(ferry__device_pin(handle, &device));
    ferry_status drained = ferry__worker_drain(device);
    if (drained == FERRY_BUSY)
        ferry__error_prefix("%s stays open, as ", device->info.name);
    ferry_status status = drained == FERRY_BUSY ? drained : finish_work(device, drained);
    device_unpin(device);
    if (drained == FERRY_BUSY)
        return status;

    FERRY_TRY(count_close(handle, &last));
    if (last) {
        if (status == FERRY_OK)
            status = ferry__queues_report_kept(last);
        take_down(last);
        ferry__object_release(&last->object);
    }
    return status;
}

ferry_status ferry__release_handle(uint64_t id, const struct object_class *class)
{
    struct object *object;
    FERRY_TRY(ferry__object_retire(id, class, &object));
    ferry__object_release(object);
    return FERRY_OK;
}

ferry_status ferry__require_device(const struct object *object, const struct device *device,
                                   const char *what)
{
    const struct device *owner = object->owner;
    if (owner == device)
        return FERRY_OK;
    const struct object_class *class = object->class;
    ferry__error_start("%s on %s cannot use %s \"%s\", which belongs to %s%s", what,
                       device->info.name, class->noun, ferry__object_label(object).text,
                       strcmp(owner->info.name, device->info.name) == 0 ? "another " : "",
                       owner->info.name);
    ferry__error_note(ferry__object_site(object), "\"%s\" was %s here, on %s",
                      ferry__object_label(object).text, class->made, owner->info.name);
    return FERRY_WRONG_DEVICE;
}
