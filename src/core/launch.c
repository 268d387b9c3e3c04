/* Checks a launch's arguments against its kernel, lays them out, and submits it. */
#include "base/numbers.h"
#include "core/call.h"
#include "core/kernel.h"
#include "core/submission.h"

static const char *use_name(ferry_use use)
{
    static const char *const names[] = {"a zeroed ferry_arg", "ferry_in",      "ferry_out",
                                        "ferry_inout",        "ferry_scratch", "ferry_value",
                                        "ferry_sampled"};
    return (size_t)use < COUNT_OF(names) ? names[use] : "an uninitialized ferry_arg";
}

/* Starts a message about one argument. */
static ferry_status refuse(ferry_status status, const struct work *work, size_t index)
{
    const char *name = work->kernel->parameters[index].name;
    ferry__error_start("%s: argument %zu", work->what, index + 1);
    if (name)
        ferry__error_append(", \"%s\",", name);
    return status;
}
#define REFUSE(status, ...) (refuse(status, work, index), ferry__error_append(__VA_ARGS__), status)

static ferry_status put(struct work *work, size_t index, const void *bytes, size_t count)
{
    const ferry_parameter *parameter = &work->kernel->parameters[index];
    if (!work->kernel->is_portable && count != FERRY_TYPE_BYTES(parameter->type))
        return REFUSE(FERRY_WRONG_TYPE, " has %zu bytes, but the kernel takes %zu", count,
                      FERRY_TYPE_BYTES(parameter->type));
    memcpy(work->parameters + parameter->offset, bytes, count);
    return FERRY_OK;
}

static ferry_status put_value(struct work *work, size_t index, const ferry_arg *arg)
{
    ferry_type type = arg->as.value.type, wanted = work->kernel->parameters[index].type;
    if (work->kernel->is_portable && !types_match(type, wanted))
        return REFUSE(FERRY_WRONG_TYPE, " is a value of type %s, but the kernel takes %s",
                      TYPE_NAME(type), TYPE_NAME(wanted));
    return put(work, index, value_bytes(arg), FERRY_TYPE_BYTES(type));
}

static ferry_status lay_out(const struct work *work, size_t index, const struct access *access,
                            const size_t extent[3], ferry_layout *layout)
{
    const ferry_parameter *parameter = &work->kernel->parameters[index];
    const struct box *shape = &access->shape;
    size_t element = FERRY_TYPE_BYTES(parameter->type),
           alignment = FERRY_TYPE_ALIGNMENT(parameter->type);
    if (!types_match(access->type, parameter->type))
        return REFUSE(FERRY_WRONG_TYPE, " is %s, which holds %s, but the kernel takes %s",
                      RANGE(access), TYPE_NAME(access->type), TYPE_NAME(parameter->type));
    if (((uintptr_t)access->memory->mapped + shape->begin) & (alignment - 1))
        return REFUSE(FERRY_WRONG_TYPE, " is %s, which is not aligned to the %zu bytes of its type",
                      RANGE(access), alignment);

    size_t width = shape->extent[0] / element;
    bool is_flat = shape->extent[1] * shape->extent[2] == 1;
    *layout = (ferry_layout){width, shape->extent[1], shape->extent[2],
                             is_flat ? width : shape->row / element,
                             is_flat ? width : shape->plane / element};
    if (!parameter->one_per_index ||
        (width == extent[0] && layout->height == extent[1] && layout->depth == extent[2]))
        return FERRY_OK;
    size_t count = width * layout->height * layout->depth;
    if (count == capped_volume(extent) && box_is_run(&access->box)) {
        *layout = (ferry_layout){extent[0], extent[1], extent[2], extent[0], extent[0] * extent[1]};
        return FERRY_OK;
    }
    refuse(FERRY_OUT_OF_RANGE, work, index);
    ferry__error_append(" needs an element for each index, but %s has %s and the launch is over %s",
                        RANGE(access), SHAPE(shape->extent, element), SHAPE(extent, 1));
    ferry__hint_at_ratio(capped_volume(extent), count, access->type);
    return FERRY_OUT_OF_RANGE;
}

static ferry_status put_memory(struct work *work, size_t index, const struct access *access,
                               const size_t extent[3])
{
    const struct memory *memory = access->memory;
    bool is_portable = work->kernel->is_portable;
    if (access->use == FERRY_USE_TEXTURE)
        return put(work, index, &memory->texture.sampler,
                   is_portable ? sizeof(ferry_sampler) : sizeof memory->texture.sampler.native);

    struct {
        char *data;
        ferry_layout layout;
    } range;
    range.data = memory->mapped + access->shape.begin;
    if (is_portable)
        FERRY_TRY(lay_out(work, index, access, extent, &range.layout));
    return put(work, index, &range, is_portable ? sizeof range : sizeof range.data);
}

