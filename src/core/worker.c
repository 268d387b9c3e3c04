/* The worker's queue is a linked list that any thread extends with one atomic exchange, and that
 * only the worker reads. The node that it ran last stays as the head. */
#include "base/intern.h"
#include "base/numbers.h"
#include "base/waits.h"
#include "core/call.h"
#include "core/device.h"

#include <stdlib.h>

/* Between looks at events and at the context, when there is no end of errands. */
#define ERRANDS_PER_ROUND 256
/* Waiting for an event polls: the driver's own wait would spin, and hold up other errands. */
#define SHORTEST_NAP_NS 20000
#define LONGEST_NAP_NS 1000000

/* Lives on the stack of a thread that waits. */
struct reply {
    bool is_ready; /* under the worker's lock */
    struct failure *failure;
};

struct errand {
    struct errand *_Atomic next;
    enum { ERRAND_RUN, ERRAND_AFTER, ERRAND_DRAIN, ERRAND_STOP } kind;
    ferry_site site;
    union {
        ferry_function function;
        ferry_continuation continuation;
    };
    void *user;
    struct reply *reply;
    struct deferred *deferred;
};

/* An errand that has left the queue and waits: for its event, or for the ones before it. */
struct deferred {
    struct errand errand;
    struct mark mark;
    struct deferred *next;
};

/* Each thread takes its errands from a page of its own, in order. The worker can then fetch them
 * ahead of need, where following the list alone would wait for another core at each one. */
#define SLAB_BYTES 4096
#define SLAB_ERRANDS (SLAB_BYTES / sizeof(struct errand) - 1)
struct slab {
    size_t returned; /* the worker's own */
    alignas(CACHE_LINE) struct errand errands[SLAB_ERRANDS];
};

static_assert(sizeof(struct errand) == CACHE_LINE, "neighbours must not share a line");

static struct errand *new_errand(struct worker *worker)
{
    struct errand *errand = NULL;
    struct worker_shard *shard = &worker->shards[my_shard()];
    os_lock(&shard->lock);
    if (!shard->slab && (shard->slab = aligned_alloc(SLAB_BYTES, SLAB_BYTES)))
        shard->slab->returned = shard->taken = 0;
    if (shard->slab) {
        errand = &shard->slab->errands[shard->taken++];
        if (shard->taken == SLAB_ERRANDS)
            shard->slab = NULL;
    }
    os_unlock(&shard->lock);
    return errand;
}

static void return_errand(struct errand *errand)
{
    struct slab *slab = (struct slab *)((uintptr_t)errand & -(uintptr_t)SLAB_BYTES);
    if (++slab->returned == SLAB_ERRANDS)
        free(slab);
}

/* What only the worker's thread sees. */
struct desk {
    struct device *device;
    bool is_bound, is_stopping;
    struct deferred *deferred, **deferred_end;
};

static ferry_status bind(struct desk *desk)
{
    if (!desk->is_bound)
        FERRY_TRY(ON(desk->device->context, bind));
    desk->is_bound = true;
    return FERRY_OK;
}

static void unbind(struct desk *desk)
{
    if (desk->is_bound)
        ON(desk->device->context, unbind);
    desk->is_bound = false;
}

static void hand_in(struct worker *worker, struct reply *reply, ferry_status status)
{
    if (!reply && status == FERRY_OK)
        return;
    if (status != FERRY_OK)
        ferry__call_failed(status);
    os_lock(&worker->lock);
    struct failure **failure = reply ? &reply->failure : &worker->failure;
    if (status != FERRY_OK && !*failure)
        *failure = ferry__failure_capture(status);
    if (reply) {
        ferry__waits_satisfy(reply);
        reply->is_ready = true;
        ferry__condition_broadcast(&worker->replied);
    }
    os_unlock(&worker->lock);
}

static void take(struct desk *desk, const struct errand *errand)
{
    if (errand->kind == ERRAND_RUN) {
        ferry__errors.site = errand->site;
        ferry_status status = bind(desk);
        if (status == FERRY_OK)
            status = USER_CALL("the worker's function", errand->function(errand->user));
        if (status != FERRY_OK && !errand->reply)
            ferry__error_note(errand->site, "the function was posted here");
        hand_in(&desk->device->worker, errand->reply, status);
    } else if (errand->kind == ERRAND_STOP) {
        desk->is_stopping = true;
    } else {
        *desk->deferred_end = errand->deferred;
        desk->deferred_end = &errand->deferred->next;
    }
}

