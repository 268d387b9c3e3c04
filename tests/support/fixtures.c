/* Handles and data that last until the test ends. Releasing one that the test has released fails as
 * a stale handle, which does no harm. */
#include "support/harness.h"
#include "support/kernels.h"

#include <stdlib.h>

static void release_buffer(uint64_t id)
{
    ferry_free((ferry_buffer){id});
}

static void release_queue(uint64_t id)
{
    ferry_queue_destroy((ferry_queue){id});
}

static void release_kernel(uint64_t id)
{
    ferry_kernel_destroy((ferry_kernel){id});
}

static void release_batch(uint64_t id)
{
    ferry_batch_destroy((ferry_batch){id});
}

static void release_memory(uint64_t address)
{
    free((void *)(uintptr_t)address);
}

ferry_buffer new_buffer_at(ferry_site site, ferry_device device, ferry_memory memory,
                           ferry_type type, size_t count)
{
    ferry_buffer buffer;
    assert_ok_at(site, ferry_alloc_at(site, device, memory, type, count, "buffer", &buffer));
    at_test_end(release_buffer, buffer.id);
    return buffer;
}

ferry_buffer new_filled(ferry_device device, size_t count, uint32_t value)
{
    ferry_buffer buffer = new_buffer(device, uint32_t, count);
    assert_ok(ferry_fill(ferry_default_queue(device), ferry_all(buffer), ferry_value(value)));
    assert_ok(ferry_queue_wait(ferry_default_queue(device)));
    return buffer;
}

ferry_queue new_queue(ferry_device device)
{
    ferry_queue queue;
    assert_ok(ferry_queue_create(device, &queue));
    at_test_end(release_queue, queue.id);
    return queue;
}

ferry_kernel new_kernel(ferry_device device, const ferry_portable_kernel *source)
{
    ferry_kernel kernel;
    assert_ok(ferry_kernel_load(device, source, &kernel));
    at_test_end(release_kernel, kernel.id);
    return kernel;
}

ferry_batch new_batch(ferry_device device)
{
    ferry_batch batch;
    assert_ok(ferry_batch_create(device, &batch));
    at_test_end(release_batch, batch.id);
    return batch;
}

static void lift_limits(uint64_t)
{
    assert_ok(ferry_set_limits(&(ferry_limits){sizeof(ferry_limits)}));
}

void limit_process(unsigned threads, size_t ring_bytes)
{
    assert_ok(ferry_device_trim(test.device));
    assert_ok(ferry_device_trim(test.other));
    assert_ok(ferry_set_limits(&(ferry_limits){sizeof(ferry_limits), threads, ring_bytes}));
    at_test_end(lift_limits, 0);
}

static void lift_pool_limits(uint64_t id)
{
    assert_ok(ferry_pool_set_limit((ferry_device){id}, FERRY_DEVICE_MEMORY, 0));
    assert_ok(ferry_pool_set_limit((ferry_device){id}, FERRY_PINNED_MEMORY, 0));
}

void limit_pool(ferry_device device, ferry_memory memory, size_t bytes)
{
    assert_ok(ferry_device_trim(device));
    assert_ok(ferry_pool_set_limit(device, memory, bytes));
    at_test_end(lift_pool_limits, device.id);
}

void keep_busy(ferry_queue queue, uint32_t microseconds)
{
    ferry_kernel linger = new_kernel(test.device, &linger_kernel);
    assert_ok(ferry_launch(queue, linger, ferry_over(1), ferry_value(microseconds)));
}

void *new_zeros(size_t bytes)
{
    void *memory = calloc(bytes ? bytes : 1, 1);
    if (!memory)
        test_fail("no host memory for %zu bytes", bytes);
    at_test_end(release_memory, (uintptr_t)memory);
    return memory;
}

void *new_random(size_t bytes, uint64_t seed)
{
    unsigned char *memory = new_zeros(bytes + sizeof seed);
    for (size_t at = 0; at < bytes; at += sizeof seed) {
        uint64_t word = random_next(&seed);
        memcpy(memory + at, &word, sizeof word);
    }
    return memory;
}

/* SplitMix64. */
uint64_t random_next(uint64_t *state)
{
    uint64_t bits = *state += 0x9e3779b97f4a7c15u;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9u;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebu;
    return bits ^ bits >> 31;
}

size_t random_below(uint64_t *state, size_t limit)
{
    return random_next(state) % limit;
}
