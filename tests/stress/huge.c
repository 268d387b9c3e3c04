/* Sizes past 32 bits, and all of a device's memory. */
#include "support/harness.h"

#include <stdio.h>

FERRY_DECLARE_KERNEL(add_index);

#define GIB ((size_t)1 << 30)
#define COUNT (4 * GIB + 70001)

static void require_memory(size_t device_bytes, size_t host_bytes)
{
    ferry_device_info device = {sizeof device};
    assert_ok(ferry_device_trim(test.device));
    assert_ok(ferry_device_get_info(test.device, &device));
    if (!test.info.is_gpu && !test_setting("FERRY_TEST_HUGE", 0))
        skip_because("on the CPU it takes 13 GiB and a minute: set FERRY_TEST_HUGE=1");
    if (device.free_bytes < device_bytes + (test.info.is_gpu ? 0 : host_bytes))
        skip_because("the device has too little free memory");
}

TEST(every_call_works_past_4_gib_and_2_to_the_32_elements)
{
    require_memory(10 * GIB, 5 * GIB);
    ferry_buffer x = new_buffer(test.device, uint8_t, COUNT);
    ferry_buffer y = new_buffer(test.device, uint8_t, COUNT + 1);
    uint8_t *host = new_zeros(COUNT), period[251];
    const size_t marks[] = {0, 2 * GIB, 4 * GIB - 1, 4 * GIB, COUNT - 1};
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        host[marks[i]] = (uint8_t)(i + 1);

    assert_ok(ferry_fill(test.queue, ferry_all(y), ferry_value((uint8_t)9)));
    assert_holds(ferry_slice(y, COUNT, 1), &(uint8_t){9}, 1);
    assert_ok(ferry_upload(test.queue, ferry_all(x), ferry_host(host, COUNT)));
    assert_ok(ferry_launch(test.queue, new_kernel(test.device, &add_index_kernel),
                           ferry_over(COUNT), ferry_inout(x)));
    assert_ok(ferry_copy(test.queue, ferry_slice(y, 1, COUNT), ferry_all(x)));
    assert_ok(ferry_download(test.queue, ferry_host(host, COUNT), ferry_slice(y, 1, COUNT)));

    for (size_t i = 0; i < COUNT_OF(marks); i++)
        host[marks[i]] -= (uint8_t)(i + 1);
    for (size_t i = 0; i < sizeof period; i++)
        period[i] = (uint8_t)i;
    assert_same_bytes(host, period, sizeof period);
    assert_same_bytes(host + sizeof period, host, COUNT - sizeof period);
}

TEST(rows_may_be_more_than_4_gib_apart)
{
    require_memory(5 * GIB, 0);
    const uint8_t rows[] = {1, 2, 3, 4, 5, 6};
    ferry_buffer x = new_buffer(test.device, uint8_t, COUNT);
    ferry_range left = ferry_rect(x, 4 * GIB + 1, 0, 0, 3, 2), right = left;
    right.origin[0] = 100;
    assert_ok(ferry_upload(test.queue, left, ferry_host(rows, 6)));
    assert_ok(ferry_copy(test.queue, right, left));
    assert_ok(ferry_fill(test.queue, left, ferry_value((uint8_t)7)));
    assert_holds(right, rows, 6);
    assert_holds(ferry_slice(x, 4 * GIB + 101, 3), rows + 3, 3);
    assert_holds(ferry_slice(x, 4 * GIB + 3, 1), &(uint8_t){7}, 1);
}

TEST(a_batch_copies_past_4_gib)
{
    require_memory(10 * GIB, 0);
    const uint8_t rows[] = {1, 2, 3, 4, 5, 6};
    ferry_buffer x = new_buffer(test.device, uint8_t, COUNT);
    ferry_buffer y = new_buffer(test.device, uint8_t, COUNT);
    ferry_range left = ferry_rect(y, 4 * GIB + 1, 0, 0, 3, 2), right = left, source = left;
    right.origin[0] = 100;
    source.id = x.id;
    assert_ok(ferry_fill(test.queue, ferry_all(x), ferry_value((uint8_t)9)));
    assert_ok(ferry_upload(test.queue, source, ferry_host(rows, 6)));

    ferry_batch batch = new_batch(test.device);
    assert_ok(ferry_batch_copy(batch, ferry_all(y), ferry_all(x)));
    assert_ok(ferry_batch_copy(batch, right, left));
    assert_ok(ferry_batch_fill(batch, left, ferry_value((uint8_t)7)));
    assert_ok(ferry_batch_submit(test.queue, batch));
    assert_holds(right, rows, 6);
    assert_holds(ferry_slice(y, 4 * GIB + 3, 2), ((uint8_t[]){7, 9}), 2);
    assert_holds(ferry_slice(y, COUNT - 1, 1), &(uint8_t){9}, 1);
}

static size_t free_bytes(void)
{
    ferry_device_info info = {sizeof info};
    assert_ok(ferry_device_get_info(test.device, &info));
    return info.free_bytes;
}

/* Takes blocks until there are no more, and frees them with their work in flight. */
static size_t exhaust(size_t block_bytes)
{
    ferry_buffer hoard[4096];
    size_t count = 0;
    ferry_status status;
    while ((status = ferry_alloc(test.device, uint8_t, block_bytes, &hoard[count])) == FERRY_OK) {
        assert_ok(ferry_fill(test.queue, ferry_all(hoard[count]), ferry_value((uint8_t)count)));
        assert_true(++count < COUNT_OF(hoard));
    }
    assert_fails(status, FERRY_OUT_OF_MEMORY, test.info.name, "hoard");
    printf("%s\n", ferry_error_message());
    for (size_t i = 0; i < count; i++) {
        assert_holds(ferry_slice(hoard[i], block_bytes - 1, 1), &(uint8_t){(uint8_t)i}, 1);
        assert_ok(ferry_fill(test.queue, ferry_all(hoard[i]), ferry_value((uint8_t)0)));
        assert_ok(ferry_free(hoard[i]));
    }
    return count * block_bytes;
}

TEST(device_memory_is_filled_and_given_back)
{
    if (!test.info.is_gpu)
        skip_because("the CPU device's memory is the whole machine's");
    assert_ok(ferry_device_trim(test.device));
    size_t before = free_bytes(), block = before / 40;
    /* The second size can only come from what the pool has cached of the first. */
    assert_in_range(exhaust(block), before / 4 * 3, before);
    assert_in_range(exhaust(block / 2 * 3), before / 4 * 3, before);
    assert_ok(ferry_device_trim(test.device));
    assert_in_range(free_bytes(), before - before / 100, SIZE_MAX);
}
