/* How much memory the process holds. */
#ifndef FERRY_TESTS_USAGE_H
#define FERRY_TESTS_USAGE_H

#include <stddef.h>

/* Whether `make memcheck` is running the test, under compute-sanitizer. */
bool is_under_memcheck(void);
/* Whether a tool such as `ferry check` is in the process. If so, says that `what` is skipped. */
bool skipped_under_a_tool(const char *what);

/* Allocated with malloc and not yet freed. Zero under a tool, whose own records would count. */
size_t heap_bytes(void);

/* In physical memory, from whatever source. */
size_t resident_bytes(void);

#endif
