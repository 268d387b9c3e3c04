/* Bricks on real devices. */
#include "textures.h"

enum { W = 31, H = 22, D = 19, CHANNELS = 2, ROW = W * CHANNELS, PLANE = ROW * H };

static ferry_host_range volume_of(const uint16_t *channels)
{
    return ferry_host_3d(channels, ROW, H, D, ROW * 2, PLANE * 2);
}

static ferry_bricks new_bricks(ferry_device first, ferry_device second, size_t count)
{
    ferry_device devices[] = {first, second};
    ferry_capacity equal[] = {{1, SIZE_MAX, {64, 64, 64}}, {1, SIZE_MAX, {64, 64, 64}}};
    ferry_texture_desc volume = plain_texture(W, H, D);
    volume.channels = CHANNELS;
    ferry_bricks_desc desc = {sizeof desc, &volume, devices, 2, equal, count, 2};
    ferry_bricks bricks;
    assert_ok(ferry_bricks_create(&desc, &bricks));
    return bricks;
}

static ferry_status download(const ferry_brick *brick, uint16_t *got)
{
    const size_t *size = brick->stored.extent;
    return ferry_download(ferry_default_queue(brick->device),
                          ferry_host(got, size[0] * size[1] * size[2] * CHANNELS),
                          ferry_texels(brick->texture));
}

static void assert_stores(const ferry_brick *brick, const uint16_t *volume)
{
    static uint16_t got[PLANE * D];
    assert_ok(download(brick, got));
    const size_t *at = brick->stored.origin, *size = brick->stored.extent;
    for (size_t row = 0; row < size[1] * size[2]; row++)
        assert_same_bytes(got + row * size[0] * CHANNELS,
                          volume + (at[2] + row / size[1]) * PLANE + (at[1] + row % size[1]) * ROW +
                              at[0] * CHANNELS,
                          size[0] * CHANNELS * 2);
}

TEST(each_brick_holds_its_voxels_and_halo_on_its_device)
{
    uint16_t *volume = new_random(PLANE * D * 2, 1);
    for (size_t count = 1; count < 12; count += 3) {
        ferry_bricks bricks = new_bricks(test.device, test.other, count);
        assert_ok(ferry_bricks_upload(&bricks, volume_of(volume)));
        assert_int_equal(bricks.brick[0].device.id, test.device.id);
        assert_int_equal(bricks.brick[count - 1].device.id,
                         (count > 1 ? test.other : test.device).id);
        for (size_t i = 0; i < count; i++)
            assert_stores(&bricks.brick[i], volume);
        assert_ok(ferry_bricks_destroy(&bricks));
    }
}

TEST(an_update_reaches_every_brick_and_halo_that_it_touches)
{
    struct texel {
        uint16_t channel[CHANNELS];
    } *volume = new_random(PLANE * D * 2, 2);
    ferry_host_range host = ferry_host_3d(volume, W, H, D, ROW * 2, PLANE * 2);
    ferry_bricks bricks = new_bricks(test.device, test.other, 9);
    assert_ok(ferry_bricks_upload(&bricks, host));
    for (size_t z = 3; z < 12; z++)
        for (size_t y = 5; y < 15; y++)
            memset(&volume[(z * H + y) * W + 10], 0x5a, 12 * sizeof *volume);
    assert_ok(ferry_bricks_update(&bricks, 10, 5, 3, ferry_host_box(host, 10, 5, 3, 12, 10, 9)));
    for (size_t i = 0; i < bricks.count; i++)
        assert_stores(&bricks.brick[i], volume->channel);
    assert_ok(ferry_bricks_destroy(&bricks));
}

TEST(a_process_makes_only_its_own_bricks_of_the_common_plan)
{
    uint16_t *volume = new_random(PLANE * D * 2, 3);
    ferry_bricks ranks[] = {new_bricks(test.device, (ferry_device){0}, 5),
                            new_bricks((ferry_device){0}, test.other, 5)};
    for (size_t rank = 0; rank < 2; rank++)
        assert_ok(ferry_bricks_upload(&ranks[rank], volume_of(volume)));
    for (size_t i = 0; i < 5; i++) {
        size_t owner = ranks[0].brick[i].device_index;
        assert_memory_equal(&ranks[0].brick[i].owned, &ranks[1].brick[i].owned,
                            sizeof(ferry_bounds));
        assert_stores(&ranks[owner].brick[i], volume);
        assert_int_equal(ranks[!owner].brick[i].texture.id, 0);
    }
    for (size_t rank = 0; rank < 2; rank++)
        assert_ok(ferry_bricks_destroy(&ranks[rank]));
}

static void assert_all_spoiled(const ferry_bricks *bricks, ferry_status cause)
{
    static uint16_t got[PLANE * D];
    for (size_t i = 0; i < bricks->count; i++) {
        assert_fails(download(&bricks->brick[i], got), cause);
        assert_fails(ferry_queue_wait(ferry_default_queue(bricks->brick[i].device)), cause);
    }
}

TEST(a_refused_upload_names_the_callers_line_and_leaves_no_old_data)
{
    ferry_host_range good = volume_of(new_zeros(PLANE * D * 2)), retyped = good;
    retyped.type = FERRY_TYPE(int16_t);
    ferry_bricks bricks = new_bricks(test.device, test.other, 4);

    assert_ok(ferry_bricks_upload(&bricks, good));
    assert_refused(ferry_bricks_upload(&bricks, retyped), FERRY_WRONG_TYPE, "brick");
    assert_all_spoiled(&bricks, FERRY_WRONG_TYPE);

    assert_ok(ferry_bricks_upload(&bricks, good));
    assert_refused(ferry_bricks_upload(&bricks, ferry_host_box(good, 0, 0, 0, ROW, H, D - 1)),
                   FERRY_OUT_OF_RANGE, "62x22x18", "31x22x19");
    assert_all_spoiled(&bricks, FERRY_OUT_OF_RANGE);

    assert_refused(ferry_bricks_update(&bricks, 0, 1, 0, good), FERRY_OUT_OF_RANGE, "(0, 1, 0)");
    assert_refused(ferry_bricks_update(&bricks, SIZE_MAX, 0, 0, good), FERRY_OUT_OF_RANGE,
                   "fit in");
    assert_ok(ferry_bricks_destroy(&bricks));
    assert_refused(ferry_bricks_upload(&bricks, good), FERRY_STALE_HANDLE, "destroyed");
}

TEST(the_devices_own_capacities_give_each_a_brick)
{
    ferry_device devices[] = {test.device, test.other};
    ferry_texture_desc volume = plain_texture(W, H, D);
    ferry_bricks_desc desc = {sizeof desc, &volume, devices, 2};
    ferry_bricks bricks;
    assert_ok(ferry_bricks_create(&desc, &bricks));
    assert_int_equal(bricks.count, 2);
    assert_int_equal(bricks.brick[1].device.id, test.other.id);
    assert_ok(ferry_bricks_destroy(&bricks));

    volume.filter = FERRY_LINEAR;
    assert_refused(ferry_bricks_create(&desc, &bricks), FERRY_INVALID_ARGUMENT, "normalized");
    volume = plain_texture(1 << 16, 1 << 16, 1 << 16);
    assert_refused(ferry_bricks_create(&desc, &bricks), FERRY_OUT_OF_MEMORY, "65536x65536x65536");
}
