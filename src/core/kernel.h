/* Loaded kernels, and work that is checked and ready to issue. */
#ifndef FERRY_CORE_KERNEL_H
#define FERRY_CORE_KERNEL_H

#include "core/access.h"

struct kernel {
    struct object object;
    struct device *device;
    const char *name, *what; /* both interned; the second reads: launch of "name" */
    bool is_portable;
    void *function, *module;
    unsigned max_block_threads;
    size_t max_shared_bytes;
    _Atomic size_t allowed_shared_bytes; /* dynamic, without a further opt-in */
    size_t parameter_bytes, parameter_count;
    /* Of a kernel that is not portable, only the offsets and the types' sizes are known. */
    ferry_parameter parameters[FERRY_MAX_ARGS];
};

extern struct object_class ferry__kernel_class;

ferry_status ferry__kernel_create(struct device *device, const struct kernel_source *source,
                                  ferry_kernel *handle);
void ferry__kernels_reap(struct device *device, bool wait);
ferry_status ferry__fill_load(struct device *device);

/* Checks a shape and completes it. The launch gets all but its parameters. */
ferry_status ferry__shape_launch(const char *what, struct kernel *kernel, const ferry_shape *shape,
                                 size_t extent[3], struct launch *launch);

/* Holds references to its kernel and its memory. Large, so start it with work_init. */
struct work {
    const char *what;
    struct kernel *kernel;
    struct command command;
    bool is_empty; /* there is nothing to issue */
    size_t access_count;
    struct access accesses[FERRY_MAX_ARGS];
    alignas(16) char parameters[FERRY_MAX_PARAMETER_BYTES];
};

static inline void work_init(struct work *work)
{
    work->kernel = NULL;
    work->is_empty = false;
    work->access_count = 0;
}

/* After a failure too, the work must be released. */
ferry_status ferry__prepare_launch(struct work *work, const char *what, struct device *device,
                                   ferry_kernel kernel_handle, const ferry_shape *shape,
                                   const ferry_arg *args, size_t count);
ferry_status ferry__prepare_fill(struct work *work, struct device *device, const ferry_arg args[2]);
ferry_status ferry__prepare_copy(struct work *work, const char *what, const ferry_arg args[2]);
void ferry__work_release(struct work *work);

ferry_status ferry__work_submit(struct work *work, struct lane *lane);

/* Spoils what a portable kernel would have written, whatever its arguments claimed. */
void ferry__spoil_declared(ferry_kernel kernel_handle, const ferry_arg *args, size_t count,
                           ferry_status status);

static inline const void *value_bytes(const ferry_arg *arg)
{
    return arg->as.value.elsewhere ? arg->as.value.elsewhere : arg->as.value.bytes;
}

#endif
