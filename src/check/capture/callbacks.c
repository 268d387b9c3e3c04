/* The entry point, and what happens as a call, a thread or the process begins and ends. */
#include "check/capture/capture.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>

static pthread_key_t thread_key;

/* The outermost call that this thread is in. */
static thread_local struct {
    unsigned depth;
    bool decoding; /* so any CUDA call is this library's own */
    bool known;
    bool announced;
    struct site *site;
    uint64_t last_use, symbol;
    struct event after_failure;
} current;

bool in_cuda_call(void)
{
    return current.depth > 0;
}

bool call_is_announced(void)
{
    return current.depth > 0 && current.announced;
}

uint64_t *call_symbol(void)
{
    return &current.symbol;
}

bool repeats_last_use(uint64_t handle)
{
    return current.last_use == handle;
}

void emit_in_place(const struct call *call, struct event *event)
{
    event->site = current.site;
    if (!(event->flags & FLAG_NO_CONTEXT) && !event->context)
        event->context = ID(call->context);
    event->flags &= ~(uint64_t)FLAG_NO_CONTEXT;
    /* What is noted in passing does not stand for the call if that fails. */
    current.announced = event->kind != EVENT_FORGET && event->kind != EVENT_CREATE &&
                        event->kind != EVENT_ALLOCATE && event->kind != EVENT_SYNCHRONIZED;
    current.last_use = event->kind == EVENT_USE ? event->handle : 0;
    session_lock();
    session_feed(event);
    session_unlock();
}

void emit_after_failure(struct event event)
{
    current.after_failure = event;
}

static const char *error_text(int code)
{
    /* The few that only the runtime has, and one that the driver can no longer name. */
    static const char *const runtime[] = {
        [cudaErrorCudartUnloading] = "driver shutting down",
        [cudaErrorInvalidConfiguration] = "invalid configuration argument",
        [cudaErrorInvalidPitchValue] = "invalid pitch argument",
        [cudaErrorInvalidSymbol] = "invalid device symbol",
        [cudaErrorInvalidMemcpyDirection] = "invalid copy direction",
        [cudaErrorInvalidDeviceFunction] = "invalid device function",
    };
    const char *text = (size_t)code < COUNT_OF(runtime) ? runtime[code] : NULL;
    return text || (cuGetErrorString((CUresult)code, &text) == CUDA_SUCCESS && text)
               ? text
               : "unknown error";
}

static void on_failure(const struct route *route, const struct call *call, int code)
{
    static atomic_bool faulted;
    struct event failure = {EVENT_FAILED, .code = (uint64_t)code, .name = error_text(code)};
    bool usable = code != CUDA_ERROR_DEINITIALIZED && code != CUDA_ERROR_NOT_INITIALIZED;
    if (usable)
        follow_error_reads();
    if (!current.announced && route->decoders[REFUSED] && usable && !is_fault(failure.code))
        route->decoders[REFUSED](call);
    if (current.announced)
        failure.flags = FLAG_ANNOUNCED;
    if (is_fault(failure.code) && !atomic_exchange(&faulted, true) && progress_emit(call))
        failure.flags |= FLAG_PROGRESS_KNOWN;
    /* Each of these takes what it releases as its first parameter. */
    if (call->parameters && (strstr(route->api, "Free") || strstr(route->api, "Destroy")))
        memcpy(&failure.address, call->parameters, sizeof failure.address);
    /* And both of these take host memory as their second. */
    if (call->parameters && strstr(route->api, "HostGetDevicePointer"))
        is_pageable(call, ID(((void *const *)call->parameters)[1]), false, &failure.from.block);
    emit(call, failure);
    if (current.after_failure.kind != EVENT_START)
        emit(call, current.after_failure);
}

static void on_enter(const struct route *route, const struct call *call, bool in_runtime)
{
    if (current.depth++ == 0) {
        current.site = site_here(route->api, in_runtime);
        current.announced = false;
        current.symbol = 0;
        current.after_failure.kind = EVENT_START;
    }
    if (!current.known) {
        current.known = true;
        pthread_setspecific(thread_key, &current);
    }
    if (route->decoders[BEFORE])
        route->decoders[BEFORE](call);
}