/* Runs a continuation if its event is over. It runs after a fault too, to be told so. */
static bool continue_if_ready(struct desk *desk, const struct deferred *deferred)
{
    const struct errand *errand = &deferred->errand;
    bool finished;
    ferry__errors.site = errand->site;
    ferry_status outcome = ferry__mark_finish(deferred->mark, false, &finished);
    if (outcome == FERRY_OK && !finished)
        return false;
    if (outcome == FERRY_OK)
        outcome = bind(desk);
    else
        QUIETLY(bind(desk));
    if (outcome != FERRY_OK)
        ferry__call_failed(outcome);

    unsigned messages = ferry__errors.count;
    ferry_status status = errand->continuation(outcome, errand->user);
    if (status != FERRY_OK && status != outcome && ferry__errors.count == messages)
        ferry__error_start("the worker's function returned %s", ferry_status_name(status));
    hand_in(&desk->device->worker, NULL, status);
    return true;
}

static bool run_deferred(struct desk *desk)
{
    bool any = false;
    struct mark blocked = {0}; /* whatever comes after it on its lane need not be asked about */
    struct deferred **link = &desk->deferred;
    for (struct deferred *deferred; (deferred = *link);) {
        struct mark mark = deferred->mark;
        bool is_drain = deferred->errand.kind == ERRAND_DRAIN, ran = false;
        if (is_drain && (ran = link == &desk->deferred))
            hand_in(&desk->device->worker, deferred->errand.reply, FERRY_OK);
        if (!is_drain && (mark.lane != blocked.lane || mark.number < blocked.number) &&
            !(ran = continue_if_ready(desk, deferred)))
            blocked = mark;
        if (ran) {
            *link = deferred->next;
            free(deferred);
        } else {
            link = &deferred->next;
        }
        any |= ran;
    }
    desk->deferred_end = link;
    return any;
}

static bool run_round(struct desk *desk)
{
    struct worker *worker = &desk->device->worker;
    int count = 0;
    for (struct errand *next; count < ERRANDS_PER_ROUND && (next = worker->oldest->next); count++) {
        if (count == 0)
            worker->settled = NULL;
        __builtin_prefetch(next + 1);
        __builtin_prefetch(next + 2);
        return_errand(worker->oldest);
        worker->oldest = next;
        take(desk, next);
    }
    bool any = run_deferred(desk) || count > 0;
    unbind(desk);
    if (any && !desk->deferred)
        worker->settled = worker->oldest;
    return any;
}

/* Each side sets its own word and then reads the other's, so one of them notices. */
static void nap(struct worker *worker, uint64_t timeout_ns)
{
    worker->asleep = 1;
    if (worker->newest == worker->oldest)
        ferry__futex_wait(&worker->asleep, 1, timeout_ns);
    worker->asleep = 0;
}

static void *serve(void *device)
{
    enum { SPINS = 512 };
    struct desk desk = {device, .deferred_end = &desk.deferred};
    struct worker *worker = &desk.device->worker;
    worker->thread_number = ferry__thread_number();
    uint64_t nap_ns = 0;
    for (unsigned round = 0; !desk.is_stopping || desk.deferred;) {
        if (ferry__process_state == PROCESS_EXITING) /* the functions' own data is going away */
            ferry__futex_wait(&worker->asleep, 0, FOREVER);
        else if (run_round(&desk))
            round = 0, nap_ns = SHORTEST_NAP_NS;
        else if (round < SPINS)
            ferry__back_off(&round);
        else
            nap(worker,
                desk.deferred ? nap_ns = smaller(nap_ns + nap_ns / 4, LONGEST_NAP_NS) : FOREVER);
    }
    return NULL;
}

static ferry_status start_thread(struct device *device)
{
    struct worker *worker = &device->worker;
    if (!worker->oldest && !(worker->oldest = new_errand(worker)))
        return FAIL_NO_MEMORY();
    worker->newest = worker->oldest;
    worker->oldest->next = NULL;
    int error = ferry__thread_start(&worker->thread, "ferry-worker", serve, device);
    if (error != 0)
        return FAIL(FERRY_OUT_OF_MEMORY, "cannot start the worker's thread: %s", strerror(error));
    for (unsigned round = 0; worker->thread_number == 0;)
        ferry__back_off(&round);
    worker->started = true;
    return FERRY_OK;
}

static ferry_status start(struct device *device)
{
    struct worker *worker = &device->worker;
    if (worker->started)
        return FERRY_OK;
    os_lock(&worker->lock);
    ferry_status status = worker->started ? FERRY_OK : start_thread(device);
    os_unlock(&worker->lock);
    return status;
}

static void push(struct worker *worker, struct errand *errand)
{
    struct errand *before = atomic_exchange(&worker->newest, errand);
    atomic_store_explicit(&before->next, errand, memory_order_release);
    if (worker->asleep && atomic_exchange(&worker->asleep, 0))
        ferry__futex_wake(&worker->asleep, 1);
}

