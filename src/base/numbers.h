/* Arithmetic on sizes. */
#ifndef FERRY_BASE_NUMBERS_H
#define FERRY_BASE_NUMBERS_H

#include <stdckdint.h>
#include <stddef.h>
#include <stdint.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

static inline size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t larger(size_t a, size_t b)
{
    return a > b ? a : b;
}

static inline size_t divide_up(size_t a, size_t b)
{
    return a / b + (a % b != 0);
}

static inline size_t round_up(size_t a, size_t step)
{
    return divide_up(a, step) * step;
}

/* Users' sizes are combined with these, which stick at SIZE_MAX instead of wrapping. Nothing is
 * that large, so the bounds check that follows also catches an overflow. */
static inline size_t capped_sum(size_t a, size_t b)
{
    size_t sum;
    return ckd_add(&sum, a, b) ? SIZE_MAX : sum;
}

static inline size_t capped_product(size_t a, size_t b)
{
    size_t product;
    return ckd_mul(&product, a, b) ? SIZE_MAX : product;
}

static inline size_t capped_volume(const size_t extent[3])
{
    return capped_product(capped_product(extent[0], extent[1]), extent[2]);
}

static inline size_t magnitude(ptrdiff_t a)
{
    return a < 0 ? -(size_t)a : (size_t)a;
}

#endif
