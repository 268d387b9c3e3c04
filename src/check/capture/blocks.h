/* The preloaded library's record of malloc blocks: their size, and where they come from. */
#ifndef FERRY_CHECK_BLOCKS_H
#define FERRY_CHECK_BLOCKS_H

#include "check/capture/preload.h"

enum { MIN_BLOCK = 64 }; /* smaller blocks are most of a program's, and seldom a kernel's data */

/* Called once, outside malloc. */
void blocks_start(void);
/* Returns `memory`, which may be NULL. */
void *block_remember(void *memory, size_t size, void *caller);
void block_forget(void *memory);
bool block_find(uintptr_t address, struct heap_block *block);

#endif
