#ifndef VOLUME_GEOMETRY_H
#define VOLUME_GEOMETRY_H

#include "camera.h"

#include <teem/nrrd.h>

/* Sets the axes of a grid, whose sizes are known, from a header's directions or spacings. */
void geometry_read(const Nrrd *nrrd, grid *voxels);

#endif
