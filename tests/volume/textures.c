/* Making, updating and ordering textures. */
#include "textures.h"

#include "support/gate.h"

#include <stdio.h>

enum { W = 37, H = 21, D = 11, TEXELS = W * H * D };

static ferry_host_range volume_of(uint16_t *texels)
{
    return ferry_host_3d(texels, W, H, D, W * 2, W * H * 2);
}

/* A texture of random texels, which are left in `*texels` too. */
static ferry_texture new_random_texture(ferry_device device, uint16_t **texels, uint64_t seed)
{
    ferry_texture texture = new_texture(device, plain_texture(W, H, D));
    *texels = new_random(TEXELS * sizeof **texels, seed);
    assert_ok(ferry_upload(ferry_default_queue(device), ferry_texels(texture), volume_of(*texels)));
    return texture;
}

static ferry_bounds random_box(uint64_t *seed, const size_t *extent)
{
    static const size_t size[3] = {W, H, D};
    ferry_bounds box;
    for (int axis = 0; axis < 3; axis++) {
        box.extent[axis] = extent ? extent[axis] : 1 + random_below(seed, size[axis]);
        box.origin[axis] = random_below(seed, size[axis] - box.extent[axis] + 1);
    }
    return box;
}

#define BOX(box)                                                                                   \
    (box).origin[0], (box).origin[1], (box).origin[2], (box).extent[0], (box).extent[1],           \
        (box).extent[2]

static uint16_t *row_in(uint16_t *texels, ferry_bounds box, size_t y, size_t z)
{
    return texels + ((box.origin[2] + z) * H + box.origin[1] + y) * W + box.origin[0];
}

/* Writes random boxes of `source` over a texture: from the host, or else from the range's owner. */
static void assert_updates_land(uint16_t *source, ferry_buffer buffer, ferry_texture other)
{
    uint16_t *expected;
    ferry_texture texture = new_random_texture(test.device, &expected, 1);
    for (uint64_t round = 0, seed = 2; round < 12; round++) {
        ferry_bounds to = random_box(&seed, NULL), from = random_box(&seed, to.extent);
        ferry_range target = ferry_texel_box(texture, BOX(to));
        if (buffer.id)
            assert_ok(ferry_copy(test.queue, target, ferry_box(buffer, W, H, BOX(from))));
        else if (other.id)
            assert_ok(ferry_copy(test.queue, target, ferry_texel_box(other, BOX(from))));
        else
            assert_ok(
                ferry_upload(test.queue, target, ferry_host_box(volume_of(source), BOX(from))));
        for (size_t z = 0; z < to.extent[2]; z++)
            for (size_t y = 0; y < to.extent[1]; y++)
                memcpy(row_in(expected, to, y, z), row_in(source, from, y, z), to.extent[0] * 2);
    }
    assert_holds(ferry_texels(texture), expected, TEXELS);
}

TEST(boxes_are_updated_from_host_memory)
{
    assert_updates_land(new_random(TEXELS * 2, 3), (ferry_buffer){0}, (ferry_texture){0});
}

TEST(boxes_are_updated_from_buffers_of_either_device)
{
    uint16_t *source = new_random(TEXELS * 2, 3);
    ferry_buffer buffers[] = {new_buffer(test.device, uint16_t, TEXELS),
                              new_buffer(test.other, uint16_t, TEXELS),
                              new_pinned(test.device, uint16_t, TEXELS)};
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        assert_ok(ferry_upload(i == 1 ? test.other_queue : test.queue, ferry_all(buffers[i]),
                               ferry_host(source, TEXELS)));
        assert_updates_land(source, buffers[i], (ferry_texture){0});
    }
}

TEST(boxes_are_updated_from_textures_of_either_device)
{
    for (int i = 0; i < 2; i++) {
        uint16_t *source;
        ferry_texture other = new_random_texture(i ? test.other : test.device, &source, 3);
        assert_updates_land(source, (ferry_buffer){0}, other);
    }
}

TEST(a_texture_is_copied_to_a_buffer_of_the_other_device)
{
    uint16_t *texels;
    ferry_texture texture = new_random_texture(test.device, &texels, 4);
    ferry_buffer plane = new_buffer(test.other, uint16_t, (W * H));
    assert_ok(ferry_copy(test.queue, ferry_all(plane), ferry_texel_box(texture, 0, 0, 5, W, H, 1)));
    uint16_t got[W * H];
    assert_ok(ferry_download(test.other_queue, ferry_host(got, W * H), ferry_all(plane)));
    assert_same_bytes(got, texels + 5 * W * H, sizeof got);
}

