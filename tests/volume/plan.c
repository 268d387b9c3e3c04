/* How bricks are cut and placed. The devices belong to no process, so no texture is made. */
#include "textures.h"

#include <math.h>

#define ROOMY(speed) {speed, SIZE_MAX, {16384, 16384, 16384}}

struct request {
    size_t size[3], count, halo, device_count;
    ferry_capacity capacities[8];
};

static ferry_status plan(struct request request, ferry_bricks *bricks)
{
    static const ferry_device elsewhere[8];
    ferry_texture_desc volume = plain_texture(request.size[0], request.size[1], request.size[2]);
    ferry_bricks_desc desc = {sizeof desc,        &volume,       elsewhere,   request.device_count,
                              request.capacities, request.count, request.halo};
    return ferry_bricks_create(&desc, bricks);
}

static size_t voxels_in(ferry_bounds box)
{
    return box.extent[0] * box.extent[1] * box.extent[2];
}

struct load {
    size_t bricks, voxels, bytes;
};

static struct load load_of(const ferry_bricks *bricks, size_t device_index)
{
    struct load load = {0};
    for (const ferry_brick *brick = bricks->brick; brick < bricks->brick + bricks->count; brick++) {
        if (brick->device_index == device_index) {
            load.bricks++;
            load.voxels += voxels_in(brick->owned);
            load.bytes += voxels_in(brick->stored) * sizeof(uint16_t);
        }
    }
    return load;
}

static struct request random_request(uint64_t *seed)
{
    struct request request = {.halo = random_below(seed, 4),
                              .device_count = 1 + random_below(seed, 8)};
    size_t voxels = 1;
    for (int axis = 0; axis < 3; axis++)
        voxels *= request.size[axis] = 1 + random_below(seed, 12);
    request.count =
        random_below(seed, 4) ? 1 + random_below(seed, voxels < 40 ? voxels : 40) : voxels;
    for (size_t i = 0; i < request.device_count; i++)
        request.capacities[i] = (ferry_capacity)ROOMY(ldexp(1, (int)random_below(seed, 8)));
    return request;
}

static bool owns(const ferry_brick *brick, const double at[3])
{
    for (int axis = 0; axis < 3; axis++) {
        double inside = at[axis] - (double)brick->owned.origin[axis];
        if (inside < 0 || inside >= (double)brick->owned.extent[axis])
            return false;
    }
    return true;
}

TEST(any_count_of_bricks_covers_each_voxel_once_with_its_halo)
{
    for (uint64_t round = 0, seed = 1; round < 1000; round++) {
        struct request request = random_request(&seed);
        ferry_bricks bricks;
        assert_ok(plan(request, &bricks));
        assert_int_equal(bricks.count, request.count);
        bool owned[12][12][12] = {0};
        size_t total = 0;
        for (size_t i = 0; i < bricks.count; i++) {
            ferry_bounds box = bricks.brick[i].owned, stored = bricks.brick[i].stored;
            assert_true(voxels_in(box) > 0);
            assert_true(i == 0 || bricks.brick[i - 1].device_index <= bricks.brick[i].device_index);
            for (int axis = 0; axis < 3; axis++) {
                size_t first = box.origin[axis], end = first + box.extent[axis],
                       size = request.size[axis];
                assert_true(end <= size);
                assert_int_equal(stored.origin[axis],
                                 first > request.halo ? first - request.halo : 0);
                assert_int_equal(stored.origin[axis] + stored.extent[axis],
                                 end + request.halo < size ? end + request.halo : size);
            }
            for (size_t v = 0; v < voxels_in(box); v++, total++) {
                size_t x = v % box.extent[0], y = v / box.extent[0] % box.extent[1];
                bool *voxel = &owned[box.origin[0] + x][box.origin[1] + y]
                                    [box.origin[2] + v / box.extent[0] / box.extent[1]];
                assert_false(*voxel);
                *voxel = true;
            }
        }
        assert_int_equal(total, request.size[0] * request.size[1] * request.size[2]);
        assert_ok(ferry_bricks_destroy(&bricks));
    }
}

TEST(rays_meet_bricks_in_their_sorted_order_and_each_device_once)
{
    for (uint64_t round = 0, seed = 2; round < 300; round++) {
        struct request request = random_request(&seed);
        request.count = request.count < 40 ? request.count : 40;
        ferry_bricks bricks;
        assert_ok(plan(request, &bricks));
        double eye[3], target[3];
        for (int axis = 0; axis < 3; axis++) {
            eye[axis] = (double)random_below(&seed, 3000) / 100 - 9.005;
            target[axis] = (double)random_below(&seed, request.size[axis]) + 0.5;
        }
        size_t order[40], place = 0;
        assert_ok(ferry_bricks_sort(&bricks, eye, order, COUNT_OF(order)));
        for (int step = 0; step < 400; step++) {
            double at[3];
            for (int axis = 0; axis < 3; axis++)
                at[axis] = eye[axis] + (target[axis] - eye[axis]) * step / 200;
            for (size_t i = 0; i < bricks.count; i++) {
                if (owns(&bricks.brick[order[i]], at)) {
                    assert_true(i >= place);
                    place = i;
                }
            }
        }
        bool passed[8] = {0};
        for (size_t i = 1; i < bricks.count; i++) {
            size_t before = bricks.brick[order[i - 1]].device_index,
                   now = bricks.brick[order[i]].device_index;
            passed[before] |= before != now;
            assert_false(passed[now]);
        }
        assert_ok(ferry_bricks_destroy(&bricks));
    }
}

