/* Memory and handles that are used, or released again, after their end. */
#include "check/rules/rules.h"

bool check_handle(struct checker *checker, const struct event *event, enum object_kind kind,
                  uint64_t handle)
{
    if (kind == OBJECT_STREAM && handle <= STREAM_PER_THREAD)
        return false;
    struct object *object = object_find(&checker->model, kind, handle, event->context);
    if (!object || !object->destroyed)
        return false;
    if (object->blamed)
        return true;
    object->blamed = true;
    struct finding finding;
    finding_begin(&finding, RULE_USE_AFTER_DESTROY, ERROR, event->site,
                  "%s is given %s that has been destroyed", event->site->api, object_noun(kind));
    finding_mention(&finding, object->destroyed, "%s destroyed it here", object->destroyed->api);
    if (kind != OBJECT_KERNEL)
        finding_mention(&finding, object->created, "it was created here");
    return report(checker, &finding);
}

static bool report_freed_use(struct checker *checker, const struct work *work,
                             const struct use *use)
{
    const struct event *event = work->event;
    if (use->allocation->blamed)
        return true;
    use->allocation->blamed = true;
    struct finding finding;
    finding_begin(&finding, RULE_USE_AFTER_FREE, use->kernel ? WARNING : ERROR, event->site, "%s ",
                  label_of(checker, event->site, use->kernel).text);
    if (use->kernel)
        finding_add(&finding, "is given, in parameter %u, %s", use->parameter,
                    use->sampled ? "a texture or surface over" : "a pointer to");
    else
        finding_add(&finding, use->mode == MODE_WRITE ? "writes" : "reads");
    finding_add(&finding, " memory that has been freed");
    mention_allocation(&finding, use->allocation);
    return report(checker, &finding);
}

/* A destroyed texture's handle is a small number, which an integer can be by chance. */
static bool check_samplers(struct checker *checker, const struct work *work)
{
    const struct event *event = work->event;
    for (EACH_OPERAND(operand, work)) {
        const struct object *sampler = operand->sampler;
        if (!sampler || !sampler->destroyed)
            continue;
        struct finding finding;
        finding_begin(&finding, RULE_USE_AFTER_DESTROY, WARNING, event->site,
                      "%s is given, in parameter %" PRIu64 ", %s that has been destroyed",
                      label_of(checker, event->site, event->handle).text,
                      operand->argument->index + 1, object_noun(sampler->kind));
        finding_mention(&finding, sampler->destroyed, "%s destroyed it here",
                        sampler->destroyed->api);
        finding_mention(&finding, sampler->created, "it was created here");
        return report(checker, &finding);
    }
    return false;
}

bool check_work_lifetimes(struct checker *checker, const struct work *work)
{
    const struct event *event = work->event;
    if (event->kind == EVENT_LAUNCH
            ? check_handle(checker, event, OBJECT_KERNEL, event->handle) ||
                  check_samplers(checker, work)
            : check_handle(checker, event, OBJECT_ARRAY, event->to.array) ||
                  check_handle(checker, event, OBJECT_ARRAY, event->from.array))
        return true;
    for (size_t i = 0; i < work->use_count; i++)
        if (work->uses[i].allocation->freed)
            return report_freed_use(checker, work, &work->uses[i]);
    return false;
}

bool check_graph_addresses(struct checker *checker, const struct event *event,
                           const struct graph *graph)
{
    for (EACH(item, graph->items)) {
        struct allocation *allocation = item->use.allocation;
        if (!allocation || !allocation->freed)
            continue;
        const struct allocation *heir =
            memory_find_live(&checker->model.memory, item->use.region.begin);
        /* Mapping other memory at the same address is how a graph's memory is meant to move. */
        if (heir && (heir->kind == MEMORY_MAPPING || heir->kind == MEMORY_REGISTERED))
            continue;
        if (allocation->blamed)
            return true;
        allocation->blamed = true;
        struct finding finding;
        finding_begin(&finding, RULE_STALE_GRAPH_ADDRESS,
                      heir || item->use.kernel ? WARNING : ERROR, event->site,
                      "the graph still holds an address of memory that has been freed%s",
                      heir ? ", and now belongs to another allocation" : "");
        finding_mention(&finding, allocation->freed, "%s freed the memory here",
                        allocation->freed->api);
        finding_mention(&finding, item->site, "%s put the address in the graph here",
                        label_of(checker, item->site, item->use.kernel).text);
        finding_mention(&finding, allocation->created, "the memory was allocated here");
        return report(checker, &finding);
    }
    return false;
}

bool check_double_free(struct checker *checker, const struct event *event)
{
    struct allocation *allocation = memory_find(&checker->model.memory, event->address);
    if (!allocation || !allocation->freed || allocation->address != event->address ||
        event->memory == MEMORY_MAPPING || event->memory == MEMORY_REGISTERED)
        return false;
    if (allocation->blamed)
        return true;
    allocation->blamed = true;
    struct finding finding;
    finding_begin(&finding, RULE_DOUBLE_FREE, ERROR, event->site,
                  "%s frees memory that has been freed already", event->site->api);
    mention_allocation(&finding, allocation);
    return report(checker, &finding);
}

bool explain_failed_free(struct checker *checker, const struct event *event)
{
    const struct allocation *allocation = memory_find_live(&checker->model.memory, event->address);
    /* Unregistering is a way to ask whether memory is registered. */
    if (event->memory == MEMORY_REGISTERED && !allocation)
        return false;
    struct finding finding;
    finding_begin(&finding, RULE_INVALID_FREE, ERROR, event->site, "%s is given ",
                  event->site->api);
    if (!allocation)
        finding_add(&finding, "%#" PRIx64 ", which CUDA did not allocate", event->address);
    else if (allocation->address != event->address)
        finding_add(&finding, "a pointer %" PRIu64 " bytes into an allocation, not its start",
                    event->address - allocation->address);
    else if (!frees_kind(event->memory, allocation->kind))
        finding_add(&finding, "memory from %s, which it cannot free", allocation->created->api);
    else
        return false;
    if (allocation)
        mention_allocation(&finding, allocation);
    return report(checker, &finding);
}
