/* From a scan's samples, of whatever type and range, to the levels that the textures hold. */
#ifndef VOLUME_LEVELS_H
#define VOLUME_LEVELS_H

#include "scan.h"

#include <ferry/ferry.h>

typedef struct interval {
    double low, high;
} interval;

/* The part of the scan that the bricks of this process store. */
scan_part levels_needed(const ferry_bricks *bricks);

/* Finds the range of the scan's finite samples, and a window that shows its subject. All ranks must
 * call it, and each reads its own part. */
bool levels_survey(const scan *volume, interval *range, interval *window);

/* The values worth storing for a window: outliers must not leave it only a few levels. */
interval levels_around(interval window, interval range);

/* Gives the line that takes a texel, 0 to 1 over `stored`, to its place in the window. */
void levels_to_window(interval stored, interval window, float *gain, float *bias);

/* Fills this process's bricks a slab at a time, with `values` spread over the levels of `type`,
 * which is uint8_t or uint16_t. NaN becomes the lowest. */
bool levels_upload(const scan *volume, interval values, ferry_type type,
                   const ferry_bricks *bricks);

#endif
