/* The sum, minimum and maximum of some numbers, for the host and for kernels. */
#ifndef REDUCE_TOTALS_H
#define REDUCE_TOTALS_H

#ifdef __CUDACC__
#define TOTALS_FUNCTION static __device__ __forceinline__
#else
#define TOTALS_FUNCTION static inline
#endif

/* Wide enough that no file's sum can wrap, so the answer never depends on the order. */
__extension__ typedef __int128 wide_integer;

typedef union number {
    wide_integer integer;
    double real;
} number;

/* All zeros stands for no numbers. */
typedef struct totals {
    number sum, min, max;
    bool any, has_nan;
} totals;

#define TOTALS_MERGE(kind)                                                                         \
    TOTALS_FUNCTION void totals_merge_##kind(totals *into, const totals *more)                     \
    {                                                                                              \
        if (!more->any)                                                                            \
            return;                                                                                \
        if (!into->any || more->min.kind < into->min.kind)                                         \
            into->min = more->min;                                                                 \
        if (!into->any || more->max.kind > into->max.kind)                                         \
            into->max = more->max;                                                                 \
        into->sum.kind += more->sum.kind;                                                          \
        into->has_nan |= more->has_nan;                                                            \
        into->any = true;                                                                          \
    }
TOTALS_MERGE(integer)
TOTALS_MERGE(real)

/* Each type's name, its C type, the types that a thread compares and adds it in, and its kind. */
#define REDUCE_TYPES(X)                                                                            \
    X(i8, int8_t, int32_t, int64_t, integer)                                                       \
    X(u8, uint8_t, int32_t, int64_t, integer)                                                      \
    X(i16, int16_t, int32_t, int64_t, integer)                                                     \
    X(u16, uint16_t, int32_t, int64_t, integer)                                                    \
    X(i32, int32_t, int32_t, int64_t, integer)                                                     \
    X(u32, uint32_t, uint32_t, int64_t, integer)                                                   \
    X(i64, int64_t, int64_t, wide_integer, integer)                                                \
    X(u64, uint64_t, uint64_t, wide_integer, integer)                                              \
    X(f32, float, float, double, real)                                                             \
    X(f64, double, double, double, real)

#endif
