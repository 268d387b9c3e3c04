#include "geometry.h"

/* A spacing that the file leaves out is taken to be like the first that it gives. */
static void read_spacings(const Nrrd *nrrd, grid *voxels)
{
    double spacing[3], usual = 1, direction[NRRD_SPACE_DIM_MAX];
    for (int axis = 2; axis >= 0; axis--) {
        const NrrdAxisInfo *info = &nrrd->axis[axis];
        nrrdSpacingCalculate(nrrd, (unsigned)axis, &spacing[axis], direction);
        if (!isnormal(spacing[axis]))
            spacing[axis] =
                (info->max - info->min) / (double)(info->size - (info->center == nrrdCenterNode));
        if (isnormal(spacing[axis]))
            usual = fabs(spacing[axis]);
    }
    for (int axis = 0; axis < 3; axis++)
        for (int i = 0; i < 3; i++)
            voxels->axes[axis][i] = i != axis ? 0 : isnormal(spacing[axis]) ? spacing[axis] : usual;
}

/* Turns the anatomical spaces into left-posterior-superior, which is the camera's. */
void geometry_read(const Nrrd *nrrd, grid *voxels)
{
    int space = nrrd->space;
    bool ras =
        space == nrrdSpaceRightAnteriorSuperior || space == nrrdSpaceRightAnteriorSuperiorTime;
    bool las = space == nrrdSpaceLeftAnteriorSuperior || space == nrrdSpaceLeftAnteriorSuperiorTime;
    bool lps =
        space == nrrdSpaceLeftPosteriorSuperior || space == nrrdSpaceLeftPosteriorSuperiorTime;
    double sign[3] = {ras ? -1 : 1, ras || las ? -1 : 1, 1};
    for (int axis = 0; axis < 3; axis++)
        for (int i = 0; i < 3; i++)
            voxels->axes[axis][i] = sign[i] * nrrd->axis[axis].spaceDirection[i];

    bool directed = nrrd->spaceDim >= 3 && grid_is_solid(voxels);
    if (!directed)
        read_spacings(nrrd, voxels);
    if (!directed || !(ras || las || lps))
        grid_stand_up(voxels);
}
