/* The model test's element, and its kernels. */
#ifndef FERRY_TESTS_MODEL_KERNELS_H
#define FERRY_TESTS_MODEL_KERNELS_H

#include <ferry/launch.h>

/* A struct, so that it can also be a texel of four bytes. */
typedef struct cell {
    uint32_t bits;
} cell;

/* One-to-one, so a wrong input never gives a right output; and no two of these commute. */
#define STIR(bits, salt) ((bits) * 0x9e3779b1u + (salt))

FERRY_DECLARE_KERNEL(stir_from);   /* (out to, in from, value salt) */
FERRY_DECLARE_KERNEL(stir);        /* (inout to, value salt) */
FERRY_DECLARE_KERNEL(stir_texels); /* (out to, texture from, value salt), from the first texel */
FERRY_DECLARE_KERNEL(scribble);    /* (scratch to, value salt) */

#endif
