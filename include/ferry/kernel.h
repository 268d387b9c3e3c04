/* Portable kernels: one source, in the common subset of C and CUDA, for the GPU and the CPU device.
 * The CMake function ferry_add_kernels builds a file of them for both.
 *
 *     FERRY_KERNEL(scale, (out_each, float, y), (in_each, float, x), (value, float, factor))
 *     {
 *         FERRY_FOR (i)
 *             y[i] = x[i] * factor;
 *     }
 *
 * A kernel has 1 to 16 parameters, each (use, type, name):
 *
 *   in, out, inout, scratch           a pointer to the first element of a range of any size
 *   in_each, out_each, inout_each     the same, checked to hold one element for each index
 *   value                             a number or a struct
 *   texture                           a ferry_sampler; its type is float
 *
 * A kernel must be right for any number of blocks of any size. The CPU device runs blocks of one
 * thread, so it cannot reveal a missing barrier. */
#ifndef FERRY_KERNEL_H
#define FERRY_KERNEL_H

#include <ferry/kernel_abi.h>

#include <math.h>
#include <stdbool.h>

/* Both of these define the following.
 *
 * FERRY_FUNCTION                       starts a helper function
 * FERRY_SHARED                         starts an array that a block's threads share
 * FERRY_FOR (i)                        loops over this thread's flat indexes, as size_t
 * FERRY_FOR_2D (x, y)                  the same by column and row, as int; `break` is not allowed
 * FERRY_FOR_3D (x, y, z)
 * ferry_thread_index(), ferry_block_size(), ferry_block_index(), ferry_block_count()
 * ferry_barrier()                      waits for the block's other threads
 * ferry_block_sum(v), _min, _max       give all threads the result over the block; all must call
 * ferry_atomic_add(p, v), _min, _max   return the old value
 *
 * Reductions and atomics take 32- and 64-bit integers, float and double. */
#ifdef __CUDACC__
#include <ferry/kernel/gpu.h>
#else
#include <ferry/kernel/cpu.h>
#endif

/* The extent of the launch. */
#define ferry_width() (ferry_this.extent[0])
#define ferry_height() (ferry_this.extent[1])
#define ferry_depth() (ferry_this.extent[2])

/* True in one thread of each block. */
#define ferry_is_leader() (ferry_thread_index() == 0)

/* The ferry_layout of a range parameter, its count of elements, and one of them. Plain `name[i]` is
 * right only for a contiguous range. */
#define ferry_layout_of(name) name##_layout
#define ferry_count(name) (name##_layout.width * name##_layout.height * name##_layout.depth)
#define ferry_at(name, x, y) name[(size_t)(y) * name##_layout.row_stride + (size_t)(x)]
#define ferry_at_3d(name, x, y, z)                                                                 \
    name[(size_t)(z) * name##_layout.plane_stride + (size_t)(y) * name##_layout.row_stride +       \
         (size_t)(x)]

/* Sampling a texture parameter, with the call for its rank. The results are floats whatever it
 * holds, and linear weights have 8 fractional bits on either device.
 *
 * ferry_sample_2d(t, x, y), ferry_sample_3d(t, x, y, z)     its first channel
 * ferry_sample4_2d(t, x, y), ferry_sample4_3d(t, x, y, z)   a ferry_texel: .x, .y, .z and .w */
#include <ferry/kernel/sample.h>

#include <ferry/kernel/define.h>

#endif
