/* Allocations, live and recently freed, and the work in flight on each. */
#ifndef FERRY_CHECK_MEMORY_H
#define FERRY_CHECK_MEMORY_H

#include "base/range_map.h"
#include "check/model/event.h"
#include "check/model/order.h"
#include "check/model/region.h"

enum mode {
    MODE_REACH, /* some unknown part of the allocation, perhaps */
    MODE_READ,
    MODE_READ_MAYBE_WRITE, /* a pointer that is not const, with no other sign of a write */
    MODE_WRITE,
    MODE_ALLOCATE, /* stream-ordered: nothing may use the memory before this */
};

/* What one piece of work does to one allocation. */
struct use {
    struct allocation *allocation;
    struct region region;
    enum mode mode;
    uint64_t kernel;    /* zero for copies and fills, whose regions are certain */
    unsigned parameter; /* counted from 1 */
    unsigned element;   /* its size, if the parameter's type tells */
    bool whole;         /* the kernel appears to cover all of the allocation */
    bool sampled;       /* through a texture or a surface */
    /* Guesses that are too weak to report unless the program fails. */
    bool guessed_place; /* an integer parameter could be an offset */
    bool guessed_write; /* it is the last pointer, as outputs tend to be */
    bool download;
    bool from_pageable;
};

struct access {
    struct use use;
    struct moment moment;
    struct site *site;
    uint64_t stream;
    uint64_t time; /* in events */
};

/* The numbers from which a launch's count of elements can be guessed. */
struct launch_size {
    uint64_t threads, block;
    uint64_t integers[6];
    size_t integer_count;
};

/* A copy or a fill without gaps. */
struct transfer {
    uint64_t address, size;
    uint64_t host_room; /* bytes that the other end has, if known */
    struct site *site;
    enum { TRANSFER_IN, TRANSFER_FILL, TRANSFER_OUT } direction;
    bool fits_a_launch; /* a kernel was given as many elements as this holds */
};

/* What the rules on bytes and elements remember. */
struct history {
    LIST(struct transfer) transfers;
    bool closed;  /* by a finding, or because the memory is reused so much that its past
                   * says little */
    bool reached; /* by any kernel */
    bool banded;  /* a copy or a fill began in its middle */
    bool sliced;  /* a kernel was given a pointer to its middle */
    uint64_t pointer, element; /* of the last launch */
    struct launch_size size;
    struct site *launch;
    uint64_t doubt, doubted_byte; /* a short copy, unless a later one covers this byte */
    bool doubted_outward;
};

struct allocation {
    enum memory_kind kind;
    uint64_t address, size;
    uint64_t pitch, width; /* if allocated in rows */
    uint64_t context, module;
    struct site *created, *freed;
    unsigned references;
    bool graph_owned; /* allocated anew by each launch of a graph */
    bool unguarded;
    bool has_data;                              /* a copy or a kernel may have written it */
    bool blamed;                                /* its use after free has been reported */
    struct site *shallow_copy, *shallow_target; /* a host pointer's upload, and its malloc */
    LIST(struct access) accesses;
    struct history history;
};

enum { FREED_REMEMBERED = 8192 };

struct memory {
    struct range_map map;
    uint64_t lowest, end;                       /* of all that has ever been in the map */
    struct allocation *freed[FREED_REMEMBERED]; /* a ring */
    size_t next_freed;
};

/* The caller holds the one reference. */
struct allocation *allocation_new(enum memory_kind kind, uint64_t address, uint64_t size,
                                  struct site *created);
struct allocation *allocation_retain(struct allocation *allocation);
void allocation_release(struct allocation *allocation);
/* Also drops the accesses that have ended or that this one stands for. */
void allocation_note_access(const struct order *order, const struct access *access);

static inline uint64_t allocation_end(const struct allocation *allocation)
{
    return capped_sum(allocation->address, allocation->size);
}

static inline bool is_page_locked(const struct allocation *allocation)
{
    return allocation &&
           (allocation->kind == MEMORY_PINNED || allocation->kind == MEMORY_REGISTERED);
}

static inline bool is_on_device(const struct allocation *allocation)
{
    return allocation && (allocation->kind == MEMORY_DEVICE || allocation->kind == MEMORY_POOL ||
                          allocation->kind == MEMORY_SYMBOL || allocation->kind == MEMORY_ARRAY);
}

/* A mapping is usually device memory, but can be the host's. */
static inline bool may_be_on_device(const struct allocation *allocation)
{
    return is_on_device(allocation) || (allocation && allocation->kind == MEMORY_MAPPING);
}

/* Whether a call that is meant for one kind of memory can free this kind. */
static inline bool frees_kind(enum memory_kind call, enum memory_kind kind)
{
    return call == kind ||
           (call == MEMORY_DEVICE && (kind == MEMORY_POOL || kind == MEMORY_MANAGED));
}

struct allocation *memory_add(struct memory *memory, const struct event *event);
/* The allocation, live or freed, that holds the address. */
struct allocation *memory_find(const struct memory *memory, uint64_t address);
struct allocation *memory_find_live(const struct memory *memory, uint64_t address);
/* The live one that begins nearest below an address that is in none. */
struct allocation *memory_find_before(const struct memory *memory, uint64_t address);
/* The first one, live or freed, that reaches into [*at, end). Moves `at` past it. */
struct allocation *memory_next(const struct memory *memory, uint64_t *at, uint64_t end);
void memory_mark_freed(struct memory *memory, struct allocation *allocation, struct site *site);
void memory_forget(struct memory *memory, struct allocation *allocation);
void memory_free(struct memory *memory);

#endif
