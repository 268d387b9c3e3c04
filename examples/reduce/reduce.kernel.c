/* A kernel for each type. Each block merges its share of `values` into a slot of its own, so there
 * are no atomics, and a sum of floats comes out the same every time. */
#include <ferry/kernel.h>

#include "totals.h"

/* A GPU reaches its memory's speed only with 16-byte loads, several in flight for each thread. */
enum { PACK_BYTES = 16, IN_FLIGHT = 4 };

/* Where a block's share starts. Whole multiples of 32 packs keep a warp within its cache lines. */
FERRY_FUNCTION size_t share_start(size_t packs, size_t block, size_t blocks)
{
    return block == blocks ? packs : packs * block / blocks / 32 * 32;
}

FERRY_FUNCTION double block_sum_real(double sum)
{
    return ferry_block_sum(sum);
}

/* In three limbs, each with room for its carries. */
FERRY_FUNCTION wide_integer block_sum_integer(wide_integer sum)
{
    const wide_integer limb = (wide_integer)1 << 32;
    wide_integer top = ferry_block_sum((int64_t)(sum >> 64));
    wide_integer middle = ferry_block_sum((uint64_t)(uint32_t)(sum >> 32));
    return (top * limb + middle) * limb + ferry_block_sum((uint64_t)(uint32_t)sum);
}

/* A NaN sticks in `least`, since nothing compares below it. */
#define TAKE(value)                                                                                \
    do {                                                                                           \
        __typeof__(least) taken = (__typeof__(least))(value);                                      \
        sum += taken;                                                                              \
        least = taken < least || taken != taken ? taken : least;                                   \
        most = taken > most ? taken : most;                                                        \
    } while (0)
#define TAKE_PACK(loaded)                                                                          \
    for (int k = 0; k < PER_PACK; k++)                                                             \
    TAKE((loaded).at[k])

#define REDUCE_KERNEL(name, T, Compared, Sum, kind)                                                \
    FERRY_KERNEL(reduce_##name, (inout, totals, slots), (in, T, values))                           \
    {                                                                                              \
        enum { PER_PACK = PACK_BYTES / sizeof(T) };                                                \
        typedef struct __attribute__((aligned(PACK_BYTES))) {                                      \
            T at[PER_PACK];                                                                        \
        } pack;                                                                                    \
        size_t block = ferry_block_index(), blocks = ferry_block_count();                          \
        size_t count = ferry_count(values);                                                        \
        size_t packs = (uintptr_t)values % PACK_BYTES ? 0 : count / PER_PACK;                      \
        size_t first = share_start(packs, block, blocks);                                          \
        unsigned share = (unsigned)(share_start(packs, block + 1, blocks) - first);                \
        Compared least = (Compared)values[0], most = least;                                        \
        Sum sum = 0;                                                                               \
                                                                                                   \
        const pack *mine = (const pack *)values + first;                                           \
        unsigned next = ferry_thread_index(), step = ferry_block_size();                           \
        for (; next + (IN_FLIGHT - 1) * step < share; next += IN_FLIGHT * step) {                  \
            pack loaded[IN_FLIGHT];                                                                \
            for (unsigned j = 0; j < IN_FLIGHT; j++)                                               \
                loaded[j] = mine[next + j * step];                                                 \
            for (unsigned j = 0; j < IN_FLIGHT; j++)                                               \
                TAKE_PACK(loaded[j]);                                                              \
        }                                                                                          \
        for (; next < share; next += step) {                                                       \
            pack loaded = mine[next];                                                              \
            TAKE_PACK(loaded);                                                                     \
        }                                                                                          \
        for (size_t i = packs * PER_PACK + block * step + ferry_thread_index(); i < count;         \
             i += blocks * step)                                                                   \
            TAKE(values[i]);                                                                       \
                                                                                                   \
        totals part;                                                                               \
        part.sum.kind = block_sum_##kind(sum);                                                     \
        part.min.kind = ferry_block_min(least);                                                    \
        part.max.kind = ferry_block_max(most);                                                     \
        part.has_nan = ferry_block_max((int)(least != least));                                     \
        part.any = true;                                                                           \
        if (ferry_is_leader())                                                                     \
            totals_merge_##kind(&slots[block], &part);                                             \
    }

REDUCE_TYPES(REDUCE_KERNEL)
