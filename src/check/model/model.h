/* One process as the checker pictures it: handles, memory, graphs and the order of work.
 * Every part is bounded by what the program keeps alive, not by how long it runs. */
#ifndef FERRY_CHECK_MODEL_H
#define FERRY_CHECK_MODEL_H

#include "check/model/memory.h"
#include "check/model/signature.h"

/* A node of a graph: one use of memory, or a record or a wait. */
struct graph_item {
    uint64_t node;     /* zero if it was captured */
    struct site *site; /* NULL in a blank */
    enum event_kind kind;
    uint64_t event;
    struct use use; /* holds a reference */
};

struct graph {
    LIST(struct graph_item) items;
    struct table nodes; /* one more than the index at which each one's run of items begins */
    size_t unnamed;     /* items without a node that a change of an unknown node would remove */
    size_t blanks;      /* items that have been removed, and keep their place for now */
    bool executable;
};

/* Work that a capturing thread gave to a default stream, where it ran at once. */
struct stray {
    struct site *site;
    uint64_t kernel, address;
};

struct capture {
    uint64_t id, thread;
    struct site *began;
    struct graph graph;
    LIST(struct object *) streams; /* the first began it */
    LIST(struct stray) strays;
    bool blamed, escaped;
};

/* A stream's last wait, which may have ordered less than its author thought. */
struct last_wait {
    struct site *site;
    struct site *created; /* of the event, if it had never been recorded */
    struct site *recorded;
    struct site *lost; /* an earlier record, which nobody waited for */
    struct clock lost_clock;
    uint64_t doubt;
    uint64_t time; /* in events */
};

struct stream {
    bool blocking;
    struct lane *running, *captured;
    struct capture *capture;
    struct site *last_work;
    struct last_wait wait;
};

struct cuda_event {
    struct site *recorded;
    struct clock clock;
    const struct lane *lane; /* of the last record */
    uint64_t capture;        /* and its capture */
    bool opaque, shared, observed;
    struct site *lost;
    struct clock lost_clock;
    uint64_t doubt;
};

enum { MAX_DEVICES = 64 };

struct context {
    uint64_t device;
    LIST(struct object *) blocking_streams;
    struct clock retired; /* work of destroyed streams, which the default stream still waits for */
    uint64_t peers;       /* a bit for each device whose memory it may reach */
};

struct kernel {
    struct signature signature;
    uint64_t module;
    uint64_t outputs;     /* a bit for each parameter that was once given memory without data */
    uint64_t not_handles; /* and for each that was once given a number that is no texture */
    uint64_t last_pointer, last_integers; /* the second is a hash */
    bool takes_offset;                    /* its integers change while its pointer does not */
};

struct object {
    enum object_kind kind;
    uint64_t key, handle, context;
    struct site *created, *destroyed;
    bool blamed; /* its use after destruction has been reported */
    union {
        struct context as_context;
        struct stream as_stream;
        struct cuda_event as_event;
        struct kernel as_kernel;
        struct graph as_graph;
        struct {
            struct allocation *storage;    /* of an array, a texture or a surface; may be NULL */
            uint64_t texel, height, depth; /* of an array */
        };
    };
};

enum { DESTROYED_REMEMBERED = 4096 };

struct model {
    struct order order;
    struct memory memory;
    struct table objects[OBJECT_KINDS];
    struct grave {
        enum object_kind kind;
        uint64_t key;
    } graves[DESTROYED_REMEMBERED]; /* a ring */
    size_t next_grave;
    LIST(struct capture *) captures;
    uint64_t captures_begun;
    struct table graph_blocks; /* malloc blocks that graphs copy, by address */
    bool contexts_overlap;
};

/* objects.c. A texture's or a surface's handle means something only with its context. */
struct object *object_find(const struct model *model, enum object_kind kind, uint64_t handle,
                           uint64_t context);
struct object *object_create(struct model *model, const struct event *event);
void object_destroy(struct model *model, struct object *object, struct site *site);
/* From now on the handle counts as one that was made unseen. */
void object_forget(struct model *model, struct object *object);
/* "a stream" */
const char *object_noun(enum object_kind kind);
void model_free(struct model *model);

/* streams.c */
struct object *stream_find(struct model *model, const struct event *event, uint64_t handle);
/* The lane for the stream's next work, after what the legacy default stream makes it follow. */
struct lane *stream_lane(struct model *model, struct object *stream);
void stream_retire(struct model *model, struct object *stream);
void stream_record(struct model *model, struct object *stream, struct object *object,
                   struct site *site);
void stream_wait(struct model *model, struct object *stream, struct object *object,
                 struct site *site);
/* Others may learn, by means that cannot be seen, that the stream's work so far has ended. */
void stream_signal(struct model *model, struct object *stream, bool is_callback);
void model_synchronized(struct model *model, const struct event *event);
void model_thread_ended(struct model *model, uint64_t thread);

/* graphs.c */
void capture_begin(struct model *model, struct object *stream, const struct event *event);
void capture_join(struct model *model, uint64_t capture_id, struct object *stream);
/* Hands what was captured to the graph `handle`, unless that is zero. */
void capture_end(struct model *model, struct capture *capture, uint64_t handle);
/* The graph that an event's node belongs to, less what it did before if it is updated. */
struct graph *graph_for_node(struct model *model, const struct event *event);
void graph_add(struct graph *graph, struct graph_item item);
void graph_copy(struct model *model, const struct event *event);
void graph_clear(struct graph *graph);

/* An argument of a launch, and what the model knows of it. */
struct operand {
    const struct argument *argument;
    struct parameter parameter; /* zeros, unless the signature agrees with the arguments */
    bool declared;              /* it does agree */
    struct allocation *target;  /* what it would point into */
    struct object *sampler;     /* the texture or surface that it would name */
};

/* work.c */
struct work {
    const struct event *event;
    struct object *stream; /* NULL for a node of a graph */
    struct object *kernel;
    struct launch_size size;
    bool signals; /* a kernel that may tell the CPU how far it is */
    size_t operand_count, use_count;
    struct operand operands[MAX_ARGUMENTS];
    struct use uses[MAX_ARGUMENTS];
};

#define EACH_OPERAND(operand, work)                                                                \
    const struct operand *operand = (work)->operands;                                              \
    operand < (work)->operands + (work)->operand_count;                                            \
    operand++

/* The memory at one end of a copy or a fill, live or freed. NULL if it is not CUDA's. */
struct allocation *side_allocation(const struct model *model, const struct side *side);
struct region side_region(const struct model *model, const struct event *event,
                          const struct side *side);
void work_describe(struct model *model, struct work *work, const struct event *event);

/* launch.c */
void launch_describe(struct model *model, struct work *work);
/* Whether the operand has the type of a texture or a surface, and has never been anything else. */
bool may_be_sampler(const struct work *work, const struct operand *operand);
struct object *sampler_find(const struct model *model, uint64_t handle, uint64_t context);
bool threads_match(const struct launch_size *size, uint64_t count);
bool integers_match(const struct launch_size *size, uint64_t count);

#endif
