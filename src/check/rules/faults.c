/* A kernel's fault is returned by whatever call comes later. These rules find the launch, and the
 * argument that is most likely to be the cause. */
#include "check/rules/rules.h"

enum { MAX_SUSPECTS = 3 };

static struct clue address_clue(const struct work *work, const struct operand *operand)
{
    const struct argument *argument = operand->argument;
    const struct parameter *parameter = &operand->parameter;
    const struct allocation *allocation = operand->target;
    bool typed = parameter->kind == PARAMETER_POINTER;
    bool untyped = parameter->kind == PARAMETER_UNKNOWN;
    struct clue clue = {HINT_NONE, (unsigned)argument->index + 1, argument->value};
    if (argument->memory == MEMORY_PAGEABLE && (typed || untyped)) {
        clue.hint = HINT_HOST;
        clue.size = argument->block.size;
        clue.origin = argument->block.origin;
    } else if (allocation && allocation->shallow_copy && allocation->address == argument->value) {
        clue.hint = HINT_SHALLOW;
        clue.upload = allocation->shallow_copy;
        clue.origin = allocation->shallow_target;
    } else if (typed && !allocation) {
        clue.hint = argument->value ? HINT_WILD : HINT_NULL;
    } else if (typed && parameter->element && allocation->kind != MEMORY_MAPPING) {
        clue.size = (allocation_end(allocation) - argument->value) / parameter->element;
        clue.value = work->size.threads;
        clue.origin = allocation->created;
        clue.hint = clue.size < work->size.threads ? HINT_OVERRUN : HINT_NONE;
    }
    return clue;
}

static void gather_clues(const struct work *work, struct launch *launch)
{
    for (EACH_OPERAND(operand, work)) {
        struct clue clue = address_clue(work, operand);
        if (clue.hint > launch->address.hint)
            launch->address = clue;
        uint64_t value = operand->argument->value, alignment = operand->parameter.alignment;
        if (alignment && value % alignment != 0)
            launch->alignment = (struct clue){HINT_MISALIGNED, clue.parameter, value, alignment};
    }
}

void note_launch(struct checker *checker, const struct event *event, const struct work *work,
                 struct moment moment, bool reported)
{
    struct launch *launch = &checker->launches[event->serial % LAUNCHES_REMEMBERED];
    *launch = (struct launch){event->site, event->serial, work ? event->handle : 0, moment};
    if (reported)
        launch->address.hint = launch->alignment.hint = HINT_REPORTED;
    else if (work)
        gather_clues(work, launch);
}

static struct launch *launch_numbered(struct checker *checker, uint64_t serial)
{
    struct launch *launch = &checker->launches[serial % LAUNCHES_REMEMBERED];
    return launch->site && launch->serial == serial ? launch : NULL;
}

void forget_launch(struct checker *checker, const struct event *call)
{
    struct launch *launch = launch_numbered(checker, call->serial);
    if (launch)
        launch->site = NULL;
}

void on_ran(struct checker *checker, const struct event *event)
{
    const struct launch *launch = launch_numbered(checker, event->serial);
    if (launch)
        order_learn_moment(&checker->model.order, launch->moment, HAS_ENDED);
}

static const struct clue *clue_for(const struct launch *launch, uint64_t code)
{
    static const struct clue none;
    if (code == CODE_MISALIGNED && launch->alignment.hint)
        return &launch->alignment;
    bool bad_address = code == CODE_ILLEGAL_ADDRESS || code == CODE_ADDRESS_SPACE;
    return bad_address || launch->address.hint == HINT_REPORTED ? &launch->address : &none;
}

/* Whether an earlier launch on the same stream has not ended, so that this one cannot
 * have begun. */
static bool is_queued(const struct checker *checker, const struct launch *launch)
{
    uint64_t finished = checker->model.order.lanes.items[launch->moment.lane]->finished;
    for (const struct launch *other = checker->launches;
         other < checker->launches + LAUNCHES_REMEMBERED; other++)
        if (other->site && other->moment.lane == launch->moment.lane &&
            other->moment.tick > finished && other->moment.tick < launch->moment.tick)
            return true;
    return false;
}

