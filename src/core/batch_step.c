/* One step of a batch: its own copy of the arguments, and what checking them yields. */
#include "base/intern.h"
#include "core/batch.h"

#include <stdlib.h>
#include <string.h>

static void release_arg(ferry_arg *arg)
{
    if (arg->use == FERRY_USE_VALUE)
        free((void *)arg->as.value.elsewhere);
}

ferry_status ferry__step_set_arg(struct step *step, size_t index, ferry_arg arg)
{
    if (arg.use == FERRY_USE_VALUE && arg.as.value.elsewhere) {
        size_t bytes = FERRY_TYPE_BYTES(arg.as.value.type);
        void *copy = malloc(bytes);
        if (!copy)
            return FAIL_NO_MEMORY();
        arg.as.value.elsewhere = memcpy(copy, arg.as.value.elsewhere, bytes);
    }
    release_arg(&step->args[index]);
    step->args[index] = arg;
    step->is_checked = false;
    return FERRY_OK;
}

void ferry__step_free(struct step *step)
{
    for (size_t i = 0; i < step->arg_count; i++)
        release_arg(&step->args[i]);
    ferry__failure_release(step->refusal);
    free(step->parameters);
    free(step->accesses);
    free(step);
}

ferry_status ferry__step_new(const struct step *call, const ferry_arg *args, struct step **step_out)
{
    size_t count = call->arg_count;
    if (count > FERRY_MAX_ARGS)
        return FAIL(FERRY_WRONG_TYPE, "a launch has %zu arguments, past the limit of %d", count,
                    FERRY_MAX_ARGS);
    if (count > 0)
        REQUIRE(args);
    struct step *step = calloc(1, sizeof *step + count * sizeof *args);
    if (!step)
        return FAIL_NO_MEMORY();
    *step = *call;
    step->site = intern_site(ferry__errors.site);
    step->args = (ferry_arg *)(step + 1);
    step->accesses = malloc((count + 1) * sizeof *step->accesses);
    ferry_status status = step->accesses ? FERRY_OK : FAIL_NO_MEMORY();
    for (size_t i = 0; status == FERRY_OK && i < count; i++)
        status = ferry__step_set_arg(step, i, args[i]);
    if (status == FERRY_OK)
        *step_out = step;
    else
        ferry__step_free(step);
    return status;
}

static ferry_status prepare_copy(struct work *work, struct device *device, const ferry_arg *args)
{
    FERRY_TRY(ferry__prepare_copy(work, "copy", args));
    const struct access *to = &work->accesses[0], *from = &work->accesses[1];
    FERRY_TRY(ferry__require_device(&to->memory->object, device, "a batch's copy"));
    FERRY_TRY(ferry__require_device(&from->memory->object, device, "a batch's copy"));
    if (to->memory->kind != FERRY_DEVICE_MEMORY && from->memory->kind != FERRY_DEVICE_MEMORY)
        return FAIL(FERRY_UNSUPPORTED, "a batch cannot copy from %s to %s: both are host buffers",
                    RANGE(from), RANGE(to));
    return FERRY_OK;
}

static bool same_accesses(const struct step *step, const struct work *work)
{
    bool same = step->access_count == work->access_count && step->is_empty == work->is_empty;
    for (size_t i = 0; same && i < work->access_count; i++) {
        const struct access *a = &step->accesses[i], *b = &work->accesses[i];
        same = a->id == b->id && a->use == b->use && memcmp(&a->box, &b->box, sizeof a->box) == 0;
    }
    return same;
}

static ferry_status keep(struct step *step, const struct work *work, bool *accesses_changed)
{
    if (work->command.kind == COMMAND_LAUNCH) {
        size_t bytes =
            work->command.launch.parameter_bytes; /* the same for as long as the kernel */
        if (!step->parameters && !(step->parameters = malloc(bytes + 1)))
            return FAIL_NO_MEMORY();
        memcpy(step->parameters, work->parameters, bytes);
    }
    *accesses_changed |= !same_accesses(step, work);
    step->what = work->what;
    step->is_empty = work->is_empty;
    step->needs_new_node |=
        work->command.kind == COMMAND_COPY || work->command.kind != step->command.kind;
    step->command = work->command;
    if (step->command.kind == COMMAND_LAUNCH)
        step->command.launch.parameters = step->parameters;
    step->access_count = work->access_count;
    memcpy(step->accesses, work->accesses, work->access_count * sizeof *step->accesses);
    step->needs_update = true;
    return FERRY_OK;
}

ferry_status ferry__step_check(struct step *step, struct device *device, bool *accesses_changed)
{
    struct work work;
    work_init(&work);
    ferry_status status = step->kind == STEP_COPY ? prepare_copy(&work, device, step->args)
                          : step->kind == STEP_FILL
                              ? ferry__prepare_fill(&work, device, step->args)
                              : ferry__prepare_launch(&work, NULL, device, step->kernel,
                                                      &step->shape, step->args, step->arg_count);
    if (status == FERRY_OK)
        status = keep(step, &work, accesses_changed);
    ferry__work_release(&work);

    ferry__failure_release(step->refusal);
    step->refusal = status == FERRY_OK ? NULL : ferry__failure_capture(status);
    step->is_checked = status != FERRY_OUT_OF_MEMORY; /* that one may pass */
    return status;
}
