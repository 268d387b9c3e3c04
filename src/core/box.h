/* Sets of bytes in the shape of a slice, a rectangle or a box. */
#ifndef FERRY_CORE_BOX_H
#define FERRY_CORE_BOX_H

#include <stddef.h>
#include <stdint.h>

/* Rows do not overlap, and planes are a whole number of rows apart. */
struct box {
    size_t begin;
    size_t extent[3]; /* x is in bytes */
    size_t row, plane;
};

static inline struct box box_of_run(size_t begin, size_t bytes)
{
    return (struct box){begin, {bytes, 1, 1}, bytes, bytes};
}

static inline size_t box_bytes(const struct box *box)
{
    return box->extent[0] * box->extent[1] * box->extent[2];
}

/* The same bytes with as few dimensions as possible, which the functions below expect. */
struct box ferry__box_simplified(struct box box);

static inline bool box_is_run(const struct box *box)
{
    return box->extent[1] == 1;
}

static inline size_t box_end(const struct box *box)
{
    return box->begin + (box->extent[2] - 1) * box->plane + (box->extent[1] - 1) * box->row +
           box->extent[0];
}

/* Finds the box's first run of bytes from `at` onwards. */
bool ferry__box_next_run(const struct box *box, size_t at, size_t *begin, size_t *end);

/* Widens a strided box by another that lies right beside each of its rows, if that is so. */
bool ferry__box_join(struct box *box, const struct box *beside);

/* Exact. */
bool ferry__box_overlaps(const struct box *a, const struct box *b);
/* May say no for boxes whose strides differ. */
bool ferry__box_contains(const struct box *outer, const struct box *inner);

#endif
