/* A 3D scalar NRRD file. A call that fails has printed why, and returns false. */
#ifndef VOLUME_SCAN_H
#define VOLUME_SCAN_H

#include "camera.h"

#include <stddef.h>

#define SCAN_CHUNK 4096

/* The same rows of some planes. */
typedef struct scan_part {
    size_t y, rows, z, planes;
} scan_part;

typedef struct scan {
    const char *path;
    grid grid;
    size_t count, sample_bytes;
    scan_part part; /* that this process reads */
    struct scan_source *source;
} scan;

/* The number of the sample that starts a row, with x fastest. */
static inline size_t scan_index(const scan *volume, size_t y, size_t z)
{
    return (z * volume->grid.size[1] + y) * volume->grid.size[0];
}

bool scan_open(const char *path, scan *volume);

/* Chooses the part, once. Raw data stays in its file, and of gzip data only the part is kept. */
bool scan_keep(scan *volume, scan_part part);

/* Reads up to SCAN_CHUNK samples of plane z, counted from the start of the part's rows. */
bool scan_read(const scan *volume, size_t z, size_t first, size_t count, double *samples);

void scan_close(scan *volume);

#endif
