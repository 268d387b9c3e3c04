/* Finds the site of a call without unwinding the stack, once it has been seen.
 *
 * Given the stack pointer and the return addresses so far, the next return address always lies in
 * the same place. So each thread keeps the places and the addresses of the stacks that it has
 * unwound, by stack pointer, and recognizing one of them costs a comparison a frame. */
#include "check/capture/capture.h"

#include <unwind.h>

enum {
    MAX_KNOWN = 1 << 13, /* stacks in a thread's table, which then starts again */
    MAX_ALIKE = 1024, /* with one stack pointer; searching more would cost as much as unwinding */
    MAX_SITES = 1 << 17, /* after that, new stacks are cut to a few frames */
    SHORT_STACK = 14,
};

struct stack {
    struct stack *next; /* with the same stack pointer */
    struct site *site;
    size_t depth;
    uintptr_t addresses[MAX_FRAMES]; /* each one before its return address */
    const uintptr_t *places[MAX_FRAMES];
    const uintptr_t *below; /* while unwinding: the lower end of the next frame */
    bool repeatable;
};

static struct table sites; /* under the session's lock */
static thread_local struct table known;
static thread_local size_t known_count;

static struct site *intern(const char *api, bool in_runtime, const uintptr_t *addresses,
                           size_t depth)
{
    session_lock();
    if (sites.count >= MAX_SITES)
        depth = smaller(depth, SHORT_STACK);
    uint64_t key = hash_step(0, ID(api));
    for (size_t i = 0; i < depth; i++)
        key = hash_step(key, addresses[i]);
    struct stack_site *site = table_get(&sites, key);
    if (!site) {
        site = zeroed(sizeof *site + depth * sizeof *addresses);
        site->site = (struct site){sites.count + 1, api, .look_up = look_up_frames};
        site->in_runtime = in_runtime;
        site->depth = depth;
        memcpy(site->addresses, addresses, depth * sizeof *addresses);
        table_set(&sites, key, site);
    }
    session_unlock();
    return &site->site;
}

__attribute__((no_sanitize("address", "thread"))) static _Unwind_Reason_Code
add_frame(struct _Unwind_Context *context, void *argument)
{
    struct stack *stack = argument;
    int interrupted = 0;
    uintptr_t address = _Unwind_GetIPInfo(context, &interrupted);
    const uintptr_t *top = (const uintptr_t *)_Unwind_GetCFA(context), *place = top - 1;
    if (address == 0)
        return _URC_END_OF_STACK;
    if (interrupted) { /* the frames so far are a signal handler's */
        stack->depth = 0;
        stack->repeatable = false;
        stack->below = NULL; /* it may have had a stack of its own */
    }
    if (top <= stack->below) /* this library's own frames, below site_here */
        return _URC_NO_REASON;
    while (stack->repeatable && place > stack->below && *place != address)
        place--;
    stack->repeatable = stack->repeatable && *place == address;
    stack->below = top;
    stack->places[stack->depth] = place;
    stack->addresses[stack->depth++] = address - !interrupted;
    return stack->depth < MAX_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static struct site *unwind(const char *api, bool in_runtime, const void *bottom, uint64_t key,
                           bool keep)
{
    struct stack stack = {.below = bottom, .repeatable = true};
    _Unwind_Backtrace(add_frame, &stack);
    stack.site = intern(api, in_runtime, stack.addresses, stack.depth);
    if (!keep || !stack.repeatable)
        return stack.site;
    if (known_count == MAX_KNOWN)
        stacks_end_thread();
    known_count++;
    stack.next = table_get(&known, key);
    table_set(&known, key, memcpy(zeroed(sizeof stack), &stack, sizeof stack));
    return stack.site;
}

/* A place is read only if all before it agree, so it is always inside this stack. */
__attribute__((no_sanitize("address", "thread"))) static bool is_current(const struct stack *stack)
{
    for (size_t i = 0; i < stack->depth; i++)
        if (*stack->places[i] != stack->addresses[i] + 1)
            return false;
    return true;
}

__attribute__((noinline)) struct site *site_here(const char *api, bool in_runtime)
{
    const void *bottom = __builtin_frame_address(0);
    uint64_t key = hash_step(hash_step(0, ID(api)), ID(bottom));
    size_t alike = 0;
    for (const struct stack *stack = table_get(&known, key); stack; stack = stack->next, alike++)
        if (is_current(stack))
            return stack->site;
    struct site *site = unwind(api, in_runtime, bottom, key, alike < MAX_ALIKE);
    __asm__ volatile(""); /* no tail call: `bottom` must stay this function's frame */
    return site;
}

struct site *site_of_block(const struct heap_block *block)
{
    uintptr_t addresses[HEAP_FRAMES];
    size_t depth = 0;
    for (; depth < HEAP_FRAMES && block->frames[depth]; depth++)
        addresses[depth] = (uintptr_t)block->frames[depth] - 1;
    return intern("malloc", false, addresses, depth);
}

static void free_stacks(void *first)
{
    for (struct stack *stack = first, *next; stack; stack = next) {
        next = stack->next;
        free(stack);
    }
}

void stacks_end_thread(void)
{
    table_free(&known, free_stacks);
    known_count = 0;
}