/* The likeliest launch that is not yet among the suspects: by its clue, then by its age. */
static const struct launch *next_suspect(const struct checker *checker, const struct event *failure,
                                         const struct launch **suspects, size_t count)
{
    const struct launch *best = NULL;
    for (const struct launch *launch = checker->launches;
         launch < checker->launches + LAUNCHES_REMEMBERED; launch++) {
        bool skip =
            !launch->site ||
            launch->moment.tick <= checker->model.order.lanes.items[launch->moment.lane]->finished;
        for (size_t i = 0; i < count; i++)
            skip |= suspects[i]->site == launch->site;
        if (skip || (failure->flags & FLAG_PROGRESS_KNOWN && is_queued(checker, launch)))
            continue;
        enum hint hint = clue_for(launch, failure->code)->hint;
        enum hint best_hint = best ? clue_for(best, failure->code)->hint : HINT_NONE;
        if (!best || hint > best_hint || (hint == best_hint && launch->serial < best->serial))
            best = launch;
    }
    return best;
}

static void add_clue(struct finding *finding, const struct clue *clue)
{
    if (clue->hint != HINT_NONE)
        finding_add(finding, ": parameter %u ", clue->parameter);
    if (clue->hint == HINT_NULL)
        finding_add(finding, "is a null pointer");
    else if (clue->hint == HINT_WILD)
        finding_add(finding, "is %#" PRIx64 ", which is in no known allocation", clue->value);
    else if (clue->hint == HINT_MISALIGNED)
        finding_add(finding, "is %#" PRIx64 ", and its type needs a multiple of %" PRIu64,
                    clue->value, clue->size);
    else if (clue->hint == HINT_OVERRUN)
        finding_add(finding, "has room for %" PRIu64 " elements, and there are %" PRIu64 " threads",
                    clue->size, clue->value);
    else if (clue->hint == HINT_SHALLOW)
        finding_add(finding, "points to data that holds a pointer to ordinary host memory");
    else if (clue->hint == HINT_HOST)
        finding_add(finding,
                    "holds a pointer to ordinary host memory, which this GPU cannot reach");
}

static bool begin_with_lost_pointer(struct checker *checker, struct finding *finding)
{
    const struct failure *lost = &checker->lost_pointer;
    if (!lost->site)
        return false;
    finding_begin(finding, RULE_IGNORED_FAILURE, WARNING, lost->site,
                  "%s failed (%s), and the program went on without the address", lost->site->api,
                  lost->name);
    finding_mention(finding, lost->block.origin,
                    "it was given ordinary memory, which was allocated here");
    return true;
}

bool explain_null(struct checker *checker, const struct event *call)
{
    struct finding finding;
    if (begin_with_lost_pointer(checker, &finding))
        finding_mention(&finding, call->site, "so %s is given a null pointer", call->site->api);
    else
        finding_begin(&finding, RULE_COPY_OUT_OF_RANGE, ERROR, call->site,
                      "%s is given a null pointer", call->site->api);
    return report(checker, &finding);
}

void explain_fault(struct checker *checker, const struct event *failure)
{
    checker->faulted = true;
    /* The fault is why the program fails, so that is no longer a sign for these. */
    settle(checker, checker->guessed_race, VERDICT_CLEARED);
    settle(checker, checker->stale_error, VERDICT_CLEARED);
    const struct launch *suspects[MAX_SUSPECTS];
    size_t count = 0;
    while (count < MAX_SUSPECTS &&
           (suspects[count] = next_suspect(checker, failure, suspects, count)))
        count++;
    struct finding finding;
    if (count == 0) {
        finding_begin(&finding, RULE_KERNEL_FAULT, ERROR, failure->site,
                      "%s returns %s, which comes from earlier work", failure->site->api,
                      failure->name);
        report(checker, &finding);
        return;
    }
    const struct clue *clue = clue_for(suspects[0], failure->code);
    if (clue->hint == HINT_REPORTED)
        return;
    if ((clue->hint == HINT_NULL || clue->hint == HINT_WILD) &&
        begin_with_lost_pointer(checker, &finding))
        finding_mention(&finding, suspects[0]->site, "so ");
    else
        finding_begin(&finding, clue->hint >= HINT_SHALLOW ? RULE_HOST_POINTER : RULE_KERNEL_FAULT,
                      ERROR, suspects[0]->site, "%s", "");
    finding_add(&finding, "%s %s (%s)",
                label_of(checker, suspects[0]->site, suspects[0]->kernel).text,
                count == 1 ? "faulted" : "probably faulted", failure->name);
    add_clue(&finding, clue);
    finding_mention(&finding, clue->upload,
                    "the pointer was uploaded here, without what it points to");
    finding_mention(&finding, clue->origin, "that memory was allocated here");
    finding_mention(&finding, failure->site, "%s returned the error here, but is not its cause",
                    failure->site->api);
    for (size_t i = 1; i < count; i++)
        finding_mention(&finding, suspects[i]->site, "%s had not finished either",
                        label_of(checker, suspects[i]->site, suspects[i]->kernel).text);
    report(checker, &finding);
}
