/* Recording batches, keeping their graphs up to date, and submitting them. */
#include "core/batch.h"

#include "base/numbers.h"
#include "core/call.h"
#include "core/submission.h"

#include <stdlib.h>

struct batch {
    struct object object;
    struct device *device;
    os_mutex lock; /* guards the rest; taken before a lane's */
    struct step **steps;
    size_t step_count;
    struct failure *lost_step;   /* it could not even be recorded, so the batch is of no use */
    struct failure *lost_change; /* a refused ferry_batch_set_arg, for the next submission */
    bool steps_changed, plan_is_stale;
    struct plan plan;
    struct graph *graph;
};

static void drop_graph(struct batch *batch)
{
    if (batch->graph)
        ON(batch->device->context, graph_destroy, batch->graph);
    batch->graph = NULL;
}

static void finalize(struct object *object)
{
    struct batch *batch = (struct batch *)object;
    drop_graph(batch);
    ferry__plan_clear(&batch->plan);
    while (batch->step_count > 0)
        ferry__step_free(batch->steps[--batch->step_count]);
    free(batch->steps);
    ferry__failure_release(batch->lost_step);
    ferry__failure_release(batch->lost_change);
    batch->steps = NULL;
    batch->lost_step = batch->lost_change = NULL;
    ferry__object_recycle(object);
}

static struct object_class ferry__batch_class = {"batch", "created", "destroyed",
                                                 sizeof(struct batch), finalize};

/* Evaluates a status with the variable `batch` referenced and locked. */
#define WITH_BATCH(handle, expression)                                                             \
    WITH_OBJECT(batch, handle, (os_lock(&batch->lock), unlock(batch, expression)))

static ferry_status unlock(struct batch *batch, ferry_status status)
{
    os_unlock(&batch->lock);
    return status;
}

static ferry_status create(struct device *device, const char *label, ferry_batch *batch)
{
    REQUIRE(batch);
    struct batch *made;
    FERRY_TRY(ferry__object_new(&ferry__batch_class, &made));
    made->device = device;
    made->steps_changed = made->plan_is_stale = true;
    batch->id = ferry__object_publish(&made->object, device, label);
    return FERRY_OK;
}

static ferry_status remember(struct failure **failure, ferry_status status)
{
    if (status != FERRY_OK && !*failure)
        *failure = ferry__failure_capture(status);
    return status;
}

static ferry_status append(struct batch *batch, const struct step *call, const ferry_arg *args)
{
    size_t count = batch->step_count;
    if (count == FERRY_MAX_STEPS)
        return FAIL(FERRY_OUT_OF_RANGE, "batch \"%s\" has %d steps, which is the limit",
                    LABEL(batch), FERRY_MAX_STEPS);
    if ((count & (count - 1)) == 0) {
        struct step **steps = realloc(batch->steps, larger(2 * count, 1) * sizeof *steps);
        if (!steps)
            return FAIL_NO_MEMORY();
        batch->steps = steps;
    }
    FERRY_TRY(ferry__step_new(call, args, &batch->steps[count]));
    batch->step_count++;
    batch->steps_changed = batch->plan_is_stale = true;
    drop_graph(batch);
    return FERRY_OK;
}

static ferry_status record(struct batch *batch, const struct step *call, const ferry_arg *args)
{
    FERRY_TRY(remember(&batch->lost_step, append(batch, call, args)));
    return ferry__step_check(batch->steps[batch->step_count - 1], batch->device,
                             &batch->plan_is_stale);
}

static ferry_status set_arg(struct batch *batch, size_t step, size_t index, const ferry_arg *arg)
{
    if (step >= batch->step_count)
        return FAIL(FERRY_OUT_OF_RANGE,
                    "batch \"%s\" has no step %zu: it has %zu, numbered from zero", LABEL(batch),
                    step, batch->step_count);
    if (index >= batch->steps[step]->arg_count)
        return FAIL(FERRY_OUT_OF_RANGE,
                    "step %zu of batch \"%s\" has no argument %zu: it has %zu, numbered from zero",
                    step, LABEL(batch), index, batch->steps[step]->arg_count);
    batch->steps_changed = true;
    return ferry__step_set_arg(batch->steps[step], index, *arg);
}

