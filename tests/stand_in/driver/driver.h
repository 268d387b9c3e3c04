/* What the stand-in's files share. One lock guards all of it, and is held throughout each driver
 * call except while it waits. */
#ifndef FERRY_STAND_IN_DRIVER_H
#define FERRY_STAND_IN_DRIVER_H

#include "stand_in/driver_api.h"

#include <ferry/kernel_abi.h>

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define TRY(call)                                                                                  \
    do {                                                                                           \
        CUresult tried = (call);                                                                   \
        if (tried != CUDA_SUCCESS)                                                                 \
            return tried;                                                                          \
    } while (0)

/* settings.c */

#define MAX_GPUS 8
enum mode { SHARED, EXCLUSIVE, TAKEN, PROHIBITED };

extern struct settings {
    long gpus, version, init, peers, delay, leaks, log;
    char fault[64];
    long memory[MAX_GPUS], map[MAX_GPUS], mode[MAX_GPUS];
} settings;

void apply_settings(const char *list);

/* calls.c */

extern pthread_mutex_t driver_lock;
extern CUresult sticky_fault;

enum call_traits {
    BEFORE_INIT = 1,   /* works without cuInit */
    NEEDS_CONTEXT = 2, /* needs a live current context */
    SEES_FAULT = 4,    /* repeats the error of a kernel that faulted */
    UNSAFE = 8,        /* is prohibited during a stream capture, unless the mode allows it */
    RELEASES = 16,     /* does its job even when made to fail, and ends with released() */
    NEVER_FAILS = 32,  /* cannot be made to fail */
    IN_CONTEXT = NEEDS_CONTEXT | SEES_FAULT
};

CUresult enter(const char *name, unsigned traits);
void leave(const CUresult *entered);
CUresult released(void);

/* Starts a driver call: takes the lock until the function returns, and makes the common checks. */
#define ENTER(traits)                                                                              \
    CUresult entered __attribute__((cleanup(leave))) = enter(__func__, traits);                    \
    if (entered != CUDA_SUCCESS)                                                                   \
    return entered

void lock_driver(void);
void unlock_driver(void);
const char *current_call(void);

/* errors.c */

/* Logs the reason, and gives `result`. */
#define REFUSE(result, ...) (log_refusal(result, __VA_ARGS__), result)
#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition))                                                                          \
            return REFUSE(CUDA_ERROR_INVALID_VALUE, "needs %s", #condition);                       \
    } while (0)

void log_refusal(CUresult result, const char *format, ...) __attribute__((format(printf, 2, 3)));
[[noreturn]] void misuse(const char *format, ...) __attribute__((format(printf, 1, 2)));
void *zeroed(size_t bytes) __attribute__((returns_nonnull));

/* contexts.c */

#define MAX_CONTEXTS 128

struct context {
    unsigned long long id; /* zero once destroyed */
    int gpu;
    unsigned retains;                       /* of a primary context */
    unsigned long long peers[MAX_CONTEXTS]; /* the id of each whose memory it was given */
};

struct context *current_context(void);
CUresult check_context(const struct context *context);
CUresult check_gpu(CUdevice gpu);
bool can_reach(const struct context *from, const struct context *owner);
size_t list_contexts(char *text, size_t capacity);

/* objects.c */

enum kind { MEMORY, ARRAY, TEXTURE, STREAM, EVENT, MODULE, FUNCTION, KERNEL, GRAPH, NODE, EXEC };

/* Starts everything that has a handle. Handles are never reused, so a stale one is always caught.
 */
struct object {
    void *handle;
    enum kind kind;
    struct context *context; /* which destroys it, or NULL */
    const char *made_by;     /* NULL for what the program need not release */
    unsigned queued_uses;
    void (*dispose)(struct object *object);
    LIST_ENTRY(object) link;
};

/* Gives the object a handle, unless it has one, and returns it. */
void *add_object(struct object *object, enum kind kind, struct context *context,
                 void (*dispose)(struct object *object));
void *find_object(const void *handle, enum kind kind);
void *object_of(const void *handle, enum kind kind) __attribute__((returns_nonnull));
void destroy_object(struct object *object);
/* Waits for the context's work first, as the real driver does for memory and code. */
void destroy_when_idle(struct object *object);
void destroy_objects_of(const struct context *context);
CUresult check_owner_is_current(const struct object *object);
void free_object(struct object *object);
size_t append_line(char *text, size_t capacity, const char *what, const char *made_by);
void abort_on_leaks(const struct context *context);

/* memory.c */

enum memory_kind { ON_DEVICE, MANAGED, PINNED, REGISTERED };

struct memory {
    struct object object;
    enum memory_kind kind;
    char *start;
    size_t bytes;
    bool mapped;
};

/* The allocation that holds an address, or NULL for pageable memory. */
struct memory *memory_at(const void *address);
bool memory_holds(const struct memory *memory, const void *address, size_t bytes);
/* The allocation through which a context's kernels reach these bytes, or NULL. */
struct memory *reachable_memory(const struct context *context, const void *address, size_t bytes);
CUresult take_gpu_memory(int gpu, size_t bytes, char **start);
void return_gpu_memory(int gpu, size_t bytes, char *start);

