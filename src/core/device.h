/* Open devices and their queues. */
#ifndef FERRY_CORE_DEVICE_H
#define FERRY_CORE_DEVICE_H

#include "core/lane.h"
#include "core/pool.h"
#include "core/worker.h"

#include <ferry/ferry.h>

/* What was made on a device holds no reference to it. Instead, closing waits until each such object
 * is finalized, and until each call that has pinned the device has returned. */
struct device {
    struct object object;
    struct context *context;
    ferry_device_info info;
    unsigned opens; /* these two: under the registry's lock */
    struct device *next_open;
    atomic_bool is_closing;
    _Atomic uint64_t default_queue, fill_kernel; /* handles that the user did not make */

    struct {
        alignas(CACHE_LINE) atomic_uint count;
    } pins[SHARDS];
    struct lane_set lanes;
    struct worker worker;
    struct pool device_pool, pinned_pool;

    os_mutex lock;        /* guards these lists */
    struct memory *wraps; /* the program's memory, to find overlaps */
    struct object *textures_to_free, *kernels_to_unload;
};

extern struct object_class ferry__device_class;

ferry_status ferry__device_pin(ferry_device handle, struct device **device);

static inline void device_unpin(struct device *device)
{
    device->pins[my_shard()].count--;
}

/* Evaluates a status with the variable `device` pinned. */
#define WITH_DEVICE(handle, expression)                                                            \
    __extension__({                                                                                \
        struct device *device;                                                                     \
        ferry_status with_ = ferry__device_pin(handle, &device);                                   \
        if (with_ == FERRY_OK) {                                                                   \
            with_ = (expression);                                                                  \
            device_unpin(device);                                                                  \
        }                                                                                          \
        with_;                                                                                     \
    })

/* The same with a reference to an object, which `expression` knows by the name of its type. */
#define WITH_OBJECT(type, handle, expression)                                                      \
    __extension__({                                                                                \
        struct type *type;                                                                         \
        ferry_status with_##type =                                                                 \
            ferry__object_acquire((handle).id, &ferry__##type##_class, &type);                     \
        if (with_##type == FERRY_OK) {                                                             \
            with_##type = (expression);                                                            \
            ferry__object_release(&type->object);                                                  \
        }                                                                                          \
        with_##type;                                                                               \
    })

/* Gives the handle of the device that `context` opens. The context is the device's from now on. */
ferry_status ferry__device_adopt(struct context *context, ferry_device *handle);
ferry_status ferry__device_close(ferry_device handle);
ferry_status ferry__describe(const struct backend *backend, int ordinal, bool is_private,
                             ferry_device_info *info);

/* Frees the textures and kernels that were destroyed and whose work has finished; with
 * `wait`, all. */
void ferry__device_reap(struct device *device, bool wait);
/* Gives back all memory that is only cached. */
void ferry__device_trim(struct device *device);
/* Follows a failure to find `bytes` with notes on who holds the memory. */
void ferry__note_holders(struct device *device, bool pinned);

/* Makes a handle stale and drops its reference. */
ferry_status ferry__release_handle(uint64_t id, const struct object_class *class);

/* Fails, naming both devices, unless `object` was made on `device`. */
ferry_status ferry__require_device(const struct object *object, const struct device *device,
                                   const char *what);

struct queue {
    struct object object;
    struct device *device;
    struct lane *lane;
    struct failure *_Atomic kept; /* for the next wait; changes under the lane's lock */
};

extern struct object_class ferry__queue_class;

ferry_status ferry__queue_create(struct device *device, struct stream *foreign, uint64_t identity,
                                 const char *label, ferry_queue *handle);
/* Keeps a failure for the queue's next wait, unless it has one. */
void ferry__queue_keep(ferry_queue handle, struct failure *failure);
/* Gives a failure that one of the device's queues still keeps, if there is any. */
ferry_status ferry__queues_report_kept(const struct device *device);
ferry_status ferry__event_mark(ferry_event event, struct mark *mark);

#endif
