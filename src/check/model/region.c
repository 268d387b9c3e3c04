#include "check/model/region.h"

#include "check/model/containers.h"

/* Past this many rows, two interleaved boxes are taken to be disjoint. */
enum { MAX_ROWS_COMPARED = 4096 };

struct region region_box(uint64_t begin, uint64_t width, uint64_t height, uint64_t depth,
                         uint64_t pitch, uint64_t rows)
{
    uint64_t slice_bytes = capped_sum(capped_product(height - 1, pitch), width),
             slice = capped_product(rows, pitch);
    uint64_t bytes = capped_sum(capped_product(depth - 1, slice), slice_bytes);
    struct region region = {begin, capped_sum(begin, bytes), width, height, depth, pitch, slice};
    if (height == 1 || pitch <= width) {
        region.width = region.pitch = slice_bytes;
        region.height = 1;
    }
    if (depth == 1 || slice < slice_bytes || slice == region.width) {
        if (depth > 1) {
            region.width = region.pitch = bytes;
            region.height = 1;
        }
        region.depth = 1;
        region.slice = bytes;
    }
    return region;
}

/* The first address of the region at or after `at`, which must lie before its end. */
static uint64_t next_byte(const struct region *region, uint64_t at)
{
    if (at <= region->begin)
        return region->begin;
    uint64_t in_slice = (at - region->begin) % region->slice;
    uint64_t row = in_slice / region->pitch, in_row = in_slice % region->pitch;
    if (row < region->height && in_row < region->width)
        return at;
    return row + 1 < region->height ? capped_sum(at - in_row, region->pitch)
                                    : capped_sum(at - in_slice, region->slice);
}

bool regions_overlap(const struct region *a, const struct region *b)
{
    /* Each region in turn skips to its next byte, until they meet or one ends. */
    uint64_t at = larger(a->begin, b->begin), end = smaller(a->end, b->end);
    for (int step = 0; at < end && step < MAX_ROWS_COMPARED; step++) {
        uint64_t in_a = next_byte(a, at);
        if (in_a >= end)
            return false;
        at = next_byte(b, in_a);
        if (at == in_a)
            return true;
    }
    return false;
}
