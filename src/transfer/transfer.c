/* Chooses the route of a transfer: the driver's own copy, or a stage. */
#include "transfer/transfer.h"

#include "base/numbers.h"
#include "transfer/staging.h"

/* Up to here, asking whether the stream is idle would be a noticeable part of a transfer. */
#define SMALL_BYTES MIB

void ferry__copy_simplify(struct copy *copy)
{
    struct strided *to = &copy->to.memory, *from = &copy->from.memory;
    if (copy->to.kind != PLACE_ARRAY && copy->from.kind != PLACE_ARRAY) {
        ferry__strided_simplify(to, from, copy->extent);
        return;
    }
    /* An array keeps its shape, and the driver wants sound strides even for one row or plane. */
    struct strided *linear = copy->to.kind == PLACE_ARRAY ? from : to;
    if (copy->extent[1] == 1)
        linear->row_bytes = copy->extent[2] > 1 ? linear->plane_bytes : (ptrdiff_t)copy->extent[0];
    if (copy->extent[2] == 1)
        linear->plane_bytes = linear->row_bytes * (ptrdiff_t)copy->extent[1];
}

static ferry_status directly(struct context *context, struct stream *stream,
                             const struct copy *copy, bool wait)
{
    FERRY_TRY(ON(context, issue, stream, &(struct command){COMMAND_COPY, .copy = *copy}));
    return wait ? ON(context, stream_finish, stream, true, &(bool){0}) : FERRY_OK;
}

/* Behind a slow kernel, a transfer would sit on its stage. Only so many may; the rest wait for
 * their stream with empty hands. A small one does not spend a call on asking which it is. */
static ferry_status borrow_stage(struct context *context, struct stream *stream, size_t bytes,
                                 struct stage **stage)
{
    bool idle = false;
    if (bytes > SMALL_BYTES)
        FERRY_TRY(ON(context, stream_finish, stream, false, &idle));
    if (!idle) {
        FERRY_TRY(ferry__ring_borrow(context, STAGE_LINGERING, bytes, stage));
        if (*stage)
            return FERRY_OK;
        FERRY_TRY(ON(context, stream_finish, stream, true, &idle));
    }
    return ferry__ring_borrow(context, STAGE_WAIT, bytes, stage);
}

ferry_status ferry__classify_host(struct context *context, const struct copy *copy,
                                  enum host_memory *host)
{
    struct strided memory = copy->from.kind == PLACE_HOST ? copy->from.memory : copy->to.memory;
    const size_t *extent = copy->extent;
    char *last = strided_at(memory, extent[0] - 1, extent[1] - 1, extent[2] - 1);
    struct pointer_info info;
    FERRY_TRY(context->backend->inspect(memory.data, &info));
    if (info.kind == POINTER_DEVICE)
        return FAIL(FERRY_INVALID_ARGUMENT,
                    "%p is given as host memory, but is device memory of cuda:%d",
                    (void *)memory.data, info.ordinal);
    *host = info.kind == POINTER_PAGEABLE ? HOST_PAGEABLE
            : info.kind == POINTER_PINNED && (size_t)(last - info.begin) < info.bytes ? HOST_PINNED
                                                                                      : HOST_OTHER;
    return FERRY_OK;
}

ferry_status ferry__transfer(struct context *context, struct stream *stream, struct copy copy,
                             enum host_memory host)
{
    size_t bytes = capped_volume(copy.extent);
    if (bytes == 0)
        return FERRY_OK;
    ferry__copy_simplify(&copy);
    struct strided memory = copy.from.kind == PLACE_HOST ? copy.from.memory : copy.to.memory;
    if (host == HOST_PINNED && is_pitched(memory, copy.extent))
        return directly(context, stream, &copy, true);

    /* With pageable memory, the driver's 1D calls return only once they are done with it. Its
     * downloads are never used: they go one at a time, in no fair order, and while one waits for
     * its stream it holds up other threads' calls. */
    if (host == HOST_PAGEABLE && copy.to.kind == PLACE_DEVICE && bytes == copy.extent[0] &&
        bytes <= INLINE_BYTES) {
        prefetch_for_reading(memory.data, bytes);
        return directly(context, stream, &copy, false);
    }

    struct stage *stage;
    FERRY_TRY(borrow_stage(context, stream, bytes, &stage));
    return ferry__through_stage(context, stream, &copy, stage);
}
