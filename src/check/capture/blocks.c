#include "check/capture/blocks.h"

#include "check/model/containers.h"

#include <dlfcn.h>
#include <execinfo.h>

enum {
    BUCKETS = 1 << 13,
    WAYS = 4,
    FULL_STACKS = 4096,  /* unwinding costs microseconds, so later blocks get one frame */
    NEW_CODE_SIZE = 128, /* of operator new, at most */
};

#define LOAD(word) atomic_load_explicit(&(word), memory_order_relaxed)
#define STORE(word, value) atomic_store_explicit(&(word), value, memory_order_relaxed)

/* A block has a few slots to choose from. If all are taken it displaces the smallest, since large
 * blocks are the ones that hold data, and the driver alone makes many thousands of small ones.
 *
 * A lock would cost more than malloc itself. So threads may write one slot at once, and its seal
 * tells whether the words belong together. */
static alignas(128) struct bucket {
    _Atomic uintptr_t addresses[WAYS], sizes[WAYS], seals[WAYS];
    _Atomic uintptr_t origins[WAYS]; /* a return address, or below FULL_STACKS, one of `stacks` */
} buckets[BUCKETS];

static void *stacks[FULL_STACKS][HEAP_FRAMES];
static _Atomic uintptr_t stacks_taken;
static uintptr_t operator_new;

/* Neighbours on the heap stay neighbours here, so that a busy heap touches few pages of it. */
static struct bucket *bucket_of(uintptr_t address)
{
    return &buckets[(hash_step(0, address >> 16) + address / (2 * MIN_BLOCK)) % BUCKETS];
}

static uintptr_t seal_of(uintptr_t address, size_t size, uintptr_t origin)
{
    return hash_step(hash_step(hash_step(0, address), size), origin);
}

/* WAYS if there is none. */
static size_t way_holding(const struct bucket *bucket, uintptr_t address)
{
    size_t way = 0;
    while (way < WAYS && LOAD(bucket->addresses[way]) != address)
        way++;
    return way;
}

static size_t way_for(const struct bucket *bucket, uintptr_t address, size_t size)
{
    size_t way = way_holding(bucket, address);
    if (way < WAYS || (way = way_holding(bucket, 0)) < WAYS)
        return way;
    for (size_t other = 0; other < WAYS; other++) {
        if (LOAD(bucket->sizes[other]) <= size) {
            size = LOAD(bucket->sizes[other]);
            way = other;
        }
    }
    return way;
}

bool block_find(uintptr_t address, struct heap_block *block)
{
    const struct bucket *bucket = bucket_of(address);
    size_t way = address ? way_holding(bucket, address) : WAYS;
    if (way == WAYS)
        return false;
    uintptr_t origin = LOAD(bucket->origins[way]);
    *block = (struct heap_block){LOAD(bucket->sizes[way]), {(void *)origin}};
    if (LOAD(bucket->seals[way]) != seal_of(address, block->size, origin))
        return false;
    if (origin < FULL_STACKS)
        memcpy(block->frames, stacks[origin], sizeof block->frames);
    return true;
}

/* The caller of operator new is usually a container, so the user's line is further out. */
__attribute__((cold, noinline)) static uintptr_t take_stack(void *caller)
{
    uintptr_t taken = stacks_taken++;
    if (taken >= FULL_STACKS)
        return (uintptr_t)caller;
    void *frames[HEAP_FRAMES + 4];
    int count = backtrace(frames, sizeof frames / sizeof *frames), first = 0;
    while (first < count && frames[first] != caller)
        first++;
    stacks[taken][0] = caller;
    for (int i = 1; i < HEAP_FRAMES && first + i < count; i++)
        stacks[taken][i] = frames[first + i];
    return taken;
}

void *block_remember(void *memory, size_t size, void *caller)
{
    if (!memory || size < MIN_BLOCK)
        return memory;
    uintptr_t address = (uintptr_t)memory, origin = (uintptr_t)caller;
    if (LOAD(stacks_taken) < FULL_STACKS && origin - operator_new < NEW_CODE_SIZE)
        origin = take_stack(caller);
    struct bucket *bucket = bucket_of(address);
    size_t way = way_for(bucket, address, size);
    if (way < WAYS) {
        STORE(bucket->addresses[way], address);
        STORE(bucket->sizes[way], size);
        STORE(bucket->origins[way], origin);
        STORE(bucket->seals[way], seal_of(address, size, origin));
    }
    return memory;
}

void block_forget(void *memory)
{
    struct bucket *bucket = bucket_of((uintptr_t)memory);
    size_t way = way_holding(bucket, (uintptr_t)memory);
    if (way < WAYS)
        STORE(bucket->addresses[way], 0);
}

void blocks_start(void)
{
    void *found = dlsym(RTLD_DEFAULT, "_Znwm");
    if (found)
        backtrace(&(void *){NULL}, 1); /* loads the unwinder, which cannot be done inside malloc */
    else
        dlerror();
    operator_new = (uintptr_t)found;
}
