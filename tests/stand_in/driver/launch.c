/* Checks a launch, copies its parameters, and runs it. */
#include "driver.h"

#include <limits.h>

struct launch {
    struct work work;
    CUfunction handle;
    const struct function *function; /* once queued */
    bool faults;
    unsigned grid[3], block[3];
    alignas(16) char parameters[];
};

static bool is_set_to_fault(const struct function *function)
{
    const char *name = function->portable ? function->portable->name : function->name;
    return strcmp(name, settings.fault) == 0;
}

static void bind_launch(struct work *work, const struct context *context)
{
    struct launch *launch = (struct launch *)work;
    struct function *function = object_of(launch->handle, FUNCTION);
    use_object(work, &function->object);
    launch->function = function;
    launch->faults = is_set_to_fault(function);
    if (function->portable)
        launch->faults |= !bind_portable(work, context, function->portable, launch->parameters);
}

static CUresult run_launch(struct work *work)
{
    const struct launch *launch = (struct launch *)work;
    const ferry_portable_kernel *portable = launch->function->portable;
    if (portable)
        stamp_portable(launch->parameters);
    if (launch->faults)
        return CUDA_ERROR_ILLEGAL_ADDRESS;
    if (portable)
        run_portable(portable, launch->parameters,
                     (size_t)launch->grid[0] * launch->grid[1] * launch->grid[2]);
    else
        launch->function->twin->run(launch->parameters, launch->grid, launch->block);
    return CUDA_SUCCESS;
}

bool is_launch(const struct work *work)
{
    return work->run == run_launch;
}

static CUresult check_shape(const CUDA_KERNEL_NODE_PARAMS *shape, const struct function *function)
{
    size_t threads = (size_t)shape->blockDimX * shape->blockDimY * shape->blockDimZ;
    REQUIRE(threads > 0 && threads <= MAX_BLOCK_THREADS && shape->blockDimZ <= 64);
    REQUIRE(shape->gridDimX > 0 && shape->gridDimY > 0 && shape->gridDimZ > 0);
    REQUIRE(shape->gridDimX <= INT_MAX && shape->gridDimY <= 65535 && shape->gridDimZ <= 65535);
    REQUIRE(shape->sharedMemBytes <= (unsigned)function->max_shared_bytes);
    return CUDA_SUCCESS;
}

static CUresult find_packed_parameters(void **extra, size_t wanted_bytes, const void **packed)
{
    const size_t *bytes = NULL;
    for (; extra && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
        REQUIRE(extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER ||
                extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE);
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            *packed = extra[1];
        else
            bytes = extra[1];
    }
    REQUIRE(wanted_bytes == 0 || (*packed && bytes));
    if (bytes && *bytes != wanted_bytes)
        return REFUSE(CUDA_ERROR_INVALID_VALUE, "the kernel takes %zu bytes of parameters, not %zu",
                      wanted_bytes, *bytes);
    return CUDA_SUCCESS;
}

CUresult make_launch(const CUDA_KERNEL_NODE_PARAMS *shape, struct work **work)
{
    const struct function *function = object_of(shape->func, FUNCTION);
    size_t count = parameter_count(function), bytes = parameter_offset(function, count);
    const void *packed = NULL;
    TRY(check_owner_is_current(&function->object));
    TRY(check_shape(shape, function));
    REQUIRE(!shape->kernelParams || !shape->extra);
    if (!shape->kernelParams)
        TRY(find_packed_parameters(shape->extra, bytes, &packed));

    struct launch *launch = new_work(sizeof *launch + bytes);
    *launch = (struct launch){{launch->work.bytes, bind_launch, run_launch},
                              shape->func,
                              .grid = {shape->gridDimX, shape->gridDimY, shape->gridDimZ},
                              .block = {shape->blockDimX, shape->blockDimY, shape->blockDimZ}};
    if (packed)
        memcpy(launch->parameters, packed, bytes);
    for (size_t i = 0; shape->kernelParams && i < count; i++)
        memcpy(launch->parameters + parameter_offset(function, i), shape->kernelParams[i],
               parameter_bytes(function, i));
    *work = &launch->work;
    return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream handle, void **parameters, void **extra)
{
    ENTER(IN_CONTEXT);
    CUDA_KERNEL_NODE_PARAMS shape = {function, grid_x,  grid_y,       grid_z,     block_x,
                                     block_y,  block_z, shared_bytes, parameters, extra};
    struct stream *stream;
    struct work *work;
    TRY(find_stream(handle, &stream));
    TRY(check_owner_is_current(&stream->object));
    TRY(make_launch(&shape, &work));
    return submit(stream, work);
}
