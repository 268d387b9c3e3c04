/* What the checker knows of a program: a stream of events, live or from a recording.
 *
 * Work, frees and destructions are announced before the driver sees them, since it may crash on
 * them or hand the address to another thread; EVENT_FAILED follows if the call is refused.
 * Creations and completed waits are announced afterwards. */
#ifndef FERRY_CHECK_EVENT_H
#define FERRY_CHECK_EVENT_H

#include <stddef.h>
#include <stdint.h>

struct frame {
    char *module, *function, *file; /* each may be NULL */
    uint64_t line, offset;
};

/* A call and the stack that it was made from. Sites live as long as their process. */
struct site {
    uint64_t id;
    const char *api;
    struct frame *frames; /* innermost first; read them through site_frames */
    size_t frame_count;
    void (*look_up)(struct site *site); /* NULL once the frames are filled in */
};

/* Source lines cost milliseconds, so they are looked up only for sites that are shown. */
static inline const struct frame *site_frames(struct site *site, size_t *count)
{
    if (site->look_up)
        site->look_up(site);
    *count = site->frame_count;
    return site->frames;
}

/* Each kind lists the fields that it uses besides `thread`, `site` and `context`. */
enum event_kind {
    EVENT_START, /* FLAG_FORKED; the site is where CUDA was initialized */
    EVENT_EXIT,  /* code; FLAG_FINAL once every exit handler has run */
    EVENT_THREAD_END,
    EVENT_CREATE,        /* object, handle, and what struct object keeps for that kind */
    EVENT_DESTROY,       /* object, handle */
    EVENT_USE,           /* object, handle: any other call that is given the handle */
    EVENT_ALLOCATE,      /* memory, address, size; to.pitch and width; stream; source: a module */
    EVENT_FREE,          /* memory: what the call is meant for; address; size; stream */
    EVENT_FORGET,        /* address, or object and handle: taken over by something unseen */
    EVENT_COPY,          /* to, from, width, height, depth, stream, FLAG_BLOCKING */
    EVENT_FILL,          /* to, width, height, depth, stream */
    EVENT_LAUNCH,        /* handle, grid, block, size: shared memory, arguments, stream, serial */
    EVENT_RECORD,        /* handle, stream */
    EVENT_WAIT,          /* handle, stream */
    EVENT_SYNCHRONIZED,  /* object, handle: the CPU has seen this stream, event or context finish */
    EVENT_SIGNAL,        /* stream: tells others how far it is; FLAG_CALLBACK */
    EVENT_UNKNOWN_WAIT,  /* stream, or else every stream: waits for something unseen */
    EVENT_BEGIN_CAPTURE, /* stream */
    EVENT_END_CAPTURE,   /* stream, graph */
    EVENT_COPY_GRAPH,    /* source: a graph; graph; node, if as a child; FLAG_EXECUTABLE */
    EVENT_FORGET_NODE,   /* graph, node: changed in a way that is not followed */
    EVENT_LAUNCH_GRAPH,  /* handle, stream, serial */
    EVENT_PEER_ACCESS,   /* handle: a context whose memory this one may now reach */
    EVENT_HOST_ACCESS,   /* address, size, FLAG_WRITE, FLAG_FREE, FLAG_CRASH */
    EVENT_RAN,           /* serial: after a fault, a launch that is known to have ended */
    EVENT_FAILED,        /* code, name, address, from.block, FLAG_ANNOUNCED, _PROGRESS_KNOWN */
    EVENT_ERROR_READ,    /* cudaGetLastError or cudaPeekAtLastError returned an error */
    EVENT_BLIND,         /* name: why calls are not, or no longer, being seen */
    EVENT_KINDS
};

enum object_kind {
    OBJECT_NONE,
    OBJECT_CONTEXT,
    OBJECT_STREAM,
    OBJECT_EVENT,
    OBJECT_MODULE,
    OBJECT_KERNEL,
    OBJECT_ARRAY,
    OBJECT_TEXTURE,
    OBJECT_SURFACE,
    OBJECT_GRAPH,
    OBJECT_KINDS
};

enum memory_kind {
    MEMORY_UNKNOWN,
    MEMORY_DEVICE,
    MEMORY_POOL,    /* stream-ordered */
    MEMORY_MAPPING, /* cuMemMap */
    MEMORY_SYMBOL,  /* a __device__ variable */
    MEMORY_MANAGED,
    MEMORY_PINNED,
    MEMORY_REGISTERED,
    MEMORY_PAGEABLE,
    MEMORY_ARRAY,
    MEMORY_KINDS
};

