/* Making, sorting and releasing bricks. */
#include "split/bricks_plan.h"

#include <float.h>
#include <stdckdint.h>
#include <stdio.h>
#include <stdlib.h>

/* Roughly how many cores sample as fast as one multiprocessor. */
#define CORES_PER_MULTIPROCESSOR 32.0
/* Leaves room for the padding of textures, and for what the user's launches write. */
#define MEMORY_KEPT_BACK 16

static bool share_memory(const ferry_device_info *a, const ferry_device_info *b)
{
    return a->is_gpu == b->is_gpu && (!a->is_gpu || a->ordinal == b->ordinal);
}

ferry_status ferry_capacities_at(ferry_site site, const ferry_device *devices, size_t count,
                                 ferry_capacity *capacities)
{
    if (!devices || !capacities || count == 0 || count > FERRY_MAX_DEVICES)
        return ferry_fail_at(site, FERRY_INVALID_ARGUMENT,
                             "capacities need 1 to %d devices, and an array to fill",
                             FERRY_MAX_DEVICES);
    ferry_device_info infos[FERRY_MAX_DEVICES];
    for (size_t i = 0; i < count; i++) {
        infos[i].size = sizeof infos[i];
        FERRY_TRY(ferry_device_get_info_at(site, devices[i], &infos[i]));
    }
    for (const ferry_device_info *info = infos; info < infos + count; info++) {
        size_t sharers = 1;
        for (const ferry_device_info *other = infos; other < infos + count; other++)
            sharers += other != info && share_memory(info, other);
        double speed = info->processors / (info->is_gpu ? 1 : CORES_PER_MULTIPROCESSOR);
        const size_t *most = info->max_texture_3d;
        capacities[info - infos] =
            (ferry_capacity){speed / (double)sharers,
                             (info->free_bytes - info->free_bytes / MEMORY_KEPT_BACK) / sharers,
                             {most[0], most[1], most[2]}};
    }
    return FERRY_OK;
}

/* The rest of the description is checked by the textures that are made from it. */
static ferry_status measure_volume(ferry_site site, const ferry_texture_desc *volume,
                                   struct ferry_bricks_plan *plan)
{
    if (!volume || volume->size != sizeof *volume)
        return ferry_fail_at(site, FERRY_INVALID_ARGUMENT,
                             "the bricks' volume must be a ferry_texture_desc with its size set");
    if (volume->normalized_coordinates)
        return ferry_fail_at(site, FERRY_INVALID_ARGUMENT,
                             "bricks cannot have normalized coordinates, which differ in each");
    *plan = (struct ferry_bricks_plan){{volume->width, volume->height, volume->depth}};
    plan->channels = volume->channels ? volume->channels : 1;
    bool overflow = ckd_mul(&plan->texel_bytes, FERRY_TYPE_BYTES(volume->type), plan->channels);
    size_t bytes = plan->texel_bytes;
    for (int axis = 0; axis < 3; axis++)
        overflow |= ckd_mul(&bytes, bytes, plan->extent[axis]);
    if (overflow || bytes > PTRDIFF_MAX || bytes == 0)
        return ferry_fail_at(site, overflow || bytes ? FERRY_OUT_OF_RANGE : FERRY_INVALID_ARGUMENT,
                             "a volume of %zux%zux%zu texels of %zu bytes is %s", volume->width,
                             volume->height, volume->depth, plan->texel_bytes,
                             overflow || bytes ? "larger than any memory" : "empty");
    return FERRY_OK;
}

static ferry_status plan_bricks(ferry_site site, const ferry_bricks_desc *desc,
                                struct ferry_bricks_plan *plan)
{
    if (!desc || desc->size != sizeof *desc)
        return ferry_fail_at(site, FERRY_INVALID_ARGUMENT,
                             "bricks need a ferry_bricks_desc with its size set");
    if (!desc->devices || desc->device_count == 0)
        return ferry_fail_at(site, FERRY_INVALID_ARGUMENT, "bricks need at least one device");
    FERRY_TRY(measure_volume(site, desc->volume, plan));
    size_t voxels = plan->extent[0] * plan->extent[1] * plan->extent[2];
    if (desc->count > FERRY_MAX_BRICKS || desc->count > voxels)
        return ferry_fail_at(site, FERRY_OUT_OF_RANGE,
                             "cannot cut %zu voxels into %zu bricks: the most is %zu", voxels,
                             desc->count, voxels < FERRY_MAX_BRICKS ? voxels : FERRY_MAX_BRICKS);

