/* Calls that fail. Programs also make such calls on purpose, to probe, so a failure that no rule
 * can explain is judged by what the program does next. */
#include "check/rules/rules.h"

#include <stdio.h>

/* The same on every GPU that CUDA 12 and 13 support. */
enum { MAX_BLOCK = 1024, MAX_BLOCK_Z = 64, MAX_GRID_YZ = 65535, DEFAULT_SHARED = 48 * 1024 };

static void add_launch_cause(struct finding *finding, const struct event *call, uint64_t code)
{
    const uint64_t *grid = call->grid, *block = call->block;
    uint64_t threads = capped_volume(block);
    if (!grid[0] || !grid[1] || !grid[2] || !threads)
        finding_add(finding, ": its %s is empty", threads ? "grid" : "block");
    else if (threads > MAX_BLOCK)
        finding_add(finding, ": a block has %" PRIu64 " threads, and the limit is %d", threads,
                    MAX_BLOCK);
    else if (block[2] > MAX_BLOCK_Z)
        finding_add(finding, ": a block is %" PRIu64 " threads deep, and the limit is %d", block[2],
                    MAX_BLOCK_Z);
    else if (larger(grid[1], grid[2]) > MAX_GRID_YZ)
        finding_add(finding, ": its grid has %" PRIu64 " blocks in y or z, and the limit is %d",
                    larger(grid[1], grid[2]), MAX_GRID_YZ);
    else if (code == CODE_OUT_OF_RESOURCES)
        finding_add(finding, ": a block of %" PRIu64 " threads needs more registers than there are",
                    threads);
    else if (call->size > DEFAULT_SHARED)
        finding_add(finding,
                    ": it asks for %" PRIu64
                    " bytes of shared memory, and more than %d must be allowed "
                    "with cudaFuncAttributeMaxDynamicSharedMemorySize",
                    call->size, DEFAULT_SHARED);
}

static bool made_with_chevrons(struct site *site)
{
    size_t count;
    const struct frame *frames = site_frames(site, &count);
    for (size_t i = 0; i < count; i++)
        if (frames[i].function && strstr(frames[i].function, "__device_stub_"))
            return true;
    return false;
}

static void doubt_refused_work(struct checker *checker, struct thread *thread,
                               const struct event *call, const struct event *failure)
{
    struct finding finding;
    bool is_launch = call->kind == EVENT_LAUNCH;
    finding_begin(&finding, is_launch ? RULE_LAUNCH_FAILED : RULE_FAILED_CALL, ERROR, call->site,
                  "%s did not run (%s)",
                  label_of(checker, call->site, is_launch ? call->handle : 0).text, failure->name);
    if (is_launch)
        add_launch_cause(&finding, call, failure->code);
    struct refusal *refusal = &thread->refusal;
    /* Of several attempts that fail, the last one is the one to show. */
    if (refusal->retried)
        settle(checker, refusal->doubt, VERDICT_CLEARED);
    *refusal = (struct refusal){doubt(checker, &finding), call->kind, call->handle};
    refusal->result_dropped = refusal->doubt && is_launch && made_with_chevrons(call->site);
}

static void note_failure(struct failure *note, const struct event *failure)
{
    note->site = failure->site;
    note->block = failure->from.block;
    snprintf(note->name, sizeof note->name, "%s", failure->name);
}

/* The model took the call's success for granted when it was announced. */
static void undo(struct checker *checker, const struct event *call)
{
    if (call->kind == EVENT_FREE) {
        struct allocation *allocation = memory_find(&checker->model.memory, call->address);
        if (allocation && allocation->freed == call->site)
            allocation->freed = NULL;
    } else if (call->kind == EVENT_DESTROY) {
        struct object *object =
            object_find(&checker->model, call->object, call->handle, call->context);
        if (object && object->destroyed == call->site)
            object_forget(&checker->model, object);
    } else if (call->kind == EVENT_LAUNCH) {
        forget_launch(checker, call);
    }
}

