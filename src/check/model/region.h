/* The bytes that a 1D, 2D or 3D operation covers. */
#ifndef FERRY_CHECK_REGION_H
#define FERRY_CHECK_REGION_H

#include <stdint.h>

/* Rows never overlap or touch: such ones are joined, so `height` and `depth` of 1 mean no gaps. */
struct region {
    uint64_t begin, end;
    uint64_t width, height, depth;
    uint64_t pitch, slice; /* in bytes */
};

/* No extent may be zero. `rows` is the distance between slices. */
struct region region_box(uint64_t begin, uint64_t width, uint64_t height, uint64_t depth,
                         uint64_t pitch, uint64_t rows);

static inline struct region region_span(uint64_t begin, uint64_t size)
{
    return region_box(begin, size, 1, 1, 0, 0);
}

static inline bool region_is_span(const struct region *region)
{
    return region->height == 1 && region->depth == 1;
}

bool regions_overlap(const struct region *a, const struct region *b);

#endif