    if (!desc->capacities) {
        ferry_capacity capacities[FERRY_MAX_DEVICES];
        FERRY_TRY(ferry_capacities_at(site, desc->devices, desc->device_count, capacities));
        return ferry__bricks_plan(site, desc, capacities, plan);
    }
    for (size_t i = 0; i < desc->device_count; i++)
        if (!(desc->capacities[i].speed >= 0 && desc->capacities[i].speed <= FLT_MAX))
            return ferry_fail_at(site, FERRY_INVALID_ARGUMENT, "device %zu has a speed of %g", i,
                                 desc->capacities[i].speed);
    return ferry__bricks_plan(site, desc, desc->capacities, plan);
}

static ferry_status destroy_textures(ferry_site site, const ferry_brick *bricks, size_t count)
{
    ferry_status first_failure = FERRY_OK;
    for (size_t i = 0; i < count; i++) {
        ferry_status status = ferry_texture_destroy_at(site, bricks[i].texture);
        if (first_failure == FERRY_OK)
            first_failure = status;
    }
    return first_failure;
}

static ferry_status create_textures(ferry_site site, const ferry_bricks_desc *desc,
                                    struct ferry_bricks_plan *plan)
{
    for (size_t i = 0; i < plan->count; i++) {
        ferry_brick *brick = &plan->bricks[i];
        brick->device = desc->devices[brick->device_index];
        if (!brick->device.id)
            continue;
        ferry_texture_desc texture = *desc->volume;
        texture.width = brick->stored.extent[0];
        texture.height = brick->stored.extent[1];
        texture.depth = brick->stored.extent[2];
        char label[32];
        snprintf(label, sizeof label, "brick %zu", i);
        ferry_status status =
            ferry_texture_create_at(site, brick->device, &texture, label, &brick->texture);
        if (status != FERRY_OK) {
            destroy_textures(site, plan->bricks, i);
            return status;
        }
    }
    return FERRY_OK;
}

static void free_plan(struct ferry_bricks_plan *plan)
{
    free(plan->bricks);
    free(plan->cuts);
    free(plan);
}

ferry_status ferry_bricks_create_at(ferry_site site, const ferry_bricks_desc *desc,
                                    ferry_bricks *bricks)
{
    if (!bricks)
        return ferry_fail_at(site, FERRY_INVALID_ARGUMENT, "the place for the bricks is NULL");
    *bricks = (ferry_bricks){0};
    struct ferry_bricks_plan *plan = calloc(1, sizeof *plan);
    if (!plan)
        return ferry_fail_at(site, FERRY_OUT_OF_MEMORY, "no memory to plan bricks");

    ferry_status status = plan_bricks(site, desc, plan);
    if (status == FERRY_OK)
        status = create_textures(site, desc, plan);
    if (status == FERRY_OK)
        *bricks = (ferry_bricks){plan->count, plan->bricks, plan};
    else
        free_plan(plan);
    return status;
}

ferry_status ferry_bricks_destroy_at(ferry_site site, ferry_bricks *bricks)
{
    if (!bricks || !bricks->plan)
        return FERRY_OK;
    ferry_status status = destroy_textures(site, bricks->plan->bricks, bricks->plan->count);
    free_plan(bricks->plan);
    *bricks = (ferry_bricks){0};
    return status;
}

ferry_status ferry__bricks_check(ferry_site site, const ferry_bricks *bricks)
{
    if (bricks && bricks->plan)
        return FERRY_OK;
    return ferry_fail_at(site, FERRY_STALE_HANDLE, "the bricks were destroyed, or never made");
}

ferry_status ferry_bricks_sort_at(ferry_site site, const ferry_bricks *bricks, const double eye[3],
                                  size_t *order, size_t order_count)
{
    FERRY_TRY(ferry__bricks_check(site, bricks));
    if (!eye || !order)
        return ferry_fail_at(site, FERRY_INVALID_ARGUMENT, "the eye or the order is NULL");
    if (order_count < bricks->plan->count)
        return ferry_fail_at(site, FERRY_OUT_OF_RANGE,
                             "the order has room for %zu bricks, but there are %zu", order_count,
                             bricks->plan->count);
    ferry__bricks_sort(bricks->plan, eye, order);
    return FERRY_OK;
}
