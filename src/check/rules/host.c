/* The CPU touching or freeing page-locked memory that is in flight, and the pages on which such a
 * touch can be caught. */
#include "check/rules/rules.h"

enum {
    ALWAYS_WATCHED = 16, /* uses from one site; then ever fewer, as each costs system calls */
    FLAG_SIZE = 64,      /* memory this small may be a flag that a kernel and the CPU share */
};

static bool may_write(const struct use *use)
{
    return use->mode == MODE_WRITE || (use->mode == MODE_READ_MAYBE_WRITE && use->guessed_write);
}

void watch_access(struct checker *checker, const struct access *access)
{
    const struct use *use = &access->use;
    if (!is_page_locked(use->allocation) || use->allocation->unguarded || use->mode == MODE_REACH ||
        !region_is_span(&use->region) || checker->watched.count == MAX_GUARDS)
        return;
    uintptr_t count = (uintptr_t)table_get(&checker->watch_counts, access->site->id) + 1;
    table_set(&checker->watch_counts, access->site->id, (void *)count);
    if (count > ALWAYS_WATCHED && (count & (count - 1)) != 0)
        return;
    allocation_retain(use->allocation);
    LIST_ADD(checker->watched, *access);
}

static void unwatch(struct checker *checker, size_t index)
{
    allocation_release(checker->watched.items[index].use.allocation);
    LIST_REMOVE(checker->watched, index);
}

/* A system call fails on a guarded page instead of faulting, so a page that the region only shares
 * is guarded only if the rest is unused, or is small allocations, which are seldom read into. */
static bool may_guard(const struct checker *checker, const struct use *use, uint64_t page,
                      uint64_t page_size)
{
    uint64_t at = page, end = capped_sum(page, page_size);
    if (use->region.begin <= page && use->region.end >= end)
        return true;
    if (use->allocation->kind == MEMORY_REGISTERED)
        return false;
    for (const struct allocation *other; (other = memory_next(&checker->model.memory, &at, end));) {
        bool in_region = larger(other->address, page) >= use->region.begin &&
                         smaller(allocation_end(other), end) <= use->region.end;
        if (!other->freed && !in_region && other->size > page_size)
            return false;
    }
    return true;
}

size_t checker_guards(struct checker *checker, uint64_t page_size, struct guard guards[MAX_GUARDS])
{
    const struct order *order = &checker->model.order;
    for (size_t i = checker->watched.count; i-- > 0;) {
        const struct access *access = &checker->watched.items[i];
        if (checker->faulted || access->use.allocation->freed ||
            !order_in_flight(order, access->moment))
            unwatch(checker, i);
    }
    /* A host function runs at the right time, on a driver's thread, and may touch anything. */
    if (checker->watched.count == 0 || order_callback_pending(order))
        return 0;
    size_t count = 0;
    for (EACH(access, checker->watched)) {
        const struct use *use = &access->use;
        uint64_t first = use->region.begin / page_size * page_size;
        uint64_t last = (use->region.end - 1) / page_size * page_size;
        struct guard guard = {
            may_guard(checker, use, first, page_size) ? first : first + page_size,
            may_guard(checker, use, last, page_size) ? last + page_size : last,
            !may_write(use),
        };
        if (guard.begin < guard.end)
            guards[count++] = guard;
    }
    return count;
}

void checker_drop_guards(struct checker *checker, uint64_t page, uint64_t page_size)
{
    struct region region = region_span(page, page_size);
    for (size_t i = checker->watched.count; i-- > 0;)
        if (regions_overlap(&checker->watched.items[i].use.region, &region))
            unwatch(checker, i);
}

void note_cpu_wait(struct checker *checker, const struct event *event)
{
    const struct object *awaited =
        event->object == OBJECT_EVENT ? object_find(&checker->model, OBJECT_EVENT, event->handle, 0)
                                      : NULL;
    bool unrecorded = awaited && !awaited->as_event.recorded && !awaited->as_event.shared;
    checker->cpu_wait =
        (struct cpu_wait){event->site, unrecorded ? awaited->created : NULL, checker->time};
}