static ferry_status post(struct device *device, struct errand errand, struct mark mark)
{
    struct worker *worker = &device->worker;
    FERRY_TRY(start(device));
    errand.site = intern_site(ferry__errors.site);
    if (errand.kind != ERRAND_RUN) {
        struct deferred *deferred = malloc(sizeof *deferred);
        if (!deferred)
            return FAIL_NO_MEMORY();
        *deferred = (struct deferred){errand, mark};
        errand.deferred = deferred;
    }
    struct errand *node = new_errand(worker);
    if (!node) {
        free(errand.deferred);
        return FAIL_NO_MEMORY();
    }
    *node = errand;
    push(worker, node);
    return FERRY_OK;
}

static ferry_status pass_on(struct failure *failure, const struct device *device)
{
    if (!failure)
        return FERRY_OK;
    ferry__error_start("a function on the worker of %s failed:", device->info.name);
    ferry_status status = ferry__failure_quote(failure);
    ferry__failure_release(failure);
    ferry__errors.unreported = false; /* the worker has reported it */
    return status;
}

static ferry_status post_and_wait(struct device *device, struct errand errand)
{
    struct worker *worker = &device->worker;
    struct reply reply = {0};
    struct wait wait;
    errand.reply = &reply;
    FERRY_TRY(start(device));
    if (!ferry__wait_begin(&wait, worker->thread_number, &reply))
        return FAIL(FERRY_BUSY, "the worker of %s %s", device->info.name,
                    worker_is_this_thread(worker)
                        ? "cannot wait for itself"
                        : "is waiting for this thread: for a section that it has not ended, or for "
                          "a function that it is running");
    ferry_status status = post(device, errand, (struct mark){0});
    os_lock(&worker->lock);
    while (status == FERRY_OK && !reply.is_ready)
        ferry__condition_wait(&worker->replied, &worker->lock);
    os_unlock(&worker->lock);
    ferry__wait_end(&wait);
    return status == FERRY_OK ? pass_on(reply.failure, device) : status;
}

ferry_status ferry__worker_drain(struct device *device)
{
    const struct errand *newest = device->worker.newest;
    return !device->worker.started || newest == device->worker.settled
               ? FERRY_OK
               : post_and_wait(device, (struct errand){.kind = ERRAND_DRAIN});
}

ferry_status ferry__worker_report_kept(struct device *device)
{
    struct worker *worker = &device->worker;
    os_lock(&worker->lock);
    struct failure *failure = worker->failure;
    worker->failure = NULL;
    os_unlock(&worker->lock);
    return pass_on(failure, device);
}

void ferry__worker_stop(struct device *device)
{
    struct worker *worker = &device->worker;
    /* The worker never returns its last errand, so this one needs no memory that could run out. */
    struct errand stop = {.kind = ERRAND_STOP};
    if (worker->started) {
        push(worker, &stop);
        ferry__thread_join(worker->thread);
    }
    for (struct worker_shard *shard = worker->shards; shard < worker->shards + SHARDS; shard++) {
        free(shard->slab);
        shard->slab = NULL;
    }
    ferry__failure_release(worker->failure);
    worker->failure = NULL;
    worker->settled = worker->newest = worker->oldest = NULL;
    worker->thread_number = 0;
    worker->started = false;
}

static ferry_status run(struct device *device, ferry_function function, void *user, bool wait)
{
    REQUIRE(function);
    struct errand errand = {.kind = ERRAND_RUN, .function = function, .user = user};
    if (wait && worker_is_this_thread(&device->worker))
        return USER_CALL("the worker's function", function(user));
    return wait ? post_and_wait(device, errand) : post(device, errand, (struct mark){0});
}

static ferry_status post_after(struct device *device, ferry_event event,
                               ferry_continuation function, void *user)
{
    REQUIRE(function);
    struct mark mark;
    FERRY_TRY(ferry__event_mark(event, &mark));
    return post(device,
                (struct errand){.kind = ERRAND_AFTER, .continuation = function, .user = user},
                mark);
}

static ferry_status await_all(struct device *device)
{
    FERRY_TRY(ferry__worker_drain(device));
    return ferry__worker_report_kept(device);
}

ferry_status ferry_worker_call_at(ferry_site site, ferry_device handle, ferry_function function,
                                  void *user)
{
    return API_CALL(site, WITH_DEVICE(handle, run(device, function, user, true)));
}

ferry_status ferry_worker_post_at(ferry_site site, ferry_device handle, ferry_function function,
                                  void *user)
{
    return API_CALL(site, WITH_DEVICE(handle, run(device, function, user, false)));
}

ferry_status ferry_worker_post_after_at(ferry_site site, ferry_device handle, ferry_event event,
                                        ferry_continuation function, void *user)
{
    return API_CALL(site, WITH_DEVICE(handle, post_after(device, event, function, user)));
}

ferry_status ferry_worker_wait_at(ferry_site site, ferry_device handle)
{
    return API_CALL(site, WITH_DEVICE(handle, await_all(device)));
}
