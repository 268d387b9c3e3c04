#include "split/bricks_plan.h"

#include "base/numbers.h"

#include <stdlib.h>

/* A device that overflows has its part reduced, and the volume is cut again, at most this often. */
#define MAX_ROUNDS 200

struct taker {
    size_t device_index;
    double weight; /* its part of the volume, relative to the others */
    size_t bytes;  /* that its bricks need, as they are cut now */
};

struct planner {
    const ferry_bricks_desc *desc;
    const ferry_capacity *capacities;
    struct ferry_bricks_plan *plan;
    size_t cut_count, most_bricks;
    bool too_many;
};

static size_t clamp(size_t value, size_t least, size_t most)
{
    return value < least ? least : value > most ? most : value;
}

static size_t part_of(size_t whole, double fraction)
{
    return (size_t)((double)whole * fraction + 0.5);
}

static size_t voxels_in(const ferry_bounds *box)
{
    return box->extent[0] * box->extent[1] * box->extent[2];
}

/* Ties go to the slowest axis, which keeps the rows long. */
static int longest_axis(const ferry_bounds *box)
{
    int axis = box->extent[1] > box->extent[2] ? 1 : 2;
    return box->extent[0] > box->extent[axis] ? 0 : axis;
}

static ferry_bounds with_halo(const struct planner *planner, ferry_bounds box)
{
    for (int axis = 0; axis < 3; axis++) {
        size_t beyond = planner->plan->extent[axis] - box.origin[axis] - box.extent[axis];
        size_t before = clamp(planner->desc->halo, 0, box.origin[axis]);
        box.origin[axis] -= before;
        box.extent[axis] += before + clamp(planner->desc->halo, 0, beyond);
    }
    return box;
}

/* An axis along which the box is too long for a texture, or -1. */
static int overlong_axis(const ferry_bounds *stored, const ferry_capacity *capacity)
{
    for (int axis = 0; axis < 3; axis++)
        if (stored->extent[axis] > capacity->max_texture[axis])
            return axis;
    return -1;
}

static double weight_of(const struct taker *takers, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += takers[i].weight;
    return sum;
}

/* A box, the bricks to make of it, and the devices that share them. */
struct portion {
    ferry_bounds box;
    size_t bricks;
    struct taker *takers;
    size_t taker_count;
};

/* Divides the devices first, so that each is left with a single box. Returns the cut's position. */
static size_t halve(const struct portion *whole, int axis, struct portion halves[2])
{
    struct portion *low = &halves[0], *high = &halves[1];
    *low = *high = *whole;
    low->bricks = whole->bricks / 2;
    double fraction = (double)low->bricks / (double)whole->bricks;
    if (whole->taker_count > 1) {
        low->taker_count /= 2;
        high->taker_count -= low->taker_count;
        high->takers += low->taker_count;
        fraction =
            weight_of(low->takers, low->taker_count) / weight_of(whole->takers, whole->taker_count);
        if (whole->bricks >= whole->taker_count)
            low->bricks = clamp(part_of(whole->bricks, fraction), low->taker_count,
                                whole->bricks - high->taker_count);
    }

    size_t length = whole->box.extent[axis];
    low->box.extent[axis] = clamp(part_of(length, fraction), 1, length - 1);
    high->box.origin[axis] += low->box.extent[axis];
    high->box.extent[axis] -= low->box.extent[axis];

    /* A brick needs a voxel. */
    low->bricks = clamp(low->bricks, 1, voxels_in(&low->box));
    high->bricks = clamp(whole->bricks - low->bricks, 1, voxels_in(&high->box));
    low->bricks = whole->bricks - high->bricks;
    return high->box.origin[axis];
}

static struct taker *heaviest(struct taker *takers, size_t count)
{
    struct taker *best = takers;
    for (size_t i = 1; i < count; i++)
        if (takers[i].weight > best->weight)
            best = &takers[i];
    return best;
}

static void divide(struct planner *planner, struct portion portion)
{
    struct ferry_bricks_plan *plan = planner->plan;
    int axis = longest_axis(&portion.box);
    if (portion.bricks == 1) {
        struct taker *taker = heaviest(portion.takers, portion.taker_count);
        ferry_bounds stored = with_halo(planner, portion.box);
        axis = overlong_axis(&stored, &planner->capacities[taker->device_index]);
        if (axis < 0 || planner->desc->count || portion.box.extent[axis] == 1) {
            plan->bricks[plan->count++] = (ferry_brick){portion.box, stored, taker->device_index};
            taker->bytes = capped_sum(taker->bytes, voxels_in(&stored) * plan->texel_bytes);
            return;
        }
        portion = (struct portion){portion.box, 2, taker, 1};
    }
    if (planner->cut_count + 1 == planner->most_bricks) {
        planner->too_many = true;
        return;
    }

    struct portion halves[2];
    struct cut *cut = &plan->cuts[planner->cut_count++];
    size_t bricks_before = plan->count;
    cut->axis = axis;
    cut->position = halve(&portion, axis, halves);
    divide(planner, halves[0]);
    cut->bricks_below = plan->count - bricks_before;
    divide(planner, halves[1]);
}

static int by_weight(const void *a, const void *b)
{
    const struct taker *left = a, *right = b;
    if (left->weight != right->weight)
        return left->weight > right->weight ? -1 : 1;
    return left->device_index < right->device_index ? -1 : 1;
}

static int by_device(const void *a, const void *b)
{
    const struct taker *left = a, *right = b;
    return left->device_index < right->device_index ? -1 : 1;
}

