/* A kernel too small to matter, for timing calls: y[i] += factor * x[i]. It exists as a portable
 * kernel and in plain CUDA, where it takes (y, x, factor, count). */
#ifndef FERRY_BENCH_STEP_H
#define FERRY_BENCH_STEP_H

#include <ferry/launch.h>

/* Elements in the usual launch, and threads in a block of the plain kernel. */
#define STEP_COUNT 256u
#define STEP_FACTOR 3u

FERRY_DECLARE_KERNEL(step);
FERRY_DECLARE_KERNEL(step_back); /* subtracts instead */

/* The __global__ function, as the runtime API takes it. */
FERRY_API const void *step_plain_symbol(bool back);

#endif
