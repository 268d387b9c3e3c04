#include "levels.h"

#include "ranks.h"
#include "report.h"

#include <math.h>
#include <stdlib.h>

#define SURVEYED ((size_t)1 << 17)
#define SLAB_BYTES ((size_t)16 << 20)

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static double held(double value, double least, double most)
{
    value = value > least ? value : least;
    return value < most ? value : most;
}

/* Where a value lies in an interval. Halved, so that the differences of finite doubles are too. */
static double fraction(double value, interval values)
{
    return (value / 2 - values.low / 2) / (values.high / 2 - values.low / 2);
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Otsu's threshold: the one that best parts the sorted samples into a background and a subject. */
static double threshold_of(const double *sorted, size_t count, interval usual)
{
    double total = 0, below = 0, best = -1, threshold = 0.5;
    for (size_t i = 0; i < count; i++)
        total += held(fraction(sorted[i], usual), 0, 1);
    for (size_t i = 1; i < count; i++) {
        below += held(fraction(sorted[i - 1], usual), 0, 1);
        double dark = below / (double)i, bright = (total - below) / (double)(count - i);
        double score = (double)i * (double)(count - i) * (bright - dark) * (bright - dark);
        if (score > best) {
            best = score;
            threshold = dark + 0.35 * (bright - dark);
        }
    }
    return usual.low * (1 - threshold) + usual.high * threshold;
}

static interval choose_window(double *samples, size_t count, interval range)
{
    if (count == 0)
        return range;
    qsort(samples, count, sizeof *samples, ascending);
    interval usual = {samples[count / 1000], samples[count - 1 - count / 1000]};
    if (usual.low == usual.high) /* the subject is tiny */
        return range;
    return (interval){threshold_of(samples, count, usual), usual.high};
}

/* One sample from each run of `stride`, at an irregular place so that no pattern is missed. */
static size_t pick(size_t run, size_t stride)
{
    return run * stride + (run * UINT64_C(0x9e3779b97f4a7c15) >> 24) % stride;
}

/* What a rank has not seen is -INFINITY, so that the maximum over all ranks is what one would have
 * found alone. */
struct survey {
    double minus_low, high, picked[SURVEYED];
};

static bool survey_plane(const scan *volume, size_t z, struct survey *found)
{
    size_t stride = (volume->count + SURVEYED - 1) / SURVEYED;
    size_t total = volume->part.rows * volume->grid.size[0];
    double chunk[SCAN_CHUNK], low = -found->minus_low, high = found->high;
    for (size_t done = 0; done < total; done += SCAN_CHUNK) {
        size_t count = smaller(SCAN_CHUNK, total - done);
        if (!scan_read(volume, z, done, count, chunk))
            return false;
        for (size_t i = 0; i < count; i++) {
            if (__builtin_expect(!(chunk[i] >= low && chunk[i] <= high), 0) && isfinite(chunk[i])) {
                low = fmin(low, chunk[i]);
                high = fmax(high, chunk[i]);
            }
        }
        size_t first = scan_index(volume, volume->part.y, z) + done;
        for (size_t run = first / stride; run * stride < first + count; run++) {
            size_t at = pick(run, stride) - first;
            if (at < count && isfinite(chunk[at]))
                found->picked[run] = chunk[at];
        }
    }
    found->minus_low = -low;
    found->high = high;
    return true;
}

bool levels_survey(const scan *volume, interval *range, interval *window)
{
    static struct survey found;
    found.minus_low = found.high = -INFINITY;
    for (size_t i = 0; i < SURVEYED; i++)
        found.picked[i] = -INFINITY;
    bool ok = true;
    for (size_t z = volume->part.z; ok && z < volume->part.z + volume->part.planes; z++)
        ok = survey_plane(volume, z, &found);
    if (!ranks_agree(ok))
        return false;
    ranks_maximum(&found, sizeof found / sizeof(double));

    size_t kept = 0;
    for (size_t i = 0; i < SURVEYED; i++)
        if (isfinite(found.picked[i]))
            found.picked[kept++] = found.picked[i];
    *range = isfinite(found.high) ? (interval){-found.minus_low, found.high} : (interval){0, 0};
    *window = choose_window(found.picked, kept, *range);
    return true;
}

interval levels_around(interval window, interval range)
{
    double width = window.high - window.low;
    return (interval){held(window.low - width, range.low, range.high),
                      held(window.high + width, range.low, range.high)};
}

void levels_to_window(interval stored, interval window, float *gain, float *bias)
{
    double low = held(fraction(stored.low, window), -1, 2);
    *gain = (float)(held(fraction(stored.high, window), -1, 2) - low);
    *bias = (float)low;
}

static bool read_levels(const scan *volume, size_t z, interval values, size_t level_bytes,
                        void *levels)
{
    size_t count = volume->part.rows * volume->grid.size[0];
    double most = level_bytes == 1 ? UINT8_MAX : UINT16_MAX, chunk[SCAN_CHUNK];
    for (size_t done = 0; done < count; done += SCAN_CHUNK) {
        size_t part = smaller(SCAN_CHUNK, count - done);
        if (!scan_read(volume, z, done, part, chunk))
            return false;
        for (size_t i = 0; i < part; i++)
            chunk[i] = held(fraction(chunk[i], values) * most + 0.5, 0, most);
        if (level_bytes == 1)
            for (size_t i = 0; i < part; i++)
                ((uint8_t *)levels)[done + i] = (uint8_t)chunk[i];
        else
            for (size_t i = 0; i < part; i++)
                ((uint16_t *)levels)[done + i] = (uint16_t)chunk[i];
    }
    return true;
}

/* The voxels [*first, *end) along an axis that the bricks of this process store. */
static void stored_here(const ferry_bricks *bricks, int axis, size_t *first, size_t *end)
{
    *first = SIZE_MAX;
    *end = 0;
    for (const ferry_brick *brick = bricks->brick; brick < bricks->brick + bricks->count; brick++) {
        if (!brick->device.id)
            continue;
        *first = smaller(*first, brick->stored.origin[axis]);
        if (*end < brick->stored.origin[axis] + brick->stored.extent[axis])
            *end = brick->stored.origin[axis] + brick->stored.extent[axis];
    }
}

scan_part levels_needed(const ferry_bricks *bricks)
{
    size_t y, y_end, z, z_end;
    stored_here(bricks, 1, &y, &y_end);
    stored_here(bricks, 2, &z, &z_end);
    return z < z_end ? (scan_part){y, y_end - y, z, z_end - z} : (scan_part){0};
}

bool levels_upload(const scan *volume, interval values, ferry_type type, const ferry_bricks *bricks)
{
    size_t z = volume->part.z, z_end = z + volume->part.planes;
    if (z == z_end)
        return true;

    size_t width = volume->grid.size[0], rows = volume->part.rows;
    size_t row_bytes = width * FERRY_TYPE_BYTES(type), plane_bytes = rows * row_bytes;
    size_t most_planes = smaller((SLAB_BYTES + plane_bytes - 1) / plane_bytes, z_end - z);
    char *slab = malloc(most_planes * plane_bytes);
    if (!slab)
        return complain("no memory for %zu planes of the volume", most_planes);
    bool ok = true;
    for (; ok && z < z_end; z += most_planes) {
        size_t planes = smaller(most_planes, z_end - z);
        for (size_t i = 0; ok && i < planes; i++)
            ok = read_levels(volume, z + i, values, FERRY_TYPE_BYTES(type), slab + i * plane_bytes);
        ferry_host_range host = ferry_host_of(slab, type, true, 3, width, rows, planes,
                                              (ptrdiff_t)row_bytes, (ptrdiff_t)plane_bytes);
        ok = ok && succeeded(ferry_bricks_update(bricks, 0, volume->part.y, z, host));
    }
    free(slab);
    return ok;
}