/* arrays.c */

#define MAX_TEXTURE_2D_WIDTH 131072
#define MAX_TEXTURE_2D_HEIGHT 65536
#define MAX_TEXTURE_3D_SIDE 16384

struct array {
    struct object object;
    CUDA_ARRAY3D_DESCRIPTOR shape;
    size_t texel_bytes, bytes;
    char *texels;
    struct texture *texture;
};

struct texture {
    struct object object;
    struct array *array;
    CUDA_TEXTURE_DESC sampling;
};

/* Aborts unless a kernel's sampler says what the texture object would do on a GPU. */
void check_sampler(const struct texture *texture, const ferry_sampler *sampler);

/* streams.c */

#define MAX_USES 40

/* One piece of queued work. It starts a larger block, which holds no pointer into itself. */
struct work {
    size_t bytes;
    /* Notes what the work uses, each time that it is queued. */
    void (*bind)(struct work *work, const struct context *context);
    /* Runs without the lock. Any result but success is a fault. */
    CUresult (*run)(struct work *work);
    /* Runs with the lock, even after a fault. */
    void (*settle)(struct work *work);
    struct object *uses[MAX_USES];
    size_t use_count;
    unsigned long long ticket;
    STAILQ_ENTRY(work) link;
};

struct stream {
    struct object object;
    unsigned long long id;
    enum flavour { NON_BLOCKING, BLOCKING, LEGACY } flavour;
    pid_t thread; /* that a per-thread stream belongs to */
    unsigned references;
    bool has_thread, destroyed;
    STAILQ_HEAD(, work) queue; /* the head stays while it runs */
    unsigned long long last_ticket;
    pthread_cond_t has_work;
    struct capture *capture;
    LIST_ENTRY(stream) link;
};

/* The work of a stream up to a ticket. It holds a reference; zero has always been reached. */
struct point {
    struct stream *stream;
    unsigned long long ticket;
};

void *new_work(size_t bytes) __attribute__((returns_nonnull));
void *copy_work(const struct work *work);
void use_object(struct work *work, struct object *object);
CUresult find_stream(CUstream handle, struct stream **stream);
/* Queues or captures the work, and takes it over even on failure. */
CUresult submit(struct stream *stream, struct work *work);
CUresult join_default_stream(struct stream *stream);
void queue_wait(struct stream *stream, struct point point);
void move_to_end(struct point *point, struct stream *stream);
void drop_point(struct point *point);
bool reached(struct point point);
CUresult wait_for_point(struct point point);
CUresult wait_for_stream(struct stream *stream);
void wait_for_context(const struct context *context);
void raise_fault(CUresult fault);

/* capture.c */

CUresult check_capture_allows_unsafe_call(void);
/* Each fails, and invalidates the capture, if the stream, or one of the context, is capturing. */
CUresult forbid_capture(struct stream *stream, CUresult result);
CUresult forbid_captures_in(const struct context *context, bool blocking_only, CUresult result);
CUresult capture_work(struct capture *capture, struct work *work);
void abandon_capture(struct stream *stream);

/* graphs.c */

struct graph *new_graph(void);
void append_to_graph(struct graph *graph, struct work *work);

/* copies.c */

CUresult make_graph_copy(const CUDA_MEMCPY3D *copy, const struct context *context,
                         struct work **work);
CUresult make_fill(const CUDA_MEMSET_NODE_PARAMS *fill, const struct context *context,
                   struct work **work);
/* The real driver may allow a row to change its length too, but does not promise to. */
bool can_become_fill(const struct work *work, const CUDA_MEMSET_NODE_PARAMS *fill);

/* modules.c */

#define MAX_BLOCK_THREADS 1024
#define DEFAULT_SHARED_BYTES (48 * 1024)
#define MAX_SHARED_BYTES (227 * 1024)

struct function {
    struct object object;
    char name[128];
    const ferry_portable_kernel *portable; /* or else */
    const struct stand_in_kernel *twin;
    int max_shared_bytes;
    struct module *module;
    LIST_ENTRY(function) link;
};

/* Gives where a parameter starts, or with the count of parameters, where the last one ends. */
size_t parameter_offset(const struct function *function, size_t index);
size_t parameter_bytes(const struct function *function, size_t index);
size_t parameter_count(const struct function *function);

/* portable.c */

const ferry_portable_kernel *find_portable_kernel(const void *image, const char *gpu_name);
/* Returns false if the kernel would touch memory that it cannot reach. */
bool bind_portable(struct work *work, const struct context *context,
                   const ferry_portable_kernel *kernel, const char *parameters);
void stamp_portable(const void *parameters);
void run_portable(const ferry_portable_kernel *kernel, const void *parameters, size_t blocks);

/* launch.c */

CUresult make_launch(const CUDA_KERNEL_NODE_PARAMS *shape, struct work **work);
bool is_launch(const struct work *work);

#endif