enum event_flag {
    FLAG_BLOCKING = 1 << 0,       /* a copy without Async; a stream that joins the default one */
    FLAG_FORKED = 1 << 1,         /* the process is a fork of one that had initialized CUDA */
    FLAG_FINAL = 1 << 2,          /* see EVENT_EXIT */
    FLAG_WRITE = 1 << 3,          /* see EVENT_HOST_ACCESS */
    FLAG_FREE = 1 << 4,           /* see EVENT_HOST_ACCESS */
    FLAG_CALLBACK = 1 << 5,       /* the signal is a host function */
    FLAG_ANNOUNCED = 1 << 6,      /* the thread's previous event belongs to the failed call */
    FLAG_PROGRESS_KNOWN = 1 << 7, /* every launch that ended has had its EVENT_RAN */
    FLAG_SHARED = 1 << 8,         /* an event of another process; a context that overlaps others */
    FLAG_UNGUARDED = 1 << 9,      /* host memory whose page protection must stay as it is */
    FLAG_EXTERNAL = 1 << 10,      /* a captured record or wait that becomes a node of its own */
    FLAG_UPDATE = 1 << 11,        /* replaces what the node or the graph did before */
    FLAG_EXECUTABLE = 1 << 12,    /* see EVENT_COPY_GRAPH */
    FLAG_CRASH = 1 << 13,         /* the CPU's access faults, and the process is about to die */
};

/* The errors that rules tell apart. The runtime and the driver number them alike. */
enum error_code {
    CODE_SHUT_DOWN = 4,
    CODE_INVALID_CONTEXT = 201,
    CODE_INVALID_HANDLE = 400,
    CODE_ILLEGAL_ADDRESS = 700,
    CODE_OUT_OF_RESOURCES = 701,
    CODE_TIMEOUT = 702,
    CODE_CONTEXT_DESTROYED = 709,
    CODE_ASSERT = 710,
    CODE_STACK_ERROR = 714,
    CODE_MISALIGNED = 716,
    CODE_ADDRESS_SPACE = 717,
    CODE_LAUNCH_FAILED = 719,
    CODE_FIRST_OF_CAPTURE = 900,
    CODE_UNJOINED = 904,
};

/* Whether the error comes from a kernel, and from then on is returned by every call. */
static inline bool is_fault(uint64_t code)
{
    return code == CODE_ILLEGAL_ADDRESS || code == CODE_TIMEOUT || code == CODE_ASSERT ||
           (code >= CODE_STACK_ERROR && code <= CODE_LAUNCH_FAILED);
}

/* The driver's own values for the two default streams. */
enum { STREAM_LEGACY = 1, STREAM_PER_THREAD = 2 };

/* Ordinary memory, as far as it is known. */
struct host_block {
    uint64_t size;       /* of the malloc block that starts at the address, else zero */
    struct site *origin; /* the call that allocated it */
};

/* One end of a copy or a fill. */
struct side {
    uint64_t address;     /* of the first byte */
    uint64_t pitch, rows; /* bytes from row to row, and rows from slice to slice */
    uint64_t array, x, y, z;
    uint64_t memory; /* what the call says that it is: MEMORY_DEVICE, _PAGEABLE or _UNKNOWN */
    uint64_t actual; /* MEMORY_PAGEABLE if it is known to be ordinary memory */
    struct host_block block;
};

/* A kernel's parameter, a word inside one that looks like an address, or a host pointer inside
 * the data of a small upload. */
struct argument {
    uint64_t index, size; /* of the parameter */
    uint64_t value;
    uint64_t memory; /* MEMORY_PAGEABLE where the value is an address of ordinary memory */
    struct host_block block;
};

enum {
    MAX_ARGUMENTS = 128,
    TRUSTED_STRUCT_SIZE = 64,   /* larger ones have unused slots, in which stale pointers survive */
    LAUNCHES_REMEMBERED = 4096, /* to find the one that faulted; more than the driver will queue */
};

/* Numbers are all of one width, so that one table describes how they are recorded. */
struct event {
    uint64_t kind, flags, thread, context;
    struct site *site;
    uint64_t object, handle, source, device;
    uint64_t stream;
    uint64_t graph, node; /* work with a node is not run, but put in that graph */
    uint64_t memory, address, size;
    uint64_t width, height, depth; /* the width is in bytes */
    struct side to, from;
    uint64_t grid[3], block[3], serial;
    const struct argument *arguments;
    size_t argument_count;
    uint64_t code;
    const char *name; /* a kernel's demangled signature, or an error's name */
};

static inline bool is_work(const struct event *event)
{
    return event->kind == EVENT_COPY || event->kind == EVENT_FILL || event->kind == EVENT_LAUNCH ||
           event->kind == EVENT_LAUNCH_GRAPH;
}

#endif