static ferry_status put_arg(struct work *work, size_t index, const ferry_arg *arg,
                            const size_t extent[3])
{
    const struct kernel *kernel = work->kernel;
    /* C takes a bare number as the first field of a ferry_arg, and zeroes the rest. */
    if (arg->use != FERRY_USE_VALUE && arg->as.range.id == 0 &&
        kernel->parameters[index].use == FERRY_USE_VALUE)
        return REFUSE(FERRY_WRONG_TYPE, " is a value, and needs ferry_value() around it");
    if (kernel->is_portable && arg->use != kernel->parameters[index].use)
        return REFUSE(FERRY_WRONG_TYPE, " is passed with %s, but the kernel takes it with %s",
                      use_name(arg->use), use_name(kernel->parameters[index].use));
    if (arg->use == FERRY_USE_VALUE)
        return put_value(work, index, arg);

    struct access *access = &work->accesses[work->access_count];
    FERRY_TRY(ferry__access_for_kernel(work->what, arg, kernel->device, access));
    work->access_count++;
    ferry_status status = put_memory(work, index, access, extent);
    if (status != FERRY_OK)
        ferry__note_origin(access->memory);
    return status;
}

ferry_status ferry__prepare_launch(struct work *work, const char *what, struct device *device,
                                   ferry_kernel handle, const ferry_shape *shape,
                                   const ferry_arg *args, size_t count)
{
    FERRY_TRY(ferry__object_acquire(handle.id, &ferry__kernel_class, &work->kernel));
    struct kernel *kernel = work->kernel;
    work->what = what ? what : kernel->what;
    FERRY_TRY(ferry__require_device(&kernel->object, device, "a launch"));
    if (count != kernel->parameter_count)
        return FAIL(FERRY_WRONG_TYPE, "%s has %zu argument%s, but the kernel takes %zu", work->what,
                    count, count == 1 ? "" : "s", kernel->parameter_count);
    if (count > 0)
        REQUIRE(args);

    ferry_launch_header header = {0};
    struct launch *launch = &work->command.launch;
    FERRY_TRY(ferry__shape_launch(work->what, kernel, shape, header.extent, launch));
    work->command.kind = COMMAND_LAUNCH;
    work->is_empty = capped_volume(header.extent) == 0;
    launch->parameters = memset(work->parameters, 0, kernel->parameter_bytes);
    launch->parameter_bytes = kernel->parameter_bytes;
    if (kernel->is_portable)
        memcpy(work->parameters, &header, sizeof header);
    for (size_t i = 0; i < count; i++)
        FERRY_TRY(put_arg(work, i, &args[i], header.extent));
    return FERRY_OK;
}

void ferry__work_release(struct work *work)
{
    ferry__accesses_release(work->accesses, work->access_count);
    if (work->kernel)
        ferry__object_release(&work->kernel->object);
}

/* A portable kernel writes the stamp itself, for a fraction of what the stream's write costs. */
static ferry_status stamp(struct work *work, struct lane *lane)
{
    uint32_t number = (uint32_t)(lane->issued + 1);
    if (!ferry__lane_log(lane, work->what, true))
        return FERRY_OK;
    if (!work->kernel->is_portable)
        return ON(lane->context, stream_stamp, lane->stream, lane->mapped_stamp, number);
    memcpy(work->parameters + offsetof(ferry_launch_header, stamp), &lane->mapped_stamp,
           sizeof(void *));
    memcpy(work->parameters + offsetof(ferry_launch_header, number), &number, sizeof number);
    return FERRY_OK;
}

ferry_status ferry__work_submit(struct work *work, struct lane *lane)
{
    if (work->is_empty)
        return FERRY_OK;
    struct submission submission;
    FERRY_TRY(
        ferry__submission_begin(&submission, work->what, lane, work->accesses, work->access_count));
    ferry_status status = work->kernel ? stamp(work, lane) : FERRY_OK;
    if (status == FERRY_OK)
        status = ON(lane->context, issue, lane->stream, &work->command);
    return ferry__submission_end(&submission, status);
}

static ferry_status launch(struct queue *queue, ferry_kernel kernel, const ferry_shape *shape,
                           const ferry_arg *args, size_t count)
{
    struct work work;
    work_init(&work);
    ferry_status status =
        ferry__prepare_launch(&work, NULL, queue->device, kernel, shape, args, count);
    if (status == FERRY_OK)
        status = ferry__work_submit(&work, queue->lane);
    ferry__work_release(&work);
    return status;
}

void ferry__spoil_declared(ferry_kernel handle, const ferry_arg *args, size_t count,
                           ferry_status status)
{
    struct kernel *kernel;
    if (!args ||
        QUIETLY(ferry__object_acquire(handle.id, &ferry__kernel_class, &kernel)) != FERRY_OK)
        return;
    struct failure *failure = ferry__failure_capture(status);
    for (size_t i = 0; count == kernel->parameter_count && i < count; i++)
        if (use_fills(kernel->parameters[i].use) &&
            (args[i].use == FERRY_USE_IN || args[i].use == FERRY_USE_SCRATCH))
            ferry__spoil_args((ferry_arg[]){ferry_out(args[i].as.range)}, 1, failure);
    ferry__failure_release(failure);
    ferry__object_release(&kernel->object);
}

static ferry_status launch_on(ferry_queue handle, ferry_kernel kernel, const ferry_shape *shape,
                              const ferry_arg *args, size_t count)
{
    ferry_status status = WITH_OBJECT(queue, handle, launch(queue, kernel, shape, args, count));
    if (status != FERRY_OK)
        ferry__spoil_declared(kernel, args, count, status);
    return ferry__conclude(status, handle, args, count);
}

ferry_status ferry_launch_at(ferry_site site, ferry_queue queue, ferry_kernel kernel,
                             ferry_shape shape, const ferry_arg *args, size_t arg_count)
{
    return API_CALL(site, launch_on(queue, kernel, &shape, args, arg_count));
}
