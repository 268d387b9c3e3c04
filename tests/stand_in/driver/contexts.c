/* Contexts, and each thread's stack of them. As in the real driver, a primary context keeps its
 * handle when it is reset, and a new context may get the handle of a destroyed one: only their ids
 * tell them apart. */
#include "driver.h"

static struct context contexts[MAX_CONTEXTS]; /* the primary ones come first */
static thread_local struct context *stack[64];
static thread_local size_t depth;

struct context *current_context(void)
{
    return depth > 0 ? stack[depth - 1] : NULL;
}

static bool is_context(const struct context *context)
{
    return (uintptr_t)context - (uintptr_t)contexts < sizeof contexts;
}

CUresult check_context(const struct context *context)
{
    if (!is_context(context))
        return REFUSE(CUDA_ERROR_INVALID_CONTEXT, context ? "no such context" : "no context");
    if (context->id == 0)
        return REFUSE(CUDA_ERROR_CONTEXT_IS_DESTROYED, "the context was destroyed");
    return CUDA_SUCCESS;
}

size_t list_contexts(char *text, size_t capacity)
{
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(contexts); i++) {
        for (unsigned retain = 0; retain < contexts[i].retains; retain++)
            count += append_line(text, capacity, "context", "cuDevicePrimaryCtxRetain");
        if (i >= MAX_GPUS && contexts[i].id)
            count += append_line(text, capacity, "context", "cuCtxCreate");
    }
    return count;
}

static CUresult start_context(struct context *context, CUdevice gpu)
{
    static unsigned long long last_id;
    TRY(sticky_fault);
    if (settings.mode[gpu] == TAKEN)
        return CUDA_ERROR_DEVICE_UNAVAILABLE;
    if (settings.mode[gpu] == PROHIBITED)
        return CUDA_ERROR_UNKNOWN; /* as cuda.h has it */
    *context = (struct context){.id = ++last_id, .gpu = gpu, .retains = context->retains};
    return CUDA_SUCCESS;
}

static void end_context(struct context *context)
{
    wait_for_context(context);
    destroy_objects_of(context);
    context->id = 0;
}

static void push(struct context *context)
{
    if (depth == COUNT_OF(stack))
        misuse("%zu contexts were pushed and never popped", depth);
    stack[depth++] = context;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *handle, CUdevice gpu)
{
    ENTER(0);
    TRY(check_gpu(gpu));
    if (contexts[gpu].id == 0)
        TRY(start_context(&contexts[gpu], gpu));
    contexts[gpu].retains++;
    *handle = (CUcontext)&contexts[gpu];
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice gpu)
{
    ENTER(RELEASES);
    TRY(check_gpu(gpu));
    struct context *primary = &contexts[gpu];
    if (primary->retains == 0)
        misuse("the primary context of GPU %d is released more often than it was retained", gpu);
    /* Another thread may retain it during the wait. */
    if (primary->retains == 1)
        wait_for_context(primary);
    if (--primary->retains == 0) {
        abort_on_leaks(primary);
        end_context(primary);
    }
    return released();
}

CUresult cuDevicePrimaryCtxReset(CUdevice gpu)
{
    ENTER(0);
    TRY(check_gpu(gpu));
    end_context(&contexts[gpu]);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice gpu, unsigned *flags, int *active)
{
    ENTER(0);
    TRY(check_gpu(gpu));
    *flags = 0;
    *active = contexts[gpu].id != 0;
    return CUDA_SUCCESS;
}

CUresult cuCtxCreate_v2(CUcontext *handle, unsigned flags, CUdevice gpu)
{
    ENTER(UNSAFE);
    TRY(check_gpu(gpu));
    REQUIRE(flags <= CU_CTX_FLAGS_MASK);
    for (size_t i = MAX_GPUS; i < COUNT_OF(contexts); i++) {
        if (contexts[i].id != 0)
            continue;
        TRY(start_context(&contexts[i], gpu));
        push(&contexts[i]);
        *handle = (CUcontext)&contexts[i];
        return CUDA_SUCCESS;
    }
    return REFUSE(CUDA_ERROR_OUT_OF_MEMORY, "there are too many contexts");
}

CUresult cuCtxDestroy(CUcontext handle)
{
    ENTER(RELEASES);
    struct context *context = (struct context *)handle;
    if (check_context(context) != CUDA_SUCCESS || context < &contexts[MAX_GPUS])
        misuse("%p is no live context from cuCtxCreate", (void *)handle);
    end_context(context);
    if (current_context() == context)
        depth--;
    return released();
}

CUresult cuCtxPushCurrent(CUcontext handle)
{
    ENTER(NEVER_FAILS);
    REQUIRE(handle);
    if (!is_context((struct context *)handle))
        return CUDA_ERROR_INVALID_CONTEXT;
    push((struct context *)handle);
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *handle)
{
    ENTER(NEVER_FAILS);
    if (depth == 0)
        return REFUSE(CUDA_ERROR_INVALID_CONTEXT, "no context is current");
    depth--;
    if (handle)
        *handle = (CUcontext)stack[depth];
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext handle)
{
    ENTER(0);
    if (handle && !is_context((struct context *)handle))
        return CUDA_ERROR_INVALID_CONTEXT;
    depth -= depth > 0;
    if (handle)
        push((struct context *)handle);
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *handle)
{
    ENTER(NEVER_FAILS);
    *handle = (CUcontext)current_context();
    return CUDA_SUCCESS;
}

CUresult cuCtxGetId(CUcontext handle, unsigned long long *id)
{
    ENTER(NEVER_FAILS);
    const struct context *context = handle ? (struct context *)handle : current_context();
    TRY(check_context(context));
    *id = context->id;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *gpu)
{
    ENTER(NEEDS_CONTEXT);
    *gpu = current_context()->gpu;
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void)
{
    ENTER(IN_CONTEXT | UNSAFE);
    TRY(forbid_captures_in(current_context(), false, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED));
    wait_for_context(current_context());
    return sticky_fault;
}

bool can_reach(const struct context *from, const struct context *owner)
{
    return from->gpu == owner->gpu || from->peers[owner - contexts] == owner->id;
}

CUresult cuCtxEnablePeerAccess(CUcontext handle, unsigned flags)
{
    ENTER(IN_CONTEXT | UNSAFE);
    struct context *context = current_context(), *peer = (struct context *)handle;
    REQUIRE(flags == 0);
    if (check_context(peer) != CUDA_SUCCESS || peer == context)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (!settings.peers || peer->gpu == context->gpu)
        return CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
    if (can_reach(context, peer))
        return CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
    context->peers[peer - contexts] = peer->id;
    return CUDA_SUCCESS;
}
