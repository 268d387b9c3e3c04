/* Calls made with no context, and things used under a context or a device that is not theirs. */
#include "check/rules/rules.h"

static void mention_owner(struct finding *finding, struct checker *checker, uint64_t handle,
                          const char *which)
{
    struct object *context = object_find(&checker->model, OBJECT_CONTEXT, handle, 0);
    if (context)
        finding_mention(finding, context->created, "%s, on device %" PRIu64 ", was created here",
                        which, context->as_context.device);
}

static struct object *foreign_sampler(const struct model *model, uint64_t handle)
{
    size_t cursor = 0;
    for (struct object *context;
         (context = table_next(&model->objects[OBJECT_CONTEXT], &cursor));) {
        struct object *sampler = sampler_find(model, handle, context->handle);
        if (sampler && !sampler->destroyed)
            return sampler;
    }
    return NULL;
}

static bool check_sampler_context(struct checker *checker, const struct work *work,
                                  const struct operand *operand)
{
    const struct event *event = work->event;
    const struct argument *argument = operand->argument;
    if (operand->sampler || !may_be_sampler(work, operand))
        return false;
    struct object *sampler = foreign_sampler(&checker->model, argument->value);
    if (!sampler) {
        work->kernel->as_kernel.not_handles |= (uint64_t)(argument->value != 0) << argument->index;
        return false;
    }
    struct finding finding;
    finding_begin(&finding, RULE_WRONG_CONTEXT, WARNING, event->site,
                  "%s is given, in parameter %" PRIu64
                  ", %s of another context, where it means nothing",
                  label_of(checker, event->site, event->handle).text, argument->index + 1,
                  object_noun(sampler->kind));
    finding_mention(&finding, sampler->created, "it was created here");
    mention_owner(&finding, checker, sampler->context, "its context");
    return report(checker, &finding);
}

static bool check_pointer_device(struct checker *checker, const struct event *event,
                                 const struct use *use)
{
    if (use->allocation->kind != MEMORY_DEVICE || use->allocation->context == event->context)
        return false;
    struct object *here = object_find(&checker->model, OBJECT_CONTEXT, event->context, 0);
    struct object *there =
        object_find(&checker->model, OBJECT_CONTEXT, use->allocation->context, 0);
    if (!here || !there)
        return false;
    uint64_t device = there->as_context.device;
    if (device == here->as_context.device || device >= MAX_DEVICES ||
        here->as_context.peers >> device & 1)
        return false;
    struct finding finding;
    finding_begin(&finding, RULE_WRONG_CONTEXT, WARNING, event->site,
                  "%s runs on device %" PRIu64
                  ", but parameter %u points to memory of device %" PRIu64
                  " and peer access is not enabled",
                  label_of(checker, event->site, event->handle).text, here->as_context.device,
                  use->parameter, device);
    mention_allocation(&finding, use->allocation);
    return report(checker, &finding);
}

bool check_launch_contexts(struct checker *checker, const struct work *work)
{
    /* A kernel runs in its stream's context, and a node in one that is not followed. */
    if (!work->stream || work->stream->context != work->event->context)
        return false;
    for (EACH_OPERAND(operand, work))
        if (check_sampler_context(checker, work, operand))
            return true;
    for (size_t i = 0; i < work->use_count; i++)
        if (check_pointer_device(checker, work->event, &work->uses[i]))
            return true;
    return false;
}

bool explain_no_context(struct checker *checker, struct thread *thread, const struct event *call,
                        const struct event *failure)
{
    struct model *model = &checker->model;
    if (failure->code == CODE_CONTEXT_DESTROYED || failure->code == CODE_INVALID_CONTEXT)
        if (check_handle(checker, failure, OBJECT_CONTEXT, failure->context))
            return true;
    if (failure->code != CODE_INVALID_CONTEXT || failure->context)
        return false;
    struct finding finding;
    finding_begin(&finding, RULE_NO_CONTEXT, ERROR, failure->site,
                  "%s fails because this thread has no current context; each thread has its own",
                  failure->site->api);
    const uint64_t addresses[] = {call->to.address, call->from.address, call->address};
    uint64_t context = 0;
    for (size_t i = 0; i < COUNT_OF(addresses) && !context; i++) {
        const struct allocation *allocation = memory_find(&model->memory, addresses[i]);
        if (!allocation)
            continue;
        mention_allocation(&finding, allocation);
        context = allocation->context;
    }
    const struct object *kernel = object_find(model, OBJECT_KERNEL, call->handle, 0);
    const struct object *only = table_next(&model->objects[OBJECT_CONTEXT], &(size_t){0});
    if (!context && kernel)
        context = kernel->context;
    if (!context && only && model->objects[OBJECT_CONTEXT].count == 1)
        context = only->handle;
    mention_owner(&finding, checker, context, "the context");
    if (is_work(call))
        return report(checker, &finding);
    settle(checker, thread->probe, VERDICT_CLEARED);
    thread->probe = suspect(checker, &finding);
    return true;
}

static bool report_foreign(struct checker *checker, const struct event *call,
                           const struct object *object, uint64_t context, const char *where)
{
    if (!object || !object->context || !context || object->context == context)
        return false;
    struct finding finding;
    finding_begin(&finding, RULE_WRONG_CONTEXT, ERROR, call->site,
                  "%s fails because it is given %s of another context than %s", call->site->api,
                  object_noun(object->kind), where);
    const struct object *module =
        object->kind == OBJECT_KERNEL
            ? object_find(&checker->model, OBJECT_MODULE, object->as_kernel.module, 0)
            : NULL;
    if (module)
        finding_mention(&finding, module->created, "its module was loaded here");
    else if (object->kind != OBJECT_KERNEL)
        finding_mention(&finding, object->created, "it was created here");
    mention_owner(&finding, checker, object->context, "its context");
    return report(checker, &finding);
}

bool explain_wrong_context(struct checker *checker, const struct event *call)
{
    struct model *model = &checker->model;
    const struct object *stream = call->stream > STREAM_PER_THREAD
                                      ? object_find(model, OBJECT_STREAM, call->stream, 0)
                                      : NULL;
    enum object_kind kind = call->kind == EVENT_LAUNCH   ? OBJECT_KERNEL
                            : call->kind == EVENT_RECORD ? OBJECT_EVENT
                                                         : call->object;
    const struct object *object = object_find(model, kind, call->handle, call->context);
    const char *current = "the current one";
    return report_foreign(checker, call, stream, call->context, current) ||
           report_foreign(checker, call, object, stream ? stream->context : call->context,
                          stream ? "its stream's" : current);
}