TEST(a_rectangle_of_a_2d_texture_takes_structs_or_channels_and_upward_rows)
{
    struct pair {
        uint16_t first, second;
    } all[3][3] = {0};
    ferry_texture_desc desc = plain_texture(3, 3, 0);
    desc.channels = 2;
    ferry_texture texture = new_texture(test.device, desc);
    uint16_t rows[2][4] = {{1, 2, 3, 4}, {5, 6, 7, 8}};
    assert_ok(ferry_upload(test.queue, ferry_texels(texture),
                           ferry_host_2d(all[0], 3, 3, sizeof all[0])));
    assert_ok(ferry_upload(test.queue, ferry_texel_rect(texture, 1, 1, 2, 2),
                           ferry_host_2d(rows[1], 4, 2, -8)));
    uint16_t expected[] = {0, 0, 0, 0, 0, 0, 0, 0, 5, 6, 7, 8, 0, 0, 1, 2, 3, 4};
    assert_holds(ferry_texels(texture), expected, COUNT_OF(expected));
}

TEST(a_brick_larger_than_the_ring_arrives_from_a_wider_volume)
{
    size_t wide = 300, side = 258, planes = 40;
    uint16_t *volume = new_random(wide * wide * planes * 2, 5),
             *got = new_zeros(side * side * planes * 2);
    ferry_texture texture = new_texture(test.device, plain_texture(side, side, planes));
    ferry_host_range host = ferry_host_3d(volume, wide, wide, planes, wide * 2, wide * wide * 2);
    assert_ok(ferry_set_limits(&(ferry_limits){sizeof(ferry_limits), .ring_bytes = 1 << 20}));
    assert_ok(ferry_upload(test.queue, ferry_texels(texture),
                           ferry_host_box(host, 3, 7, 0, side, side, planes)));
    assert_ok(
        ferry_download(test.queue, ferry_host(got, side * side * planes), ferry_texels(texture)));
    assert_ok(ferry_set_limits(&(ferry_limits){sizeof(ferry_limits)}));
    for (size_t row = 0; row < side * planes; row++)
        assert_same_bytes(got + row * side,
                          volume + (row / side * wide + row % side + 7) * wide + 3, side * 2);
}

TEST(a_texture_of_another_device_is_refused_by_name)
{
    ferry_texture_desc desc = plain_texture(1, 1, 1);
    ferry_texture skull;
    assert_ok(ferry_texture_create(test.other, &desc, &skull));
    char made[128];
    snprintf(made, sizeof made, "%s", last_call_site());
    uint16_t texel = 7;
    assert_ok(ferry_upload(test.other_queue, ferry_texels(skull), ferry_host(&texel, 1)));

    struct prober prober = new_prober(test.device, 0, 0, 0);
    assert_refused(probe_launch(&prober, test.queue, skull, 3), FERRY_WRONG_DEVICE, "skull",
                   test.info.name, test.other_info.name, made);
    reading got;
    assert_fails(ferry_download(test.queue, ferry_host(&got, 1), ferry_all(prober.result)),
                 FERRY_WRONG_DEVICE, "skull");
    assert_fails(ferry_queue_wait(test.queue), FERRY_WRONG_DEVICE, "skull");
    assert_ok(ferry_texture_destroy(skull));
}

TEST(sampling_needs_every_texel_written)
{
    ferry_texture texture = new_texture(test.device, plain_texture(W, H, D));
    ferry_host_range host = volume_of(new_zeros(TEXELS * 2));
    struct prober prober = new_prober(test.device, 0, 0, 0);
    assert_ok(ferry_upload(test.queue, ferry_texel_box(texture, 0, 0, 0, W - 1, H, D),
                           ferry_host_box(host, 0, 0, 0, W - 1, H, D)));
    assert_refused(probe_launch(&prober, test.queue, texture, 3), FERRY_NEVER_WRITTEN, "texture");
    assert_ok(ferry_upload(test.queue, ferry_texel_box(texture, W - 1, 0, 0, 1, H, D),
                           ferry_host_box(host, 0, 0, 0, 1, H, D)));
    assert_ok(probe_launch(&prober, test.queue, texture, 3));
}

TEST(a_destroyed_texture_is_refused_but_its_queued_work_runs)
{
    uint16_t *texels;
    ferry_texture texture = new_random_texture(test.device, &texels, 6);
    struct prober before = new_prober(test.device, 1.5f, 0, 0),
                  after = new_prober(test.device, 0, 0, 0);
    struct gate *gate = new_gate(test.device);
    gate_close(gate, test.queue);
    assert_ok(probe_launch(&before, test.queue, texture, 3));
    assert_ok(ferry_texture_destroy(texture));
    assert_refused(probe_launch(&after, test.queue, texture, 3), FERRY_STALE_HANDLE, "texture");
    gate_open(gate);
    assert_int_equal(probe_result(&before), texels[1]);
}