static ferry_status blame(const struct batch *batch, size_t step, ferry_status status)
{
    ferry__error_note(batch->steps[step]->site, "step %zu of batch \"%s\" was recorded here", step,
                      LABEL(batch));
    return status;
}

static ferry_status check_steps(struct batch *batch)
{
    for (size_t i = 0; i < batch->step_count; i++) {
        struct step *step = batch->steps[i];
        if (!step->is_checked) {
            ferry_status status = ferry__step_check(step, batch->device, &batch->plan_is_stale);
            if (status != FERRY_OK)
                return blame(batch, i, status);
        } else if (step->refusal) {
            ferry__error_start("step %zu of batch \"%s\" was refused:", i, LABEL(batch));
            return ferry__failure_quote(step->refusal);
        }
    }
    return FERRY_OK;
}

static bool same_graph(const struct plan *a, const struct plan *b)
{
    bool same = a->node_count == b->node_count && a->edge_count == b->edge_count;
    for (size_t i = 0; same && i < a->node_count; i++)
        same = a->nodes[i].command == b->nodes[i].command &&
               a->nodes[i].after_count == b->nodes[i].after_count;
    return same && (a->edge_count == 0 ||
                    memcmp(a->edges, b->edges, a->edge_count * sizeof *a->edges) == 0);
}

static ferry_status renew_plan(struct batch *batch)
{
    struct plan plan;
    ferry_status status = ferry__plan_make(&plan, batch->steps, batch->step_count);
    if (status != FERRY_OK) {
        ferry__plan_clear(&plan);
        return status;
    }
    if (!same_graph(&plan, &batch->plan))
        drop_graph(batch);
    ferry__plan_clear(&batch->plan);
    batch->plan = plan;
    batch->plan_is_stale = false;
    return FERRY_OK;
}

/* A changed launch or fill is patched into the graph. Anything else means building it again. */
static ferry_status renew_graph(struct batch *batch)
{
    struct context *context = batch->device->context;
    for (size_t i = 0, node = 0; i < batch->step_count; node += !batch->steps[i++]->is_empty) {
        struct step *step = batch->steps[i];
        if (batch->graph && step->needs_update && !step->is_empty &&
            (step->needs_new_node ||
             QUIETLY(ON(context, graph_update, batch->graph, node, &step->command)) != FERRY_OK))
            drop_graph(batch);
        step->needs_update = step->needs_new_node = false;
    }
    if (!batch->graph && batch->plan.node_count > 0)
        FERRY_TRY(
            ON(context, graph_create, batch->plan.nodes, batch->plan.node_count, &batch->graph));
    batch->steps_changed = false;
    return FERRY_OK;
}

/* One try at submitting. A thread with an open section may be about to use the batch, so the
 * batch's lock is not held while waiting for one. */
struct attempt {
    bool is_impatient, has_spoiled;
    struct access obstacle; /* holds a reference, if it has memory */
};

static ferry_status issue(struct batch *batch, struct lane *lane, struct attempt *attempt)
{
    const struct plan *plan = &batch->plan;
    if (batch->steps_changed)
        FERRY_TRY(renew_graph(batch));
    if (!batch->graph)
        return FERRY_OK;

    struct submission submission = {plan->what,           lane,          plan->accesses,
                                    plan->access_count,   plan->ledgers, plan->ledger_count,
                                    attempt->is_impatient};
    FERRY_TRY(ferry__submission_start(&submission));
    if (submission.obstacle) {
        attempt->obstacle = *submission.obstacle;
        ferry__object_retain(&attempt->obstacle.memory->object);
        return FERRY_OK;
    }
    submission.is_opaque = true;
    return ferry__submission_end(&submission,
                                 ON(lane->context, graph_issue, lane->stream, batch->graph));
}

