/* Filling bricks from host memory, with one thread for each device. */
#include "base/os.h"
#include "core/submission.h"
#include "split/bricks_plan.h"

#include <ferry/queue.h>
#include <ferry/transfer.h>

struct upload {
    ferry_site site;
    ferry_host_range host;
    ferry_bounds part;         /* of the volume, that the host memory holds */
    size_t elements_per_texel; /* more than one where the host has a number for each channel */
};

/* The bricks of one device. */
struct run {
    const struct upload *upload;
    const ferry_brick *first, *end;
    os_thread thread;
    bool on_thread;
    ferry_status status;
};

/* Finds what a brick of this process stores of the part, if anything. */
static bool overlap(const ferry_brick *brick, const ferry_bounds *part, ferry_bounds *common)
{
    for (int axis = 0; axis < 3; axis++) {
        size_t low = brick->stored.origin[axis], high = low + brick->stored.extent[axis];
        if (low < part->origin[axis])
            low = part->origin[axis];
        if (high > part->origin[axis] && high - part->origin[axis] > part->extent[axis])
            high = part->origin[axis] + part->extent[axis];
        if (low >= high)
            return false;
        common->origin[axis] = low;
        common->extent[axis] = high - low;
    }
    return brick->texture.id != 0;
}

static ferry_range texels_of(const ferry_brick *brick, const ferry_bounds *box)
{
    const size_t *at = box->origin, *base = brick->stored.origin;
    return ferry_texel_box(brick->texture, at[0] - base[0], at[1] - base[1], at[2] - base[2],
                           box->extent[0], box->extent[1], box->extent[2]);
}

static ferry_host_range source_of(const struct upload *upload, const ferry_bounds *box)
{
    const size_t *at = box->origin, *base = upload->part.origin;
    size_t each = upload->elements_per_texel;
    return ferry_host_box(upload->host, (at[0] - base[0]) * each, at[1] - base[1], at[2] - base[2],
                          box->extent[0] * each, box->extent[1], box->extent[2]);
}

/* Goes on after a failure, so that no brick is left with old data that reads as new. */
static void *upload_run(void *argument)
{
    struct run *run = argument;
    run->status = FERRY_OK;
    for (const ferry_brick *brick = run->first; brick < run->end; brick++) {
        ferry_bounds box;
        if (!overlap(brick, &run->upload->part, &box))
            continue;
        ferry_status status = ferry_upload_at(run->upload->site, ferry_default_queue(brick->device),
                                              texels_of(brick, &box), source_of(run->upload, &box));
        if (status != FERRY_OK)
            run->status = status;
    }
    return NULL;
}

/* Finds the next device that stores any of the part, from `*next` on. */
static bool next_run(const struct upload *upload, const ferry_brick **next, const ferry_brick *end,
                     struct run *run)
{
    ferry_bounds box;
    while (*next < end && !overlap(*next, &upload->part, &box))
        ++*next;
    if (*next == end)
        return false;
    *run = (struct run){upload, *next};
    while (*next < end && (*next)->device_index == run->first->device_index)
        ++*next;
    run->end = *next;
    return true;
}

static ferry_status upload_to_all(const struct upload *upload, const struct ferry_bricks_plan *plan)
{
    ferry_status status = FERRY_OK;
    const ferry_brick *next = plan->bricks, *end = next + plan->count;
    while (next < end) {
        struct run runs[FERRY_MAX_DEVICES];
        size_t count = 0;
        while (count < FERRY_MAX_DEVICES && next_run(upload, &next, end, &runs[count]))
            count++;
        for (struct run *run = runs + 1; run < runs + count; run++)
            run->on_thread = !ferry__thread_start(&run->thread, "ferry-bricks", upload_run, run);
        for (struct run *run = runs; run < runs + count; run++) {
            if (run->on_thread)
                ferry__thread_join(run->thread);
            /* A message belongs to its thread, so a run that failed on another is repeated here. */
            if (!run->on_thread || run->status != FERRY_OK)
                upload_run(run);
            if (run->status != FERRY_OK)
                status = run->status;
        }
    }
    return status;
}

/* Has the bricks that a refused upload was meant for give its error to their readers. */
static ferry_status spoil(const struct ferry_bricks_plan *plan, const ferry_bounds *part,
                          ferry_status status)
{
    struct failure *failure = ferry__failure_capture(status);
    for (const ferry_brick *brick = plan->bricks; brick < plan->bricks + plan->count; brick++) {
        ferry_bounds box;
        if (overlap(brick, part, &box))
            ferry__spoil_args((ferry_arg[]){ferry_out(texels_of(brick, &box))}, 1, failure);
    }
    ferry__failure_release(failure);
    return status;
}

static ferry_status update(ferry_site site, const struct ferry_bricks_plan *plan,
                           const size_t origin[3], ferry_host_range host, bool whole)
{
    size_t each = FERRY_TYPE_BYTES(host.type) == plan->texel_bytes ? 1 : plan->channels;
    struct upload upload = {site, host, .elements_per_texel = each};
    bool fits = host.extent[0] % each == 0;
    for (int axis = 0; axis < 3; axis++) {
        size_t given = host.extent[axis] / (axis == 0 ? each : 1), room = plan->extent[axis];
        fits &= whole ? given == room : origin[axis] <= room && given <= room - origin[axis];
        upload.part.origin[axis] = origin[axis];
        upload.part.extent[axis] = whole ? room : given;
    }
    if (fits)
        return upload_to_all(&upload, plan);

    ferry_status status = ferry_fail_at(
        site, FERRY_OUT_OF_RANGE,
        "host memory of %zux%zux%zu elements, %zu to a voxel, does not %s a volume "
        "of %zux%zux%zu from (%zu, %zu, %zu)",
        host.extent[0], host.extent[1], host.extent[2], each, whole ? "match" : "fit in",
        plan->extent[0], plan->extent[1], plan->extent[2], origin[0], origin[1], origin[2]);
    return spoil(plan, &upload.part, status);
}

ferry_status ferry_bricks_upload_at(ferry_site site, const ferry_bricks *bricks,
                                    ferry_host_range volume)
{
    FERRY_TRY(ferry__bricks_check(site, bricks));
    return update(site, bricks->plan, (size_t[]){0, 0, 0}, volume, true);
}

ferry_status ferry_bricks_update_at(ferry_site site, const ferry_bricks *bricks, size_t x, size_t y,
                                    size_t z, ferry_host_range part)
{
    FERRY_TRY(ferry__bricks_check(site, bricks));
    return update(site, bricks->plan, (size_t[]){x, y, z}, part, false);
}
