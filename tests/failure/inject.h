/* Makes ferry's allocations and thread starts fail. The program links the static library with
 * --wrap, so the C library, the sanitizers and the stand-in driver are not affected. */
#ifndef FERRY_TESTS_INJECT_H
#define FERRY_TESTS_INJECT_H

#include <stddef.h>

enum resource { ALLOCATION, THREAD };

/* Fails the nth request from now and, if `for_good`, all that follow. Zero fails none. */
void fail_request(enum resource resource, unsigned long nth, bool for_good);

/* The name of the function that has failed since then, or NULL. */
const char *failed_request(void);

/* What ferry holds from mmap, which no leak checker sees. */
size_t mapped_bytes(void);

#endif
