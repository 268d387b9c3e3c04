/* The small library that is preloaded into every process. It sees what CUPTI cannot: where malloc
 * blocks come from and how large they are, and frees and I/O on memory that is in flight. */
#ifndef FERRY_CHECK_PRELOAD_H
#define FERRY_CHECK_PRELOAD_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#define PRELOAD_SYMBOL "ferry_check_preload_1"

enum { HEAP_FRAMES = 10, WATCHED_RANGES = 256 };

struct heap_block {
    size_t size;
    void *frames[HEAP_FRAMES]; /* return addresses, up to the first NULL */
};

struct address_range {
    _Atomic uintptr_t begin, end;
};

struct preload {
    /* Finds the block that starts at `address`. Blocks may be forgotten, but are never wrong. */
    bool (*find_block)(uintptr_t address, struct heap_block *block);

    /* The injected library sets the rest, the functions first. */
    void (*on_free)(uintptr_t address, size_t size);            /* if it overlaps `watched` */
    void (*on_io)(uintptr_t address, size_t size, bool writes); /* if it overlaps `guarded` */
    void (*on_last_exit_handler)(int status);
    struct address_range watched[WATCHED_RANGES], guarded;
    _Atomic size_t watched_count;
};

#endif