static void on_return(const struct route *route, const struct call *call, int code)
{
    if (current.depth == 0) /* it began before the library was loaded */
        return;
    if (code == CUDA_SUCCESS && route->decoders[AFTER])
        route->decoders[AFTER](call);
    else if (code != CUDA_SUCCESS && code != CUDA_ERROR_NOT_READY && current.depth == 1)
        on_failure(route, call, code);
    current.depth--;
}

static void on_api(const struct route *route, const CUpti_CallbackData *data, bool in_runtime)
{
    struct call call = {data->functionParams, route->launches ? data->symbolName : NULL,
                        data->context, route->per_thread};
    bool returned = data->callbackSite == CUPTI_API_EXIT;
    int code = returned && data->functionReturnValue ? *(const int *)data->functionReturnValue : 0;
    if (route->reads_error) {
        if (code == CUDA_SUCCESS)
            return;
        current.site = site_here(route->api, true);
        emit(&call, (struct event){EVENT_ERROR_READ});
    } else if (returned) {
        on_return(route, &call, code);
    } else {
        on_enter(route, &call, in_runtime);
    }
}

/* Primary contexts come and go inside other calls, and libraries make streams in private ways. */
static void on_resource(CUpti_CallbackId id, const CUpti_ResourceData *data)
{
    struct call call = {.context = data->context};
    struct event event = {.object = OBJECT_CONTEXT, .handle = ID(data->context)};
    if (current.depth == 0)
        current.site = site_here("a CUDA call", false);
    if (id == CUPTI_CBID_RESOURCE_CONTEXT_CREATED) {
        uint32_t device = 0;
        cuptiGetDeviceId(data->context, &device);
        event.kind = EVENT_CREATE;
        event.device = device;
    } else if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING) {
        event.kind = EVENT_DESTROY;
        progress_end_context(data->context);
        note_unload();
    } else {
        event = (struct event){EVENT_FORGET, .object = OBJECT_STREAM,
                               .handle = ID(data->resourceHandle.stream)};
    }
    emit(&call, event);
}

static void CUPTIAPI on_callback(void *, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                 const void *data)
{
    if (current.decoding)
        return;
    int error = errno;
    current.decoding = true;
    bool in_runtime = domain == CUPTI_CB_DOMAIN_RUNTIME_API;
    if (domain == CUPTI_CB_DOMAIN_RESOURCE)
        on_resource(id, data);
    else if (domain == CUPTI_CB_DOMAIN_STATE)
        session_blind("CUPTI stopped with a fatal error");
    else
        on_api(route_of(in_runtime, id), data, in_runtime);
    current.decoding = false;
    errno = error;
}

static void feed_if_started(struct event event)
{
    static struct site nowhere = {.api = "exit"};
    if (session_reentered())
        return;
    event.site = &nowhere;
    session_lock();
    if (session_checker())
        session_feed(&event);
    session_unlock();
}

static void on_thread_end(void *)
{
    current.known = false;
    feed_if_started((struct event){EVENT_THREAD_END});
    stacks_end_thread();
}

static void on_first_exit_handler(int status, void *)
{
    feed_if_started(
        (struct event){EVENT_EXIT, preload() ? 0 : FLAG_FINAL, .code = (uint8_t)status});
}

static void on_last_exit_handler(int status)
{
    feed_if_started((struct event){EVENT_EXIT, FLAG_FINAL, .code = (uint8_t)status});
}

/* The driver calls this from inside the process's first cuInit. */
__attribute__((visibility("default"))) int InitializeInjection(void);

int InitializeInjection(void)
{
    static atomic_bool initialized;
    if (atomic_exchange(&initialized, true) || !session_open(site_here("cuInit", false)))
        return 1;
    pthread_key_create(&thread_key, on_thread_end);
    host_open();
    CUptiResult result = subscribe(on_callback);
    if (result != CUPTI_SUCCESS) {
        const char *cause = "an unknown error";
        cuptiGetResultString(result, &cause);
        char reason[256];
        snprintf(reason, sizeof reason,
                 "CUPTI refused the checker with %s; is another profiler attached?", cause);
        session_blind(reason);
        return 1;
    }
    session_lock();
    session_feed(&(struct event){EVENT_START});
    session_unlock();
    catch_faults(false);
    on_exit(on_first_exit_handler, NULL);
    if (preload())
        preload()->on_last_exit_handler = on_last_exit_handler;
    return 1;
}
