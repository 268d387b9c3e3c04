/* Uploads and downloads of ordinary memory. */
#include "mirror.h"

#include <sys/mman.h>

#define MIB ((size_t)1 << 20)

/* Up from one misalignment and down to another, between bytes that must not change. */
static void round_trip(ferry_buffer buffer, const uint8_t *data, uint8_t *back, size_t bytes)
{
    size_t up = bytes % 61, down = 1 + bytes % 59;
    ferry_range range = ferry_slice(buffer, bytes % 7, bytes);
    memset(back, 0xee, down + bytes + 1);
    assert_ok(ferry_upload(test.queue, range, ferry_host(data + up, bytes)));
    assert_ok(ferry_download(test.queue, ferry_host(back + down, bytes), range));
    assert_same_bytes(back + down, data + up, bytes);
    assert_true(back[down - 1] == 0xee && back[down + bytes] == 0xee);
}

static void round_trips_up_to(size_t most)
{
    ferry_buffer buffer = new_buffer(test.device, uint8_t, most + 64);
    uint8_t *data = new_random(most + 128, most), *back = new_zeros(most + 128);
    for (size_t power = 2; power <= most; power *= 2)
        for (size_t bytes = power - 1; bytes <= power + 1; bytes++)
            round_trip(buffer, data, back, bytes);
}

TEST(sizes_around_each_power_of_two_arrive_whole)
{
    round_trips_up_to(16 * MIB);
}

TEST(transfers_wrap_around_the_smallest_ring)
{
    limit_process(0, MIB);
    round_trips_up_to(8 * MIB);
    assert_in_range(ferry_ring_bytes(), 0, MIB);
}

TEST(transfers_need_no_other_thread)
{
    limit_process(1, 3 * MIB + 12345);
    round_trips_up_to(4 * MIB);
}

TEST(transfers_can_use_more_threads_than_cores)
{
    limit_process(24, 0);
    round_trips_up_to(4 * MIB);
}

TEST(pinned_memory_does_not_grow_with_the_transfer)
{
    const size_t bytes = 100 * MIB + 3;
    round_trip(new_buffer(test.device, uint8_t, bytes + 64), new_random(bytes + 64, 1),
               new_zeros(bytes + 64), bytes);
    assert_in_range(ferry_ring_bytes(), test.info.is_gpu, 64 * MIB);
}

TEST(warming_up_pins_the_ring_and_trimming_gives_it_back)
{
    assert_ok(ferry_device_warm_up(test.device));
    assert_true(ferry_ring_bytes() > 0 || !test.info.is_gpu);
    assert_ok(ferry_device_trim(test.device));
    assert_ok(ferry_device_trim(test.other));
    assert_int_equal(ferry_ring_bytes(), 0);
    round_trips_up_to(MIB);
}

TEST(limits_that_cannot_work_are_refused)
{
    assert_refused(ferry_set_limits(&(ferry_limits){sizeof(ferry_limits), 0, MIB - 1}),
                   FERRY_INVALID_ARGUMENT, "1048575");
    assert_refused(ferry_set_limits(&(ferry_limits){0}), FERRY_INVALID_ARGUMENT, "size");
    assert_refused(ferry_set_limits(NULL), FERRY_INVALID_ARGUMENT);
}

TEST(transfers_take_a_queue_of_any_device)
{
    const uint32_t sent[] = {1, 2, 3};
    uint32_t back[3];
    ferry_range far = ferry_all(new_buffer(test.other, uint32_t, 3));
    assert_ok(ferry_upload(test.queue, far, ferry_host(sent, 3)));
    assert_ok(ferry_download(test.queue, ferry_host(back, 3), far));
    assert_same_bytes(back, sent, sizeof back);
}

TEST(an_upload_has_taken_its_memory_when_it_returns)
{
    for (size_t count = 1; count <= 4 * MIB; count *= 8) {
        ferry_buffer x = new_buffer(test.device, uint32_t, count);
        uint32_t *host = new_zeros(count * sizeof *host);
        keep_busy(test.queue, 2000);
        assert_ok(ferry_upload(test.queue, ferry_all(x), ferry_host(host, count)));
        memset(host, 0xff, count * sizeof *host);
        assert_filled(ferry_all(x), count, 0);
    }
}

