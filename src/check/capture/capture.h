/* The library that the driver injects. It turns CUDA calls into events for the checker. */
#ifndef FERRY_CHECK_CAPTURE_H
#define FERRY_CHECK_CAPTURE_H

#include "check/capture/preload.h"
#include "check/model/model.h"
#include "check/rules/checker.h"

#include <cupti.h>
#include <ucontext.h>

/* One callback. What a runtime call does is learned from the driver calls that it makes. */
struct call {
    const void *parameters;
    const char *kernel_name; /* for launches */
    CUcontext context;
    bool per_thread; /* stream 0 is the thread's default stream, not the legacy one */
};

enum phase {
    BEFORE,  /* the driver sees the call */
    AFTER,   /* it has succeeded */
    REFUSED, /* it has failed, and nothing has been announced for it */
    PHASES
};

struct decoder {
    const char *name; /* without the endings for per-thread streams */
    enum phase phase;
    void (*decode)(const struct call *call);
};

/* Each file of decoders lists its calls as ON(phase, name, what to do with the parameters `p`). */
#define DEFINE_DECODER(phase, name, ...)                                                           \
    static void phase##_##name(const struct call *call)                                            \
    {                                                                                              \
        [[maybe_unused]] const name##_params *p = call->parameters;                                \
        __VA_ARGS__;                                                                               \
    }
#define LIST_DECODER(phase, name, ...) {#name, phase, phase##_##name},
#define DECODERS(table, CALLS)                                                                     \
    CALLS(DEFINE_DECODER)                                                                          \
    const struct decoder table[] = {CALLS(LIST_DECODER){0}}

#if CUDA_VERSION >= 13000
#define SINCE_CUDA_13(...) __VA_ARGS__
#else
#define SINCE_CUDA_13(...)
#endif

extern const struct decoder memory_decoders[], copy_decoders[], stream_decoders[],
    launch_decoders[], graph_decoders[];

#define ID(handle) ((uint64_t)(uintptr_t)(handle))

static inline uint64_t stream_id(const struct call *call, CUstream stream)
{
    return stream ? ID(stream) : call->per_thread ? STREAM_PER_THREAD : STREAM_LEGACY;
}

/* The driver's several descriptions of a launch share these members. */
#define LAUNCH_OF(function, shape)                                                                 \
    ((struct event){.handle = ID(function),                                                        \
                    .size = (shape)->sharedMemBytes,                                               \
                    .grid = {(shape)->gridDimX, (shape)->gridDimY, (shape)->gridDimZ},             \
                    .block = {(shape)->blockDimX, (shape)->blockDimY, (shape)->blockDimZ}})

/* For emit only: what the event makes belongs to no context. */
#define FLAG_NO_CONTEXT ((uint64_t)1 << 63)

/* routes.c */
struct route {
    char *api; /* as users write it */
    void (*decoders[PHASES])(const struct call *call);
    bool per_thread, reads_error, launches;
};

CUptiResult subscribe(CUpti_CallbackFunc callback);
const struct route *route_of(bool in_runtime, CUpti_CallbackId id);
/* From now on cudaGetLastError and cudaPeekAtLastError get callbacks too. */
void follow_error_reads(void);

/* callbacks.c */
/* Fills in the event's thread, site and context, and feeds it to the checker. */
void emit_in_place(const struct call *call, struct event *event);
static inline void emit(const struct call *call, struct event event)
{
    emit_in_place(call, &event);
}

static inline void emit_handle(const struct call *call, enum event_kind kind,
                               enum object_kind object, uint64_t handle)
{
    emit(call, (struct event){kind, .object = object, .handle = handle});
}

/* Emits the event once the current call's failure has been reported. */
void emit_after_failure(struct event event);
/* Where the current call keeps the address of a __device__ variable that it has looked up. */
uint64_t *call_symbol(void);
/* Whether this thread is inside a CUDA call. */
bool in_cuda_call(void);
/* And whether the checker has been told of that call. */
bool call_is_announced(void);
/* Whether the thread's last event was this one, so that a polling loop has nothing new to say. */
bool repeats_last_use(uint64_t handle);

/* session.c: the process's checker, and the lock that guards it and all of this library's state. */
bool session_open(struct site *initialized);
void session_lock(void);
void session_unlock(void);
/* Whether this thread holds the lock, and has come back through a hook or a signal. */
bool session_reentered(void);
/* Takes the lock. The model is empty in a forked child. */
const struct model *session_lock_model(void);
/* These need the lock. The checker is NULL in a forked child until it calls CUDA. */
struct checker *session_checker(void);
void session_feed(struct event *event);
/* Takes the lock. */
void session_blind(const char *reason);

/* stacks.c. These take the lock. A runtime call has a frame of its own, which is left out. */
struct site *site_here(const char *api, bool in_runtime);
struct site *site_of_block(const struct heap_block *block);
void stacks_end_thread(void);

/* symbols.c */
enum { MAX_FRAMES = 48 };

struct stack_site {
    struct site site;
    bool in_runtime;
    size_t depth;
    uintptr_t addresses[]; /* each inside a call instruction */
};

void look_up_frames(struct site *site);
/* Whether the code is the driver's, CUPTI's or the checker's. Needs no lock. */
bool is_in_driver(uintptr_t address);
/* The caller frees the result. */
char *demangle(const char *name);

/* host.c: ordinary memory. These take the lock. */
void host_open(void);
/* What the model lacks about an address that a call is given. `may_probe` allows system calls. */
bool is_pageable(const struct call *call, uint64_t address, bool may_probe,
                 struct host_block *block);
/* False, and no fault, if any of it cannot be read. */
bool read_safely(void *to, uint64_t address, size_t size);
void watch_for_free(uint64_t address, uint64_t size);
void stop_watching(uint64_t address);
struct preload *preload(void); /* NULL if the program's environment has dropped it */

/* guards.c. These need the lock. */
void guards_update(void);
void guards_lift_all(void);
/* These take it. The second returns whether the instruction that faulted should run again. */
void on_io(uintptr_t address, size_t size, bool writes);
bool guards_admit_fault(uint64_t address, bool writes);

/* crashes.c. A handler of the program's is displaced only for the sake of a guard. */
void catch_faults(bool displace);

/* spare_stack.c. For a signal handler: the work gets a full stack, wherever the handler runs. */
void call_with_room(void (*work)(void *), void *argument, const ucontext_t *context);

/* forks.c: the first while loading is safe, the second in the child. */
void find_imports(void);
void redirect_imports(void);

/* progress.c: which launches have ended, in a form that survives a fault. */
uint64_t progress_number_launch(const struct call *call);
void progress_mark(const struct call *call, CUstream stream);
void progress_end_context(CUcontext context);
/* Emits EVENT_RAN for each, and returns whether all launches were followed. */
bool progress_emit(const struct call *call);

/* copies.c and launches.c, for the nodes of graphs. */
void emit_copy_3d(const struct call *call, struct event event, const CUDA_MEMCPY3D *box);
void emit_transfer(const struct call *call, struct event event);
void emit_launch(const struct call *call, struct event *event, void **parameters, void **extra);
void note_unload(void);

#endif
