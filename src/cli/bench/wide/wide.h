/* The wide group looks for places where ferry is slower than plain CUDA, in many short cases. */
#ifndef FERRY_BENCH_WIDE_H
#define FERRY_BENCH_WIDE_H

#include "transfer.h"

#define WIDE_TARGET 0.95
#define WIDE_SECONDS 0.04
/* The contenders of most cases. */
#define WIDE_PAIR(with_ferry, plainly, target)                                                     \
    {                                                                                              \
        {"ferry", BENCH_FERRY, with_ferry},                                                        \
        {                                                                                          \
            "plain CUDA", BENCH_BASELINE, plainly, target                                          \
        }                                                                                          \
    }

void wide_moves(void);
void wide_crowds(void);
void wide_launches(void);
void wide_calls(void);
void wide_queries(void);

#endif
