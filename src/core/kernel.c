/* Loading and destroying kernels. */
#include "core/kernel.h"

#include "base/intern.h"
#include "core/call.h"

/* Unloading needs an idle device. On one that never is, this many make it worth the wait. */
#define MOST_AWAITING_UNLOAD 64

static void finalize(struct object *object)
{
    struct kernel *kernel = (struct kernel *)object;
    struct device *device = kernel->device;
    if (!kernel->module) {
        ferry__object_recycle(object);
        return;
    }
    os_lock(&device->lock);
    object->next = device->kernels_to_unload;
    device->kernels_to_unload = object;
    object->owner = NULL;
    os_unlock(&device->lock);
}

struct object_class ferry__kernel_class = {"kernel", "loaded", "destroyed", sizeof(struct kernel),
                                           finalize};

/* A kernel keeps no record of its launches, which would make all that use it share a lock. */
void ferry__kernels_reap(struct device *device, bool wait)
{
    os_lock(&device->lock);
    struct object *next = device->kernels_to_unload;
    device->kernels_to_unload = NULL;
    os_unlock(&device->lock);

    size_t count = 0;
    for (const struct object *object = next; object; object = object->next)
        count++;
    bool idle = true;
    if (count > 0 && QUIETLY(ferry__lanes_finish(
                         &device->lanes, wait || count > MOST_AWAITING_UNLOAD, &idle)) != FERRY_OK)
        idle = true; /* a fault or a reset has ended the work */

    for (struct object *object; (object = next);) {
        struct kernel *kernel = (struct kernel *)object;
        next = object->next;
        if (idle) {
            ON(device->context, kernel_unload, kernel->module);
            kernel->module = NULL;
        }
        finalize(object);
    }
}

static void describe_parameters(struct kernel *kernel, const ferry_portable_kernel *portable,
                                const struct loaded_kernel *loaded)
{
    kernel->is_portable = portable != NULL;
    kernel->parameter_count = portable ? portable->parameter_count : loaded->parameter_count;
    kernel->parameter_bytes = portable ? portable->parameter_bytes : 0;
    for (size_t i = 0; i < kernel->parameter_count; i++) {
        if (portable) {
            kernel->parameters[i] = portable->parameters[i];
            kernel->parameters[i].name = ferry__intern(portable->parameters[i].name);
            continue;
        }
        size_t offset = loaded->parameter_offsets[i], bytes = loaded->parameter_bytes[i];
        kernel->parameters[i] =
            (ferry_parameter){.type = FERRY_MAKE_TYPE(FERRY_STRUCT, bytes, 1), .offset = offset};
        kernel->parameter_bytes = offset + bytes;
    }
}

ferry_status ferry__kernel_create(struct device *device, const struct kernel_source *source,
                                  ferry_kernel *handle)
{
    REQUIRE(handle);
    if (!source->foreign)
        ferry__device_reap(device, false);
    struct kernel *kernel;
    struct loaded_kernel loaded;
    FERRY_TRY(ferry__object_new(&ferry__kernel_class, &kernel));
    ferry_status status = ON(device->context, kernel_load, source, &loaded);
    if (status != FERRY_OK) {
        ferry__object_recycle(&kernel->object);
        return status;
    }

    char what[256] = "launch of \"";
    *strchr(strncat(what, loaded.name, 200), 0) = '"';
    kernel->device = device;
    kernel->name = ferry__intern(loaded.name);
    kernel->what = ferry__intern(what);
    kernel->function = loaded.function;
    kernel->module = loaded.module;
    kernel->max_block_threads = loaded.max_block_threads;
    kernel->max_shared_bytes = device->info.max_shared_bytes - loaded.static_shared_bytes;
    kernel->allowed_shared_bytes = loaded.dynamic_shared_bytes;
    describe_parameters(kernel, source->portable, &loaded);
    if (kernel->parameter_bytes > FERRY_MAX_PARAMETER_BYTES) {
        status = FAIL(FERRY_UNSUPPORTED, "\"%s\" has %zu bytes of parameters, past the limit of %d",
                      kernel->name, kernel->parameter_bytes, FERRY_MAX_PARAMETER_BYTES);
        finalize(&kernel->object);
        return status;
    }
    handle->id = ferry__object_publish(&kernel->object, device, kernel->name);
    return FERRY_OK;
}

static ferry_status load_portable(struct device *device, const ferry_portable_kernel *source,
                                  ferry_kernel *kernel)
{
    REQUIRE(source);
    if (source->abi != FERRY_KERNEL_ABI || source->parameter_count > FERRY_MAX_ARGS)
        return FAIL(FERRY_UNSUPPORTED,
                    "that is no portable kernel, or it was built for another version of ferry");
    return ferry__kernel_create(device, &(struct kernel_source){source}, kernel);
}

static ferry_status load_cuda(struct device *device, const void *image, size_t image_bytes,
                              const char *name, ferry_kernel *kernel)
{
    REQUIRE(image);
    REQUIRE(name);
    return ferry__kernel_create(device, &(struct kernel_source){NULL, image, image_bytes, name},
                                kernel);
}

ferry_status ferry_kernel_load_at(ferry_site site, ferry_device handle,
                                  const ferry_portable_kernel *source, ferry_kernel *kernel)
{
    CLEAR(kernel);
    return API_CALL(site, WITH_DEVICE(handle, load_portable(device, source, kernel)));
}

ferry_status ferry_kernel_load_cuda_at(ferry_site site, ferry_device handle, const void *image,
                                       size_t image_bytes, const char *name, ferry_kernel *kernel)
{
    CLEAR(kernel);
    return API_CALL(site, WITH_DEVICE(handle, load_cuda(device, image, image_bytes, name, kernel)));
}

ferry_status ferry_kernel_destroy_at(ferry_site site, ferry_kernel kernel)
{
    return RELEASE_CALL(site, kernel, ferry__release_handle(kernel.id, &ferry__kernel_class));
}