static void describe_host_race(struct checker *checker, struct finding *finding,
                               const struct event *event, const struct access *access)
{
    const struct use *use = &access->use;
    const struct cpu_wait *wait = checker->cpu_wait.time > access->time ? &checker->cpu_wait : NULL;
    bool frees = event->flags & FLAG_FREE;
    if (wait && wait->unrecorded) {
        describe_unrecorded(finding, wait->site, wait->unrecorded);
        finding_mention(finding, event->site, "so ");
    } else {
        finding_begin(finding, frees ? RULE_HOST_FREE_RACE : RULE_HOST_RACE,
                      use->kernel ? WARNING : ERROR, event->site, "%s", "");
    }
    finding_add(finding, "the CPU %s %s memory that the GPU may still be %s",
                frees                       ? "frees"
                : event->flags & FLAG_WRITE ? "writes"
                                            : "reads",
                use->kernel ? "mapped" : "page-locked",
                may_write(use)           ? "writing"
                : use->mode == MODE_READ ? "reading"
                                         : "using");
    finding_mention(finding, access->site, "%s %s it here, and nothing has waited for that",
                    label_of(checker, access->site, use->kernel).text, access_verb(use));
    if (wait && !wait->unrecorded)
        finding_mention(finding, wait->site, "%s waits for other work", wait->site->api);
    mention_allocation(finding, use->allocation);
}

static void check_touch(struct checker *checker, const struct event *event,
                        const struct region *touched, const struct allocation *allocation)
{
    struct order *order = &checker->model.order;
    bool frees = event->flags & FLAG_FREE, writes = event->flags & FLAG_WRITE;
    for (size_t i = allocation->accesses.count; i-- > 0;) {
        const struct access *access = &allocation->accesses.items[i];
        const struct use *use = &access->use;
        struct lane *lane = order->lanes.items[access->moment.lane];
        bool clash = (may_write(use) || (writes && use->mode != MODE_REACH)) &&
                     regions_overlap(&use->region, touched);
        if (!order_in_flight(order, access->moment) || lane->capture || !(frees || clash))
            continue;
        bool may_be_flag = !frees && use->kernel && allocation->size <= FLAG_SIZE;
        bool guessed = !frees && (use->guessed_place || (!writes && use->mode != MODE_WRITE));
        struct finding finding;
        describe_host_race(checker, &finding, event, access);
        report_race(checker, &finding, guessed || may_be_flag);
        /* Go on as if the missing wait were there, or as if the flag were that wait. */
        if (!guessed || may_be_flag)
            order_learn_lane(order, lane, MAY_HAVE_ENDED);
    }
}

static void explain_crash(struct checker *checker, const struct event *event)
{
    const struct allocation *allocation = memory_find(&checker->model.memory, event->address);
    bool on_device = may_be_on_device(allocation);
    if (!allocation || !(on_device || allocation->freed))
        return;
    struct finding finding;
    finding_begin(&finding, on_device ? RULE_DEVICE_POINTER : RULE_USE_AFTER_FREE, ERROR,
                  event->site, "the CPU crashes as it %s %s",
                  event->flags & FLAG_WRITE ? "writes" : "reads",
                  on_device ? "device memory" : "memory that has been freed");
    mention_allocation(&finding, allocation);
    report(checker, &finding);
}

void on_host_access(struct checker *checker, const struct event *event)
{
    if (event->flags & FLAG_CRASH) {
        explain_crash(checker, event);
        return;
    }
    struct model *model = &checker->model;
    struct region touched = region_span(event->address, larger(event->size, 1));
    uint64_t at = touched.begin;
    for (struct allocation *allocation;
         (allocation = memory_next(&model->memory, &at, touched.end));) {
        if (!is_page_locked(allocation))
            continue;
        check_touch(checker, event, &touched, allocation);
        /* malloc is about to hand these pages to others. */
        allocation->unguarded |= (event->flags & FLAG_FREE) != 0;
    }
    struct allocation *block =
        event->flags & FLAG_FREE ? table_set(&model->graph_blocks, event->address, NULL) : NULL;
    if (block)
        block->freed = event->site;
    allocation_release(block);
}
