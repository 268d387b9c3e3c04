/* A fill is a launch of the library's own kernel, unless the device has a cheaper way. */
#include "base/numbers.h"
#include "core/call.h"
#include "core/fill_pattern.h"
#include "core/kernel.h"
#include "core/submission.h"

FERRY_DECLARE_KERNEL(ferry__fill);

/* At open, because loading a kernel may stall the device and a fill must not. */
ferry_status ferry__fill_load(struct device *device)
{
    ferry_kernel kernel;
    FERRY_TRY(ferry__kernel_create(device, &(struct kernel_source){&ferry__fill_kernel}, &kernel));
    device->fill_kernel = kernel.id;
    return FERRY_OK;
}

static ferry_status find_pattern(const unsigned char *bytes, size_t count,
                                 struct fill_pattern *pattern)
{
    for (size_t period = 1; period <= FILL_MAX_PERIOD; period++) {
        if (count % period == 0 && memcmp(bytes, bytes + period, count - period) == 0) {
            *pattern = (struct fill_pattern){(uint32_t)period};
            memcpy(pattern->bytes, bytes, period);
            return FERRY_OK;
        }
    }
    return FAIL(FERRY_UNSUPPORTED,
                "fill has a value of %zu bytes that is no repeat of at most %d; upload it instead",
                count, FILL_MAX_PERIOD);
}

static ferry_status check_value(const struct access *target, const ferry_arg *value)
{
    if (target->memory->source == FROM_TEXTURE)
        return FAIL(FERRY_UNSUPPORTED,
                    "fill cannot write texture \"%s\"; copy a filled buffer to it",
                    LABEL(target->memory));
    if (value->use != FERRY_USE_VALUE)
        return FAIL(FERRY_WRONG_TYPE, "fill of %s needs a ferry_value", RANGE(target));
    if (types_match(value->as.value.type, target->type))
        return FERRY_OK;
    ferry__error_start("fill of %s, which holds %s, has a value of type %s", RANGE(target),
                       TYPE_NAME(target->type), TYPE_NAME(value->as.value.type));
    ferry__note_origin(target->memory);
    return FERRY_WRONG_TYPE;
}

/* On success the target holds a reference. */
static ferry_status check(const ferry_arg args[2], struct access *target,
                          struct fill_pattern *pattern)
{
    if (args[0].use != FERRY_USE_OUT)
        return FAIL(FERRY_WRONG_TYPE, "a fill's range is passed with ferry_out");
    FERRY_TRY(ferry__access_resolve("fill", &args[0].as.range, FERRY_USE_OUT, target));
    ferry_status status = check_value(target, &args[1]);
    if (status == FERRY_OK)
        status = find_pattern(value_bytes(&args[1]), FERRY_TYPE_BYTES(target->type), pattern);
    if (status != FERRY_OK)
        ferry__accesses_release(target, 1);
    return status;
}

static ferry_status prepare_kernel(struct work *work, struct device *device, ferry_range range,
                                   const struct access *target, const struct fill_pattern *pattern)
{
    const size_t *extent = target->shape.extent;
    size_t words_per_row = extent[0] == 0 ? 0 : divide_up(extent[0] + FILL_WORD - 1, FILL_WORD);
    ferry_shape shape = ferry_over(words_per_row * extent[1] * extent[2]);
    return ferry__prepare_launch(work, "fill", device, (ferry_kernel){device->fill_kernel}, &shape,
                                 FERRY_ARGS_(ferry_out(ferry_as(unsigned char, range)),
                                             ferry_value(*pattern), ferry_value(words_per_row)));
}

static bool is_word_fill(const struct device *device, const struct access *target,
                         const struct fill_pattern *pattern, struct word_fill *words)
{
    const struct memory *memory = target->memory;
    const struct box *box = &target->box;
    if (!device->context->backend->has_fills || memory->device != device ||
        memory->kind != FERRY_DEVICE_MEMORY || sizeof words->word % pattern->period != 0)
        return false;

    /* A whole element where that is a word, so that a batch's node fits the next value too. */
    size_t element = FERRY_TYPE_BYTES(target->type);
    size_t word_bytes = sizeof words->word % element == 0 ? element : pattern->period;
    *words = (struct word_fill){memory->address + target->shape.begin, box->row, box->extent[0],
                                box->extent[1], word_bytes};
    for (size_t at = 0; at < word_bytes; at += pattern->period)
        memcpy((char *)&words->word + at, pattern->bytes, pattern->period);
    return box->extent[0] > 0 && box->extent[2] == 1 &&
           (box_is_run(box) || box->row <= INT32_MAX) &&
           ((uintptr_t)words->data | box->row) % word_bytes == 0;
}

ferry_status ferry__prepare_fill(struct work *work, struct device *device, const ferry_arg args[2])
{
    struct access target;
    struct fill_pattern pattern;
    FERRY_TRY(check(args, &target, &pattern));
    if (is_word_fill(device, &target, &pattern, &work->command.fill)) {
        work->what = "fill";
        work->command.kind = COMMAND_FILL;
        work->accesses[work->access_count++] = target;
        return FERRY_OK;
    }
    ferry_status status = prepare_kernel(work, device, args[0].as.range, &target, &pattern);
    ferry__accesses_release(&target, 1);
    return status;
}

static ferry_status fill(struct queue *queue, const ferry_arg args[2])
{
    struct work work;
    work_init(&work);
    ferry_status status = ferry__prepare_fill(&work, queue->device, args);
    if (status == FERRY_OK)
        status = ferry__work_submit(&work, queue->lane);
    ferry__work_release(&work);
    return status;
}

ferry_status ferry_fill_at(ferry_site site, ferry_queue handle, ferry_range range, ferry_arg value)
{
    ferry_arg args[] = {ferry_out(range), value};
    return API_CALL(
        site, ferry__conclude(WITH_OBJECT(queue, handle, fill(queue, args)), handle, args, 1));
}
