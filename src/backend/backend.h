/* The table of operations that each kind of device fills in. A back end carries out orders and
 * decides nothing: arguments are already checked, and ordering is already settled.
 *
 * Any thread may call any operation. Those that return nothing are clean-up; they do what they can
 * and leave the thread's error message alone. */
#ifndef FERRY_BACKEND_BACKEND_H
#define FERRY_BACKEND_BACKEND_H

#include "base/error.h"
#include "base/strided.h"

#include <ferry/device.h>
#include <ferry/texture.h>

struct stream;
struct event;
struct graph;

/* An open device. Each back end extends it. */
struct context {
    const struct backend *backend;
    uint64_t identity; /* equal for two openings of the same device, and never reused */
    int ordinal;
    bool is_private;
};

enum place_kind { PLACE_HOST, PLACE_DEVICE, PLACE_ARRAY };

/* One side of a copy. */
struct place {
    enum place_kind kind;
    struct strided memory;   /* unless it is an array */
    struct context *context; /* whose memory it is; NULL for the one that copies */
    void *array;             /* a texture's storage, in a layout that only its device knows */
    size_t origin[3];        /* in the array; x is in bytes */
};

struct copy {
    struct place to, from;
    size_t extent[3];  /* x is in bytes */
    bool takes_source; /* `from` is the caller's again once the copy is issued */
};

struct launch {
    void *function;
    unsigned grid[3], block[3];
    size_t shared_bytes;
    void *parameters;
    size_t parameter_bytes;
};

/* Rows of device memory, each a repeat of a word of 1, 2 or 4 bytes to which they are aligned. */
struct word_fill {
    char *data;
    size_t row_bytes, width_bytes, height;
    size_t word_bytes;
    uint32_t word;
};

struct command {
    enum { COMMAND_LAUNCH, COMMAND_COPY, COMMAND_FILL } kind;
    union {
        struct launch launch;
        struct copy copy;
        struct word_fill fill;
    };
};

struct graph_node {
    const struct command *command;
    const unsigned *after; /* earlier nodes */
    size_t after_count;
};

/* Where a kernel comes from: exactly one of portable, image and foreign is set. */
struct kernel_source {
    const ferry_portable_kernel *portable;
    const void *image;
    size_t image_bytes;
    const char *name; /* in the image */
    void *foreign;    /* a kernel that the program loaded */
};

struct loaded_kernel {
    void *function;
    void *module; /* NULL if there is nothing to unload */
    const char *name;
    unsigned max_block_threads;
    size_t static_shared_bytes, dynamic_shared_bytes; /* the latter is what it allows so far */
    size_t parameter_count;                           /* these three: not for portable kernels */
    size_t parameter_offsets[FERRY_MAX_ARGS], parameter_bytes[FERRY_MAX_ARGS];
};

struct texture_storage {
    void *array;      /* NULL where the texels are plain memory, at `sampler` */
    uint64_t sampler; /* ferry_sampler.native */
};

/* What the driver knows of a raw pointer. */
struct pointer_info {
    enum { POINTER_PAGEABLE, POINTER_PINNED, POINTER_DEVICE, POINTER_MANAGED } kind;
    int ordinal;
    void *native_context; /* NULL if it belongs to none */
    char *begin;          /* of its allocation */
    size_t bytes;
};

struct backend {
    const char *name;
    bool is_host;   /* the CPU can reach all of its memory */
    bool has_fills; /* it takes COMMAND_FILL, which costs it less than a kernel */

    ferry_status (*count)(int *count);
    ferry_status (*describe)(int ordinal, ferry_device_info *info);
    ferry_status (*open)(int ordinal, bool is_private, struct context **context);
    void (*close)(struct context *context);
    /* Fails if the device is gone, or a fault has been seen. */
    ferry_status (*check)(struct context *context);
    ferry_status (*free_bytes)(struct context *context, size_t *bytes);
    /* Makes the context current for the user's code on this thread, until `unbind`. */
    ferry_status (*bind)(struct context *context);
    void (*unbind)(struct context *context);
    /* Lets copies on `context` reach the memory of `peer` directly, if they can. */
    void (*connect)(struct context *context, struct context *peer);

    ferry_status (*alloc)(struct context *context, size_t bytes, void **address);
    void (*free)(struct context *context, void *address, size_t bytes);
    /* `mapped` becomes the address for kernels, or NULL where the device cannot map. */
    ferry_status (*pin)(struct context *context, void *host, size_t bytes, void **mapped);
    void (*unpin)(struct context *context, void *host);
    ferry_status (*inspect)(const void *pointer, struct pointer_info *info);

    ferry_status (*stream_create)(struct context *context, struct stream **stream);
    void (*stream_destroy)(struct context *context, struct stream *stream);
    /* Asks whether all of its work has finished; with `wait`, waits until it has. */
    ferry_status (*stream_finish)(struct context *context, struct stream *stream, bool wait,
                                  bool *finished);
    ferry_status (*stream_after)(struct context *context, struct stream *stream,
                                 struct event *event);
    /* For the program's own streams: fails if work put on it now would not simply run. */
    ferry_status (*stream_check)(struct context *context, struct stream *stream);
    /* Has the stream write a word of mapped memory when it gets here. */
    ferry_status (*stream_stamp)(struct context *context, struct stream *stream, void *word,
                                 uint32_t value);

    ferry_status (*event_create)(struct context *context, bool timed, struct event **event);
    void (*event_destroy)(struct context *context, struct event *event);
    ferry_status (*event_record)(struct context *context, struct stream *stream,
                                 struct event *event);
    ferry_status (*event_finish)(struct context *context, struct event *event, bool wait,
                                 bool *finished);
    /* Between two timed events that have finished. */
    ferry_status (*event_elapsed)(struct context *context, struct event *from, struct event *to,
                                  int64_t *nanoseconds);

    /* The command is the caller's again on return. */
    ferry_status (*issue)(struct context *context, struct stream *stream,
                          const struct command *command);

    ferry_status (*kernel_load)(struct context *context, const struct kernel_source *source,
                                struct loaded_kernel *kernel);
    void (*kernel_unload)(struct context *context, void *module);
    ferry_status (*kernel_allow_shared)(struct context *context, void *function, size_t bytes);

    ferry_status (*texture_create)(struct context *context, const ferry_texture_desc *desc,
                                   size_t bytes, struct texture_storage *storage);
    void (*texture_destroy)(struct context *context, struct texture_storage storage, size_t bytes);

    /* The nodes' commands must stay where they are for as long as the graph is used. */
    ferry_status (*graph_create)(struct context *context, const struct graph_node *nodes,
                                 size_t count, struct graph **graph);
    void (*graph_destroy)(struct context *context, struct graph *graph);
    /* Tells the graph that a node's launch or fill has changed, in anything but its function. */
    ferry_status (*graph_update)(struct context *context, struct graph *graph, size_t node,
                                 const struct command *command);
    ferry_status (*graph_issue)(struct context *context, struct stream *stream,
                                struct graph *graph);
};

/* Calls an operation that takes a context. */
#define ON(context, operation, ...) (context)->backend->operation(context, ##__VA_ARGS__)

extern const struct backend ferry__cpu_backend, ferry__cuda_backend;

#endif
