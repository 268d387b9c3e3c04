#include "support/usage.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* A sanitizer replaces malloc, and counts for itself. */
size_t __sanitizer_get_current_allocated_bytes(void) __attribute__((weak));

bool is_under_memcheck(void)
{
    return getenv("FERRY_TEST_MEMCHECK");
}

bool skipped_under_a_tool(const char *what)
{
    bool under_a_tool = getenv("CUDA_INJECTION64_PATH") || is_under_memcheck();
    if (under_a_tool)
        printf("skipped: %s, because a CUDA tool shares the process\n", what);
    return under_a_tool;
}

size_t heap_bytes(void)
{
    if (skipped_under_a_tool("a bound on the heap"))
        return 0;
    if (__sanitizer_get_current_allocated_bytes)
        return __sanitizer_get_current_allocated_bytes();
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

size_t resident_bytes(void)
{
    size_t pages;
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file || fscanf(file, "%*s %zu", &pages) != 1) {
        perror("/proc/self/statm");
        abort();
    }
    fclose(file);
    return pages * (size_t)sysconf(_SC_PAGESIZE);
}
