/* Kernel launches, and what can be read from their parameters. */
#include "check/capture/capture.h"

enum { MAX_PARAMETERS = 1024 };

struct place {
    size_t offset, size;
};

/* A CUfunction or a CUkernel. Asking the driver costs microseconds, so it is asked once. */
struct function {
    char *name;
    uint64_t unloads; /* how many there had been when it was described */
    LIST(struct place) parameters;
};

static struct table functions; /* under the session's lock */
static _Atomic uint64_t unloads;

void note_unload(void)
{
    unloads++;
}

static void function_free(struct function *function)
{
    if (!function)
        return;
    free(function->name);
    LIST_FREE(function->parameters);
    free(function);
}

static const char *name_of(CUfunction handle, bool *is_kernel)
{
    const char *name = NULL;
    *is_kernel = cuFuncGetName(&name, handle) != CUDA_SUCCESS;
    return !*is_kernel || cuKernelGetName(&name, (CUkernel)handle) == CUDA_SUCCESS ? name : NULL;
}

/* Without a module, the function's context is unknown. */
static void describe(const struct call *call, CUfunction handle, CUmodule module)
{
    bool is_kernel;
    const char *name = name_of(handle, &is_kernel);
    if (!name)
        return;
    struct function *function = zeroed(sizeof *function);
    function->name = copy_text(name);
    function->unloads = unloads;
    for (size_t i = 0, offset, size; i < MAX_PARAMETERS; i++) {
        if ((is_kernel ? cuKernelGetParamInfo((CUkernel)handle, i, &offset, &size)
                       : cuFuncGetParamInfo(handle, i, &offset, &size)) != CUDA_SUCCESS)
            break;
        LIST_ADD(function->parameters, (struct place){offset, size});
    }
    char *signature = demangle(name);
    emit(call, (struct event){EVENT_CREATE, module ? 0 : FLAG_NO_CONTEXT, .object = OBJECT_KERNEL,
                              .handle = ID(handle), .source = ID(module), .name = signature});
    free(signature);
    session_lock();
    function_free(table_set(&functions, ID(handle), function));
    session_unlock();
}

/* A handle that is given out after an unload may be an old one with a new meaning. */
static bool drop_if_stale(const struct call *call, const void *handle)
{
    session_lock();
    struct function *function = table_get(&functions, ID(handle));
    bool stale = function && function->unloads != unloads;
    if (stale)
        function_free(table_set(&functions, ID(handle), NULL));
    session_unlock();
    if (stale)
        emit_handle(call, EVENT_FORGET, OBJECT_KERNEL, ID(handle));
    return stale || !function;
}

static void got_function(const struct call *call, CUfunction handle, CUmodule module)
{
    if (drop_if_stale(call, handle))
        describe(call, handle, module);
}

/* Copies the places, since another thread may replace the entry. Returns their number. */
static size_t places_of(const struct call *call, CUfunction handle,
                        struct place places[MAX_ARGUMENTS])
{
    const char *name = call->kernel_name ? call->kernel_name : name_of(handle, &(bool){0});
    for (bool described = false;; described = true) {
        session_lock();
        const struct function *function = table_get(&functions, ID(handle));
        bool known = function && (described || function->unloads == unloads || !name ||
                                  strcmp(function->name, name) == 0);
        size_t count = known ? smaller(function->parameters.count, MAX_ARGUMENTS) : 0;
        for (size_t i = 0; i < count; i++)
            places[i] = function->parameters.items[i];
        session_unlock();
        if (known || described)
            return count;
        describe(call, handle, NULL);
    }
}

struct bounds {
    uint64_t lowest, end;
};

/* In a small struct anything that looks like an address counts. In a large one, only what could be
 * CUDA's memory does. */
static struct bounds bounds_for(size_t struct_size)
{
    if (struct_size <= TRUSTED_STRUCT_SIZE)
        return (struct bounds){(uint64_t)1 << 32, (uint64_t)1 << 48};
    const struct memory *memory = &session_lock_model()->memory;
    struct bounds bounds = {memory->lowest, memory->end};
    session_unlock();
    return bounds;
}

struct arguments {
    struct argument items[MAX_ARGUMENTS];
    size_t count;
};

static void add_argument(const struct call *call, struct arguments *arguments,
                         struct argument argument)
{
    bool whole = argument.size == sizeof(uint64_t);
    if ((whole || (argument.size > sizeof(uint64_t) && argument.size <= TRUSTED_STRUCT_SIZE)) &&
        argument.value >> 48 == 0 &&
        is_pageable(call, argument.value, whole && argument.value >> 22 != 0, &argument.block))
        argument.memory = MEMORY_PAGEABLE;
    arguments->items[arguments->count++] = argument;
}

/* `room` is how many arguments this parameter may become: at least one. */
static void add_parameter(const struct call *call, struct arguments *arguments, size_t index,
                          const char *bytes, size_t size, size_t room)
{
    struct argument argument = {index, size};
    size_t first = arguments->count;
    if (size > sizeof argument.value) {
        struct bounds bounds = bounds_for(size);
        for (size_t at = 0; at + sizeof argument.value <= size; at += sizeof argument.value) {
            memcpy(&argument.value, bytes + at, sizeof argument.value);
            if (argument.value - bounds.lowest < bounds.end - bounds.lowest &&
                arguments->count - first < room)
                add_argument(call, arguments, argument);
        }
    }
    if (arguments->count > first)
        return;
    argument.value = 0;
    if (size <= sizeof argument.value)
        memcpy(&argument.value, bytes, size);
    add_argument(call, arguments, argument);
}