struct layout {
    size_t w, h, d;
    ptrdiff_t row_bytes, plane_bytes;
};

static size_t bytes_spanned(size_t count, ptrdiff_t stride)
{
    return (count - 1) * (size_t)(stride < 0 ? -stride : stride);
}

/* Sends a host volume of 3-byte elements into a padded box, and a box of other data back. */
static void round_trip_strided(struct layout at, bool packed_on_device)
{
    size_t rows = bytes_spanned(at.h, at.row_bytes), planes = bytes_spanned(at.d, at.plane_bytes);
    size_t bytes = planes + rows + at.w * 3, count = at.w * at.h * at.d;
    size_t first = (at.row_bytes < 0 ? rows : 0) + (at.plane_bytes < 0 ? planes : 0);
    size_t room = (at.w + 3) * (at.h + 2) * (at.d + 1);
    unsigned char *host = new_random(bytes, 1), *expected = new_random(bytes, 1);
    ferry_host_range volume = ferry_host_of(host + first, BYTES_TYPE(3), false, 3, at.w, at.h, at.d,
                                            at.row_bytes, at.plane_bytes);
    struct mirror to = new_mirror(test.device, FERRY_DEVICE_MEMORY, volume.type, room);
    struct mirror from = new_mirror(test.device, FERRY_DEVICE_MEMORY, volume.type, room);
    ferry_range range = packed_on_device
                            ? ferry_slice(to.buffer, 1, count)
                            : ferry_box(to.buffer, at.w + 3, at.h + 2, 2, 1, 1, at.w, at.h, at.d);

    assert_ok(ferry_upload(test.queue, range, volume));
    range.id = from.buffer.id;
    assert_ok(ferry_download(test.queue, volume, range));
    for (size_t i = 0; i < count; i++) {
        unsigned char *element = expected + first + (ptrdiff_t)(i / at.w / at.h) * at.plane_bytes +
                                 (ptrdiff_t)(i / at.w % at.h) * at.row_bytes + i % at.w * 3;
        memcpy(mirror_element(&to, range, i), element, 3);
        memcpy(element, mirror_element(&from, range, i), 3);
    }
    assert_mirrored(&to);
    assert_same_bytes(host, expected, bytes);
}

static const struct layout layouts[] = {
    {5, 4, 1, 15, 0},            /* packed */
    {5, 4, 1, 17, 0},            /* rows that are no whole number of elements apart */
    {5, 4, 3, -16, 70},          /* bottom-up */
    {5, 4, 3, 16, -70},          /* back to front */
    {5, 4, 3, 48, 16},           /* planes within rows */
    {1, 700, 301, 903, 3},       /* transposed */
    {2, 700, 301, 1806, -6},     /* and mirrored */
    {1, 30000, 1, 7, 0},         /* a column */
    {701, 613, 1, -2103, 0},     /* a bottom-up frame */
    {86, 90, 70, 300, 27100},    /* a brick */
    {86, 90, 70, -258, -23220},  /* packed, but backwards */
    {400001, 2, 1, 1200010, 0},  /* rows longer than the smallest ring */
    {640, 600, 2, 1920, 1152064} /* and planes */
};

TEST(strided_host_memory_arrives_whole)
{
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        round_trip_strided(layouts[i], i % 2);
}

TEST(strided_host_memory_wraps_around_the_smallest_ring)
{
    limit_process(0, MIB);
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        round_trip_strided(layouts[i], !(i % 2));
}

TEST(part_of_a_host_range_is_relative_to_it)
{
    const uint8_t image[4][4] = {{0, 1, 2, 3}, {4, 5, 6, 7}, {8, 9, 10, 11}, {12, 13, 14, 15}};
    ferry_host_range inner = ferry_host_rect(ferry_host_2d(image[3], 4, 4, -4), 1, 1, 3, 3);
    ferry_buffer x = new_buffer(test.device, uint8_t, 4);
    assert_ok(ferry_upload(test.queue, ferry_all(x), ferry_host_rect(inner, 1, 0, 2, 2)));
    assert_holds(ferry_all(x), ((uint8_t[]){10, 11, 6, 7}), 4);
}