TEST(a_cube_in_64_bricks_gives_equal_cubes)
{
    ferry_bricks bricks;
    assert_ok(plan((struct request){{1024, 1024, 1024}, 64, 1, 2, {ROOMY(1), ROOMY(1)}}, &bricks));
    for (size_t i = 0; i < 64; i++) {
        assert_int_equal(bricks.brick[i].device_index, i / 32);
        for (int axis = 0; axis < 3; axis++)
            assert_int_equal(bricks.brick[i].owned.extent[axis], 256);
    }
    assert_ok(ferry_bricks_destroy(&bricks));
}

TEST(devices_get_voxels_by_speed_whatever_the_count)
{
    for (size_t count = 3; count < 12; count++) {
        ferry_bricks bricks;
        assert_ok(plan(
            (struct request){
                {500, 400, 500}, count, 1, 4, {ROOMY(1), ROOMY(0), ROOMY(7), ROOMY(2)}},
            &bricks));
        assert_in_range(load_of(&bricks, 0).voxels, 9900000, 10100000);
        assert_int_equal(load_of(&bricks, 1).voxels, 0);
        assert_in_range(load_of(&bricks, 2).voxels, 69500000, 70500000);
        assert_ok(ferry_bricks_destroy(&bricks));
    }
}

TEST(too_few_bricks_go_to_the_fastest_devices)
{
    ferry_bricks bricks;
    assert_ok(
        plan((struct request){{64, 64, 64}, 2, 1, 3, {ROOMY(5), ROOMY(1), ROOMY(9)}}, &bricks));
    assert_int_equal(bricks.brick[0].device_index, 0);
    assert_int_equal(bricks.brick[1].device_index, 2);
    assert_ok(ferry_bricks_destroy(&bricks));
}

TEST(what_a_fast_device_cannot_hold_goes_to_a_slow_one)
{
    const size_t rooms[] = {0, 100, 1 << 20, 10 << 20, 31 << 20};
    for (size_t count = 0; count < 8; count++) {
        for (size_t i = 0; i < COUNT_OF(rooms); i++) {
            struct request request = {{256, 256, 256}, count, 1, 2, {ROOMY(500), ROOMY(1)}};
            request.capacities[0].free_bytes = rooms[i];
            ferry_bricks bricks;
            assert_ok(plan(request, &bricks));
            size_t least = count != 1 && rooms[i] >= 1 << 20 ? rooms[i] * 3 / 4 : 0;
            assert_in_range(load_of(&bricks, 0).bytes, least, rooms[i]);
            assert_ok(ferry_bricks_destroy(&bricks));
        }
    }
}

TEST(a_volume_that_barely_fits_is_placed)
{
    struct request request = {{512, 512, 512}, 7, 1, 3, {ROOMY(100), ROOMY(1), ROOMY(10)}};
    const size_t mebibytes[] = {30, 170, 66};
    for (size_t i = 0; i < 3; i++)
        request.capacities[i].free_bytes = mebibytes[i] << 20;
    ferry_bricks bricks;
    assert_ok(plan(request, &bricks));
    for (size_t i = 0; i < 3; i++)
        assert_in_range(load_of(&bricks, i).bytes, 1, mebibytes[i] << 20);
    assert_ok(ferry_bricks_destroy(&bricks));

    request.capacities[1].free_bytes = 100 << 20;
    assert_refused(plan(request, &bricks), FERRY_OUT_OF_MEMORY, "512x512x512", "256.0 MiB",
                   "196.0 MiB");
}

TEST(without_a_count_bricks_are_added_until_textures_can_hold_them)
{
    struct request request = {{100000, 3, 2}, 0, 2, 1, {ROOMY(1)}};
    ferry_bricks bricks;
    assert_ok(plan(request, &bricks));
    assert_in_range(bricks.count, 7, 8);
    for (size_t i = 0; i < bricks.count; i++)
        assert_in_range(bricks.brick[i].stored.extent[0], 1, 16384);
    assert_ok(ferry_bricks_destroy(&bricks));

    request.count = 2;
    assert_refused(plan(request, &bricks), FERRY_OUT_OF_RANGE, "50002", "16384", "more bricks");
    request.count = 0;
    request.size[0] = (size_t)1 << 40;
    assert_refused(plan(request, &bricks), FERRY_OUT_OF_RANGE, "more than 65536 bricks");
}

TEST(impossible_plans_are_refused_with_the_cause)
{
    ferry_bricks bricks = {1};
    assert_refused(plan((struct request){{2, 2, 2}, 9, 0, 1, {ROOMY(1)}}, &bricks),
                   FERRY_OUT_OF_RANGE, "8 voxels", "9 bricks");
    assert_int_equal(bricks.count, 0);
    assert_refused(plan((struct request){{2, 2, 0}, 1, 0, 1, {ROOMY(1)}}, &bricks),
                   FERRY_INVALID_ARGUMENT, "2x2x0", "empty");
    assert_refused(plan((struct request){{SIZE_MAX / 2, 3, 5}, 1, 0, 1, {ROOMY(1)}}, &bricks),
                   FERRY_OUT_OF_RANGE, "larger than any memory");
    assert_refused(plan((struct request){{2, 2, 2}, 1, 0, 0}, &bricks), FERRY_INVALID_ARGUMENT,
                   "one device");
    assert_refused(plan((struct request){{2, 2, 2}, 1, 0, 1, {ROOMY(NAN)}}, &bricks),
                   FERRY_INVALID_ARGUMENT, "speed");
    assert_refused(ferry_bricks_sort(&bricks, (double[3]){0}, (size_t[1]){0}, 1),
                   FERRY_STALE_HANDLE, "never made");
}