/* The driver also takes all parameters in one buffer. */
static const char *packed_parameters(void **extra, size_t *size)
{
    const char *buffer = NULL;
    for (; extra && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            buffer = extra[1];
        else if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE && extra[1])
            *size = *(const size_t *)extra[1];
        else
            return NULL;
    }
    return buffer;
}

void emit_launch(const struct call *call, struct event *event, void **parameters, void **extra)
{
    struct place places[MAX_ARGUMENTS];
    CUfunction function = (CUfunction)(uintptr_t)event->handle;
    size_t count = function ? places_of(call, function, places) : 0;
    size_t packed_size = 0;
    const char *packed = parameters ? NULL : packed_parameters(extra, &packed_size);
    struct arguments arguments;
    arguments.count = 0;
    for (size_t i = 0; i < count; i++) {
        bool is_packed = packed && places[i].offset + places[i].size <= packed_size;
        const char *bytes = parameters  ? parameters[i]
                            : is_packed ? packed + places[i].offset
                                        : NULL;
        if (!bytes)
            break;
        add_parameter(call, &arguments, i, bytes, places[i].size,
                      MAX_ARGUMENTS - arguments.count - (count - 1 - i));
    }
    event->kind = EVENT_LAUNCH;
    event->arguments = arguments.items;
    event->argument_count = arguments.count;
    emit_in_place(call, event);
    event->arguments = NULL;
}

static void launching(const struct call *call, struct event *event, CUstream stream,
                      void **parameters, void **extra)
{
    event->stream = stream_id(call, stream);
    event->serial = progress_number_launch(call);
    emit_launch(call, event, parameters, extra);
}

/* The runtime's function is no handle of the driver's, so its parameters stay unread. */
static void refused_launch(const struct call *call, const void *function, dim3 grid, dim3 block,
                           size_t shared, CUstream stream)
{
    emit(call, (struct event){EVENT_LAUNCH, .handle = ID(function),
                              .stream = stream_id(call, stream), .grid = {grid.x, grid.y, grid.z},
                              .block = {block.x, block.y, block.z}, .size = shared});
}

/* clang-format off */
#define CALLS(ON) \
    ON(AFTER, cuModuleGetFunction, got_function(call, *p->hfunc, p->hmod)) \
    ON(AFTER, cuKernelGetFunction, drop_if_stale(call, *p->pFunc)) \
    ON(AFTER, cuLibraryGetKernel, drop_if_stale(call, *p->pKernel)) \
    ON(AFTER, cuModuleEnumerateFunctions, for (size_t i = 0; i < p->numFunctions; i++) drop_if_stale(call, p->functions[i])) \
    ON(AFTER, cuLibraryEnumerateKernels, for (size_t i = 0; i < p->numKernels; i++) drop_if_stale(call, p->kernels[i])) \
    ON(BEFORE, cuLaunchKernel, launching(call, &LAUNCH_OF(p->f, p), p->hStream, p->kernelParams, p->extra)) \
    ON(AFTER, cuLaunchKernel, progress_mark(call, p->hStream)) \
    ON(BEFORE, cuLaunchCooperativeKernel, launching(call, &LAUNCH_OF(p->f, p), p->hStream, p->kernelParams, NULL)) \
    ON(AFTER, cuLaunchCooperativeKernel, progress_mark(call, p->hStream)) \
    ON(BEFORE, cuLaunchKernelEx, if (p->config) launching(call, &LAUNCH_OF(p->f, p->config), p->config->hStream, p->kernelParams, p->extra)) \
    ON(AFTER, cuLaunchKernelEx, launched_with(call, p->config)) \
    ON(REFUSED, cudaLaunchKernel_v7000, refused_launch(call, p->func, p->gridDim, p->blockDim, p->sharedMem, p->stream)) \
    ON(REFUSED, cudaLaunchCooperativeKernel_v9000, refused_launch(call, p->func, p->gridDim, p->blockDim, p->sharedMem, p->stream)) \
    ON(REFUSED, cudaLaunchKernelExC_v11060, if (p->config) refused_launch(call, p->func, p->config->gridDim, p->config->blockDim, p->config->dynamicSmemBytes, p->config->stream))
/* clang-format on */

/* A launch can record an event of its own. */
static void launched_with(const struct call *call, const CUlaunchConfig *config)
{
    for (const CUlaunchAttribute *each = config->attrs;
         each && each < config->attrs + config->numAttrs; each++) {
        CUevent event = each->id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT
                            ? each->value.programmaticEvent.event
                        : each->id == CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT
                            ? each->value.launchCompletionEvent.event
                            : NULL;
        if (event)
            emit(call, (struct event){EVENT_RECORD, .handle = ID(event),
                                      .stream = stream_id(call, config->hStream)});
    }
    progress_mark(call, config->hStream);
}

DECODERS(launch_decoders, CALLS);