TEST(host_rows_or_planes_that_overlap_are_refused)
{
    ferry_queue queue = new_queue(test.device);
    uint32_t host[8] = {0};
    ferry_range x = ferry_all(new_filled(test.device, 8, 1));
    assert_refused(ferry_download(queue, ferry_host_2d(host, 2, 4, 0), x), FERRY_INVALID_ARGUMENT,
                   "rows", "overlap");
    assert_refused(ferry_download(queue, ferry_host_3d(host, 2, 2, 2, 8, 12), x),
                   FERRY_INVALID_ARGUMENT, "planes", "overlap");
}

TEST(a_transfer_touches_no_byte_past_its_host_memory)
{
    const size_t room = 4 * MIB, guard = 64 << 10;
    uint8_t *pages = mmap(NULL, room + 2 * guard, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_int_equal(mprotect(pages + guard, room, PROT_READ | PROT_WRITE), 0);
    ferry_buffer x = new_buffer(test.device, uint8_t, room);
    for (size_t bytes = 1; bytes < room; bytes = bytes * 5 + 2) {
        uint8_t *ends[] = {pages + guard, pages + guard + room - bytes};
        for (size_t i = 0; i < 2; i++) {
            ferry_range range = ferry_slice(x, 0, bytes);
            assert_ok(ferry_upload(test.queue, range, ferry_host(ends[i], bytes)));
            assert_ok(ferry_download(test.queue, ferry_host(ends[i], bytes), range));
        }
    }
    munmap(pages, room + 2 * guard);
}

TEST(every_part_that_leaves_its_host_memory_is_refused)
{
    uint32_t host[100] = {0};
    ferry_host_range array = ferry_host(host, 100), image = ferry_host_2d(host, 10, 10, 40);
    ferry_range x = ferry_all(new_buffer(test.device, uint32_t, 4));
    const ferry_host_range parts[] = {
        ferry_host_slice(array, 97, 4),
        ferry_host_slice(array, (size_t)-1, 4),
        ferry_host_slice(ferry_host_slice(array, 2, 10), (size_t)-1, 4),
        ferry_host_slice(ferry_host_slice(array, 10, 10), 7, 4),
        ferry_host_slice(ferry_host_slice(array, 90, 20), 9, 4),
        ferry_host_rect(array, 0, 0, 2, 2),
        ferry_host_rect(image, 9, 0, 2, 2),
        ferry_host_rect(image, 0, 9, 2, 2),
        ferry_host_box(image, 0, 0, 1, 2, 2, 1),
        ferry_host(host, ((size_t)1 << 62) + 4),
        ferry_host_2d(host, 1, 4, PTRDIFF_MAX),
        ferry_host_2d(host, 1, 4, PTRDIFF_MIN),
    };
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (ferry_upload(test.queue, x, parts[i]) != FERRY_OUT_OF_RANGE)
            test_fail("part %zu was not refused as out of range: %s", i, ferry_error_message());
}

TEST(host_memory_that_cannot_be_used_is_refused)
{
    ferry_queue queue = new_queue(test.device);
    const uint32_t constant[4] = {0};
    uint32_t *null = NULL, image[16] = {0};
    ferry_range x = ferry_all(new_filled(test.device, 4, 1));
    assert_refused(ferry_download(queue, ferry_host(constant, 4), x), FERRY_INVALID_ARGUMENT,
                   "const");
    assert_refused(ferry_download(queue, ferry_host(null, 4), x), FERRY_INVALID_ARGUMENT, "NULL");
    assert_refused(ferry_upload(queue, x, ferry_host(null, 4)), FERRY_INVALID_ARGUMENT, "NULL");
    /* A stride given in elements. */
    assert_refused(ferry_upload(queue, x, ferry_host_2d(image, 2, 2, 2)), FERRY_INVALID_ARGUMENT,
                   "bytes and elements");
}