static ferry_status submit(struct batch *batch, struct queue *queue, struct attempt *attempt)
{
    FERRY_TRY(ferry__require_device(&batch->object, queue->device, "a submission"));
    if (batch->lost_step || batch->lost_change) {
        ferry__error_start("batch \"%s\" lacks a step or a change that was refused:", LABEL(batch));
        ferry_status status =
            ferry__failure_quote(batch->lost_step ? batch->lost_step : batch->lost_change);
        ferry__failure_release(batch->lost_change);
        batch->lost_change = NULL;
        return status;
    }
    if (batch->steps_changed)
        FERRY_TRY(check_steps(batch));
    if (batch->plan_is_stale)
        FERRY_TRY(renew_plan(batch));

    struct held *first = batch->plan.held, *held = first;
    ferry_status status = FERRY_OK;
    while (held < first + batch->plan.held_count &&
           (status = ferry__object_acquire(held->id, NULL, &held->object)) == FERRY_OK)
        held++;
    status =
        status == FERRY_OK ? issue(batch, queue->lane, attempt) : blame(batch, held->step, status);
    while (held-- > first)
        ferry__object_release(held->object);
    return status;
}

static ferry_status submit_or_spoil(struct batch *batch, ferry_queue handle,
                                    struct attempt *attempt)
{
    ferry_status status = WITH_OBJECT(queue, handle, submit(batch, queue, attempt));
    if (status == FERRY_OK)
        return status;
    struct failure *failure = ferry__failure_capture(status);
    for (size_t i = 0; i < batch->step_count; i++) {
        const struct step *step = batch->steps[i];
        attempt->has_spoiled |= ferry__spoil_args(step->args, step->arg_count, failure);
        if (step->refusal)
            ferry__spoil_declared(step->kernel, step->args, step->arg_count, status);
    }
    ferry__failure_release(failure);
    return status;
}

static ferry_status submit_on(ferry_queue queue, ferry_batch handle)
{
    for (struct attempt attempt = {.is_impatient = true};; attempt.obstacle.memory = NULL) {
        ferry_status status = WITH_BATCH(handle, submit_or_spoil(batch, queue, &attempt));
        if (!attempt.obstacle.memory)
            return attempt.has_spoiled ? status : ferry__conclude(status, queue, NULL, 0);
        /* If the wait fails, the next attempt meets that failure, and explains it. */
        attempt.is_impatient = ferry__await_obstacle(&attempt.obstacle) == FERRY_OK;
        ferry__accesses_release(&attempt.obstacle, 1);
    }
}

static ferry_status call_record(const char *function, ferry_site site, ferry_batch handle,
                                struct step call, const ferry_arg *args)
{
    return API_CALL_AS(function, site, WITH_BATCH(handle, record(batch, &call, args)));
}

ferry_status ferry_batch_create_at(ferry_site site, ferry_device handle, const char *label,
                                   ferry_batch *batch)
{
    CLEAR(batch);
    return API_CALL(site, WITH_DEVICE(handle, create(device, label, batch)));
}

ferry_status ferry_batch_destroy_at(ferry_site site, ferry_batch batch)
{
    return RELEASE_CALL(site, batch, ferry__release_handle(batch.id, &ferry__batch_class));
}

ferry_status ferry_batch_launch_at(ferry_site site, ferry_batch batch, ferry_kernel kernel,
                                   ferry_shape shape, const ferry_arg *args, size_t arg_count)
{
    struct step call = {STEP_LAUNCH, .kernel = kernel, .shape = shape, .arg_count = arg_count};
    return call_record(__func__, site, batch, call, args);
}

ferry_status ferry_batch_fill_at(ferry_site site, ferry_batch batch, ferry_range range,
                                 ferry_arg value)
{
    return call_record(__func__, site, batch, (struct step){STEP_FILL, .arg_count = 2},
                       (ferry_arg[]){ferry_out(range), value});
}

ferry_status ferry_batch_copy_at(ferry_site site, ferry_batch batch, ferry_range to,
                                 ferry_range from)
{
    return call_record(__func__, site, batch, (struct step){STEP_COPY, .arg_count = 2},
                       (ferry_arg[]){ferry_out(to), ferry_in(from)});
}

ferry_status ferry_batch_set_arg_at(ferry_site site, ferry_batch handle, size_t step, size_t index,
                                    ferry_arg arg)
{
    return API_CALL(
        site, WITH_BATCH(handle, remember(&batch->lost_change, set_arg(batch, step, index, &arg))));
}

ferry_status ferry_batch_submit_at(ferry_site site, ferry_queue queue, ferry_batch batch)
{
    return API_CALL(site, submit_on(queue, batch));
}