/* Cuts the whole volume for the heaviest devices, and returns how many of them take part. */
static size_t cut_volume(struct planner *planner, struct taker *takers, size_t count)
{
    const size_t *extent = planner->plan->extent;
    struct portion whole = {{{0, 0, 0}, {extent[0], extent[1], extent[2]}}, 0, takers, count};
    whole.bricks = planner->desc->count;
    if (whole.bricks == 0)
        whole.bricks = clamp(count, 1, voxels_in(&whole.box));
    whole.taker_count = clamp(count, 1, whole.bricks);
    qsort(takers, count, sizeof *takers, by_weight);
    qsort(takers, whole.taker_count, sizeof *takers, by_device);

    for (size_t i = 0; i < count; i++)
        takers[i].bytes = 0;
    planner->plan->count = planner->cut_count = 0;
    divide(planner, whole);
    return whole.taker_count;
}

/* Lightens the devices that overflow, and says whether there was none. One that overflows with the
 * thinnest slice that there is has to stay out. */
static bool fits(const struct planner *planner, struct taker *takers, size_t taking, size_t *count)
{
    const size_t *extent = planner->plan->extent;
    double slice = weight_of(takers, taking) / (double)(extent[0] + extent[1] + extent[2]);
    bool all_fit = true;
    for (size_t i = taking; i-- > 0;) {
        size_t free_bytes = planner->capacities[takers[i].device_index].free_bytes;
        if (takers[i].bytes <= free_bytes)
            continue;
        all_fit = false;
        if (takers[i].weight < slice / 2)
            takers[i] = takers[--*count];
        else
            takers[i].weight *= 0.97 * (double)free_bytes / (double)takers[i].bytes;
    }
    return all_fit;
}

static ferry_status check_textures(ferry_site site, const struct planner *planner)
{
    for (size_t i = 0; i < planner->plan->count; i++) {
        const ferry_brick *brick = &planner->plan->bricks[i];
        const ferry_capacity *capacity = &planner->capacities[brick->device_index];
        int axis = overlong_axis(&brick->stored, capacity);
        if (axis >= 0)
            return ferry_fail_at(site, FERRY_OUT_OF_RANGE,
                                 "brick %zu of %zu is %zu voxels along %c with its halo, but its "
                                 "device's textures end at %zu: use %s",
                                 i, planner->plan->count, brick->stored.extent[axis], "xyz"[axis],
                                 capacity->max_texture[axis],
                                 brick->owned.extent[axis] > 1 ? "more bricks" : "a smaller halo");
    }
    return FERRY_OK;
}

static ferry_status place(ferry_site site, struct planner *planner, struct taker *takers)
{
    const struct ferry_bricks_plan *plan = planner->plan;
    size_t count = 0;
    double free_bytes = 0;
    for (size_t i = 0; i < planner->desc->device_count; i++) {
        const ferry_capacity *capacity = &planner->capacities[i];
        if (capacity->speed > 0 && capacity->free_bytes > 0) {
            takers[count++] = (struct taker){i, capacity->speed, 0};
            free_bytes += (double)capacity->free_bytes;
        }
    }

    size_t bytes = plan->extent[0] * plan->extent[1] * plan->extent[2] * plan->texel_bytes;
    for (int round = 0; round < MAX_ROUNDS && count > 0 && (double)bytes <= free_bytes; round++) {
        size_t taking = cut_volume(planner, takers, count);
        if (planner->too_many)
            return ferry_fail_at(site, FERRY_OUT_OF_RANGE,
                                 "the volume needs more than %d bricks to fit the devices' largest "
                                 "textures",
                                 FERRY_MAX_BRICKS);
        if (fits(planner, takers, taking, &count))
            return check_textures(site, planner);
    }
    return ferry_fail_at(
        site, FERRY_OUT_OF_MEMORY,
        "a volume of %zux%zux%zu needs %.1f MiB and a halo of %zu, and the devices "
        "have %.1f MiB free in all%s",
        plan->extent[0], plan->extent[1], plan->extent[2], (double)bytes / MIB, planner->desc->halo,
        free_bytes / MIB,
        planner->desc->count && planner->desc->count < planner->desc->device_count
            ? "; with more bricks, more of them could take part"
            : "");
}

ferry_status ferry__bricks_plan(ferry_site site, const ferry_bricks_desc *desc,
                                const ferry_capacity *capacities, struct ferry_bricks_plan *plan)
{
    struct planner planner = {desc, capacities, plan};
    planner.most_bricks = desc->count ? desc->count : FERRY_MAX_BRICKS;
    /* The pages that a small plan leaves untouched cost nothing. */
    plan->bricks = malloc(planner.most_bricks * sizeof *plan->bricks);
    plan->cuts = malloc(planner.most_bricks * sizeof *plan->cuts);
    struct taker *takers = calloc(desc->device_count, sizeof *takers);
    ferry_status status =
        plan->bricks && plan->cuts && takers
            ? place(site, &planner, takers)
            : ferry_fail_at(site, FERRY_OUT_OF_MEMORY, "no memory to plan bricks");
    free(takers);
    return status;
}

/* No ray crosses a cut twice, so all that is on the eye's side comes first. */
static void sort_tree(const struct cut *cut, size_t first, size_t count, const double eye[3],
                      size_t *order)
{
    if (count == 1) {
        *order = first;
        return;
    }
    size_t below = cut->bricks_below, above = count - below;
    bool eye_below = eye[cut->axis] < (double)cut->position;
    sort_tree(cut + 1, first, below, eye, eye_below ? order : order + above);
    sort_tree(cut + below, first + below, above, eye, eye_below ? order + below : order);
}

void ferry__bricks_sort(const struct ferry_bricks_plan *plan, const double eye[3], size_t *order)
{
    sort_tree(plan->cuts, 0, plan->count, eye, order);
}