TEST(bad_updates_are_refused)
{
    ferry_texture texture = new_texture(test.device, plain_texture(W, H, D));
    uint16_t *texels = new_zeros(TEXELS * 2);
    assert_refused(ferry_upload(test.queue, ferry_texels(texture), ferry_host(texels, TEXELS - 1)),
                   FERRY_OUT_OF_RANGE, "texture");
    assert_refused(
        ferry_upload(test.queue, ferry_texels(texture), ferry_host((int16_t *)texels, TEXELS)),
        FERRY_WRONG_TYPE, "texture");
    assert_refused(ferry_upload(test.queue, ferry_texel_box(texture, W - 1, 0, 0, 2, 1, 1),
                                ferry_host(texels, 2)),
                   FERRY_OUT_OF_RANGE, "texture");
    assert_refused(ferry_upload(test.queue, ferry_texel_box(texture, 0, 0, SIZE_MAX, 1, 1, 2),
                                ferry_host(texels, 2)),
                   FERRY_OUT_OF_RANGE, "texture");
}

static void assert_undescribable(ferry_texture_desc desc, const char *cause)
{
    ferry_texture texture = {1};
    assert_int_not_equal(ferry_texture_create(test.device, &desc, &texture), FERRY_OK);
    assert_mentions(ferry_error_message(), cause, last_call_site());
    assert_int_equal(texture.id, 0);
}

TEST(impossible_textures_are_refused_with_the_cause)
{
    ferry_texture_desc good = plain_texture(4, 4, 4), desc;
    desc = good, desc.channels = 3;
    assert_undescribable(desc, "channels");
    desc = good, desc.type = FERRY_TYPE(double);
    assert_undescribable(desc, "double");
    desc = good, desc.filter = FERRY_LINEAR;
    assert_undescribable(desc, "normalized");
    desc = good, desc.address[1] = FERRY_WRAP;
    assert_undescribable(desc, "normalized");
    desc = good, desc.width = 0;
    assert_undescribable(desc, "0");
    desc = good, desc.depth = 123456789;
    assert_undescribable(desc, "123456789");
}

/* A texture, a buffer with a new value for its first texel, and two queues of which one is held. */
struct race {
    uint16_t *texels;
    ferry_texture texture;
    ferry_range update, first_texel;
    struct prober prober;
    ferry_queue held, free;
    struct gate *gate;
};

static struct race start_race(void)
{
    struct race race = {.prober = new_prober(test.device, 0, 0, 0),
                        .held = new_queue(test.device),
                        .free = new_queue(test.device),
                        .gate = new_gate(test.device)};
    race.texture = new_random_texture(test.device, &race.texels, 7);
    race.first_texel = ferry_texel_box(race.texture, 0, 0, 0, 1, 1, 1);
    race.update = ferry_all(new_buffer(test.device, uint16_t, 1));
    assert_ok(ferry_fill(test.queue, race.update, ferry_value((uint16_t)(race.texels[0] ^ 1))));
    assert_ok(ferry_queue_wait(test.queue));
    gate_close(race.gate, race.held);
    return race;
}

TEST(sampling_waits_for_an_update_on_another_queue)
{
    struct race race = start_race();
    assert_ok(ferry_copy(race.held, race.first_texel, race.update));
    assert_ok(probe_launch(&race.prober, race.free, race.texture, 3));
    assert_held(race.free);
    gate_open(race.gate);
    assert_int_equal(probe_result(&race.prober), race.texels[0] ^ 1);
}

TEST(an_update_waits_for_sampling_on_another_queue)
{
    struct race race = start_race();
    assert_ok(probe_launch(&race.prober, race.held, race.texture, 3));
    assert_ok(ferry_copy(race.free, race.first_texel, race.update));
    assert_held(race.free);
    gate_open(race.gate);
    assert_int_equal(probe_result(&race.prober), race.texels[0]);
}

TEST(two_kernels_sample_one_texture_at_once)
{
    struct prober second = new_prober(test.device, 0, 0, 0);
    struct race race = start_race();
    assert_ok(probe_launch(&race.prober, race.held, race.texture, 3));
    assert_ok(probe_launch(&second, race.free, race.texture, 3));
    assert_ok(ferry_queue_wait(race.free));
    gate_open(race.gate);
    assert_int_equal(probe_result(&second), race.texels[0]);
}