static bool is_null(const struct side *side)
{
    return !side->array && !side->address;
}

static bool explain_call(struct checker *checker, const struct event *call,
                         const struct event *failure)
{
    bool is_transfer = call->kind == EVENT_COPY || call->kind == EVENT_FILL;
    if (is_transfer && (is_null(&call->to) || (call->kind == EVENT_COPY && is_null(&call->from))))
        return explain_null(checker, call);
    if (failure->code == CODE_INVALID_HANDLE || failure->code == CODE_INVALID_CONTEXT)
        return explain_unrecorded_event(checker, call) || explain_wrong_context(checker, call);
    if (is_transfer)
        return check_copy(checker, call, true);
    return call->kind == EVENT_FREE && explain_failed_free(checker, call);
}

void on_failure(struct checker *checker, struct thread *thread, const struct event *failure)
{
    thread->unread.site = NULL;
    thread->worked_since = false;
    bool announced = failure->flags & FLAG_ANNOUNCED;
    const struct event *call = announced ? &thread->last : &(struct event){.site = failure->site};
    if (is_fault(failure->code)) {
        if (call->kind == EVENT_LAUNCH || call->kind == EVENT_LAUNCH_GRAPH)
            forget_launch(checker, call);
        explain_fault(checker, failure);
        return;
    }
    if (announced && thread->last_explained)
        return;
    undo(checker, call);
    if (explain_by_process(checker, failure) || explain_capture_failure(checker, call, failure) ||
        explain_no_context(checker, thread, call, failure) || explain_call(checker, call, failure))
        return;
    if (is_work(call)) {
        doubt_refused_work(checker, thread, call, failure);
        return;
    }
    note_failure(&checker->last_failure, failure);
    const char *api = failure->site->api;
    if (strncmp(api, "cuda", 4) == 0)
        note_failure(&thread->unread, failure);
    if (strcasestr(api, "alloc") || strstr(api, "GetDevicePointer") ||
        strstr(api, "GetSymbolAddress"))
        note_failure(&checker->lost_pointer, failure);
}

void on_error_read(struct checker *checker, struct thread *thread, const struct event *event)
{
    const struct failure *unread = &thread->unread;
    if (unread->site && thread->worked_since) {
        struct finding finding;
        finding_begin(&finding, RULE_FAILED_CALL, WARNING, unread->site,
                      "%s failed (%s), and its error was left to be blamed on later work",
                      unread->site->api, unread->name);
        finding_mention(&finding, event->site, "%s returned that error here", event->site->api);
        checker->stale_error = suspect(checker, &finding);
    }
    thread->unread.site = NULL;
    if (!thread->refusal.error_read)
        settle(checker, thread->refusal.doubt, VERDICT_IF_FAILED);
    thread->refusal.error_read = true;
}

void on_progress(struct checker *checker, struct thread *thread, const struct event *event)
{
    struct refusal *refusal = &thread->refusal;
    if (event->kind == EVENT_ALLOCATE || event->kind == EVENT_CREATE || is_work(event)) {
        checker->last_failure.site = NULL;
        settle(checker, thread->probe, VERDICT_CLEARED);
        thread->probe = 0;
    }
    if (is_work(event)) { /* the program did not stop at the stale error */
        thread->worked_since = true;
        settle(checker, checker->stale_error, VERDICT_CLEARED);
    }
    if (refusal->retried) {
        settle(checker, refusal->doubt, VERDICT_CLEARED);
        *refusal = (struct refusal){0};
    }
    if (!refusal->doubt || event->kind != refusal->kind)
        return;
    /* The thread goes on to more work of the kind that was refused. Is that a second try? */
    bool same_kernel = event->kind == EVENT_LAUNCH && event->handle == refusal->kernel;
    if (refusal->error_read || (same_kernel && !refusal->result_dropped)) {
        refusal->retried = true;
        return;
    }
    settle(checker, refusal->doubt, refusal->result_dropped ? VERDICT_STANDS : VERDICT_IF_FAILED);
    *refusal = (struct refusal){0};
}
