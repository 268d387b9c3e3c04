/* The CUDA driver, loaded at run time, and what the files of its back end share. */
#ifndef FERRY_BACKEND_CUDA_DRIVER_H
#define FERRY_BACKEND_CUDA_DRIVER_H

#include "backend/backend.h"

#include <cuda.h>

#include "backend/cuda/symbols.h"

struct driver {
#define DECLARE(name) typeof(name) *name;
    BASIC_SYMBOLS(DECLARE)
    OTHER_SYMBOLS(DECLARE)
#undef DECLARE
    /* cuLogsDumpToMemory, which drivers before CUDA 12.9 lack. */
    CUresult (*dump_logs)(void *iterator, char *buffer, size_t *bytes, unsigned flags);
    int version;
    _Atomic CUresult fault; /* the first one seen; not every driver call would repeat it */
};
extern struct driver ferry__driver;
#define cu ferry__driver

/* Loads and initializes the driver, once it has succeeded. */
ferry_status ferry__driver_load(void);
COLD ferry_status ferry__driver_failure(CUresult result, const char *function);

static inline ferry_status driver_status(CUresult result, const char *function)
{
    if (result == CUDA_SUCCESS)
        return FERRY_OK;
    ferry_status status = ferry__driver_failure(result, function);
    if (status == FERRY_OK)
        unreachable();
    return status;
}
#define DRIVER(function, ...) driver_status(cu.function(__VA_ARGS__), #function)

/* At exit the driver takes itself apart, and a thread that is inside it crashes. So exit waits for
 * those between these two calls, and no more get in. WITHIN does this too. */
ferry_status ferry__driver_enter(void);
void ferry__driver_leave(void);
#define UNLESS_EXITING(expression)                                                                 \
    __extension__({                                                                                \
        ferry_status guarded_ = ferry__driver_enter();                                             \
        if (guarded_ == FERRY_OK) {                                                                \
            guarded_ = (expression);                                                               \
            ferry__driver_leave();                                                                 \
        }                                                                                          \
        guarded_;                                                                                  \
    })

struct cuda_context {
    struct context base;
    CUcontext native;
    CUdevice device;
    bool retained; /* it holds a reference to the primary context */
    bool can_map;
    _Atomic uint64_t known_stream; /* 1 + the id of the last stream that was found to be its own */
    struct cuda_context *next_located;
};

static inline struct cuda_context *as_cuda(const struct context *context)
{
    return (struct cuda_context *)context;
}

/* Between enter and leave the context is current. Relaxing the thread's capture mode keeps calls
 * that allocate, wait or ask from breaking a graph capture that the program has under way. */
struct scope {
    bool pushed, relaxed;
    CUstreamCaptureMode mode;
};
ferry_status ferry__cuda_enter(struct context *context, bool relax, struct scope *scope);
void ferry__cuda_leave(struct scope *scope);

#define WITHIN_(context, relax, expression)                                                        \
    __extension__({                                                                                \
        struct scope scope_;                                                                       \
        ferry_status within_ = ferry__cuda_enter(context, relax, &scope_);                         \
        if (within_ == FERRY_OK) {                                                                 \
            within_ = (expression);                                                                \
            ferry__cuda_leave(&scope_);                                                            \
        }                                                                                          \
        within_;                                                                                   \
    })
/* Evaluates a status under the context. The second form is for calls that only queue work. */
#define WITHIN(context, expression) WITHIN_(context, true, expression)
#define QUEUE_WITHIN(context, expression) WITHIN_(context, false, expression)
/* Destroys something, unless its context has taken it along already. */
#define CLEAN_UP(context, function, ...) QUIETLY(WITHIN(context, DRIVER(function, __VA_ARGS__)))

/* cuda.c */
ferry_status ferry__cuda_refuse_capture(CUstream stream);

/* context.c */
ferry_status ferry__cuda_count(int *count);
ferry_status ferry__cuda_describe(int ordinal, ferry_device_info *info);
ferry_status ferry__cuda_open(int ordinal, bool is_private, struct context **context);
void ferry__cuda_close(struct context *context);
void ferry__cuda_connect(struct context *context, struct context *peer);
/* Describes a context that exists already, without keeping it alive. */
ferry_status ferry__cuda_adopt(CUcontext native, struct cuda_context **context);

/* command.c */
ferry_status ferry__cuda_issue(struct context *context, struct stream *stream,
                               const struct command *command);
ferry_status ferry__cuda_graph_create(struct context *context, const struct graph_node *nodes,
                                      size_t count, struct graph **graph);
void ferry__cuda_graph_destroy(struct context *context, struct graph *graph);
ferry_status ferry__cuda_graph_update(struct context *context, struct graph *graph, size_t node,
                                      const struct command *command);
ferry_status ferry__cuda_graph_issue(struct context *context, struct stream *stream,
                                     struct graph *graph);

/* module.c */
ferry_status ferry__cuda_kernel_load(struct context *context, const struct kernel_source *source,
                                     struct loaded_kernel *kernel);

/* texture.c */
ferry_status ferry__cuda_texture_create(struct context *context, const ferry_texture_desc *desc,
                                        size_t bytes, struct texture_storage *storage);
void ferry__cuda_texture_destroy(struct context *context, struct texture_storage storage,
                                 size_t bytes);

#endif
