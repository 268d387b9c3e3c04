/* One suite for every back end. A file holds tests and nothing else:
 *
 *     TEST(fill_sets_each_element)
 *     {
 *         ferry_buffer x = new_buffer(test.device, uint32_t, 100);
 *         assert_ok(ferry_fill(test.queue, ferry_all(x), ferry_value(7u)));
 *         assert_filled(ferry_all(x), 100, 7);
 *     }
 *
 * The program runs them on the two devices in $FERRY_TEST_DEVICES, and takes a pattern such as
 * 'fill_*' to run only some. A test fails if it leaves a handle, or an error in a default queue.
 * Only the test's own thread may assert, or call the functions here. */
#ifndef FERRY_TESTS_HARNESS_H
#define FERRY_TESTS_HARNESS_H

#include <ferry/ferry.h>

#ifdef __cplusplus
extern "C" {
#endif

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define EXIT_SKIPPED 77

/* FERRY_HERE is watched, because compilers differ on which line of a long call is "its" line. */
ferry_site test_note_site(ferry_site site);
#define ferry_site_of(file, line) test_note_site(ferry_site_of(file, line))
#define TEST_HERE (ferry_site_of)(__FILE__, __LINE__)

struct test_devices {
    const char *list; /* as it was given */
    ferry_device device, other;
    ferry_queue queue, other_queue; /* their default queues */
    ferry_device_info info, other_info;
    bool on_stand_in; /* the driver is tests/stand_in, which cannot run GPU code */
};
extern struct test_devices test;

void test_register(const char *name, CMUnitTestFunction function);
#define TEST(name)                                                                                 \
    static void name(void **state);                                                                \
    __attribute__((constructor)) static void register_##name(void)                                 \
    {                                                                                              \
        test_register(#name, name);                                                                \
    }                                                                                              \
    static void name(void **)

/* Runs the tests and gives the exit status. A program without a main of its own does just this. */
int test_main(int argc, char **argv);

/* A number from the environment, for a longer run than the usual one. */
size_t test_setting(const char *variable, size_t usual);

/* Each ends the test. */
[[noreturn]] void skip_because(const char *reason);
[[noreturn, gnu::format(printf, 2, 3)]] void test_fail_at(ferry_site site, const char *format, ...);
#define test_fail(...) test_fail_at(TEST_HERE, __VA_ARGS__)

/* Skips the test unless the device runs GPU code. */
void require_real_gpu(void);

/* Statuses and messages */

/* The place of this thread's latest ferry call as a message spells it: "tests/api/fill.c:12:". */
const char *last_call_site(void);

void assert_ok_at(ferry_site site, ferry_status status);
#define assert_ok(call) assert_ok_at(TEST_HERE, call)

/* The call fails with `status`, and its message holds each of the fragments that follow. */
__attribute__((sentinel)) void assert_fails_at(ferry_site site, ferry_status got,
                                               ferry_status status, ...);
#define assert_fails(call, ...) assert_fails_at(TEST_HERE, call, __VA_ARGS__, NULL)

/* The same, and the message names the file and line of the call. */
#define assert_refused(call, ...)                                                                  \
    (assert_fails(call, __VA_ARGS__), assert_mentions(ferry_error_message(), last_call_site()))

/* The text holds each of the fragments. */
__attribute__((sentinel)) void assert_mentions_at(ferry_site site, const char *text, ...);
#define assert_mentions(...) assert_mentions_at(TEST_HERE, __VA_ARGS__, NULL)

/* Things that are released when the test ends, if the test has not done so */

/* Has `release` called then, in reverse order, even if the test fails. */
void at_test_end(void (*release)(uint64_t what), uint64_t what);

ferry_buffer new_buffer_at(ferry_site site, ferry_device device, ferry_memory memory,
                           ferry_type type, size_t count);
#define new_buffer(device, T, count)                                                               \
    new_buffer_at(FERRY_HERE, device, FERRY_DEVICE_MEMORY, FERRY_TYPE(T), count)
#define new_pinned(device, T, count)                                                               \
    new_buffer_at(FERRY_HERE, device, FERRY_PINNED_MEMORY, FERRY_TYPE(T), count)
#define new_mapped(device, T, count)                                                               \
    new_buffer_at(FERRY_HERE, device, FERRY_MAPPED_MEMORY, FERRY_TYPE(T), count)

ferry_queue new_queue(ferry_device device);
ferry_kernel new_kernel(ferry_device device, const ferry_portable_kernel *source);
ferry_batch new_batch(ferry_device device);

/* Sets ferry_limits, with no staging memory left over from before. */
void limit_process(unsigned threads, size_t ring_bytes);

/* Empties a pool's cache, and limits it. */
void limit_pool(ferry_device device, ferry_memory memory, size_t bytes);

/* Queues a kernel that only takes time, on a queue of test.device. */
void keep_busy(ferry_queue queue, uint32_t microseconds);

/* Ordinary host memory: zeroed, or random bytes that depend on the seed alone. */
void *new_zeros(size_t bytes);
void *new_random(size_t bytes, uint64_t seed);

/* Data */

/* The next of a sequence that any `state` starts. These two may be called from any thread. */
uint64_t random_next(uint64_t *state);
size_t random_below(uint64_t *state, size_t limit);

/* A buffer of uint32_t, each of which is `value`. The fill has finished. */
ferry_buffer new_filled(ferry_device device, size_t count, uint32_t value);

/* Names the first byte that differs, where cmocka's assertion prints all of them. */
void assert_same_bytes_at(ferry_site site, const void *got, const void *expected, size_t bytes);
#define assert_same_bytes(...) assert_same_bytes_at(TEST_HERE, __VA_ARGS__)

/* Each downloads the range, as the elements of an array or as uint32_t, through its device's
 * default queue; for a texture, through test.queue. */
void assert_holds_at(ferry_site site, ferry_range range, ferry_host_range expected);
#define assert_holds(range, array, count)                                                          \
    assert_holds_at(TEST_HERE, range, ferry_host(array, count))
void assert_filled_at(ferry_site site, ferry_range range, size_t count, uint32_t value);
#define assert_filled(...) assert_filled_at(TEST_HERE, __VA_ARGS__)

/* Threads */

typedef ferry_status (*test_thread_function)(size_t index, void *user);

/* Starts `count` threads at once. Joining asserts that each returned FERRY_OK. */
struct test_threads *threads_start(size_t count, test_thread_function function, void *user);
bool threads_finished(const struct test_threads *threads);
void threads_join(struct test_threads *threads);
#define run_threads(...) threads_join(threads_start(__VA_ARGS__))

void sleep_microseconds(unsigned microseconds);

#ifdef __cplusplus
}
#endif

#endif
