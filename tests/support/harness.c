/* Opens the devices, runs each test and cleans up after it. */
#include "support/harness.h"

#include <stdio.h>
#include <stdlib.h>

#define MAX_TESTS 512
#define MAX_CLEANUPS 8192

struct test_devices test;

static struct CMUnitTest tests[MAX_TESTS];
static size_t test_count, handles_before;

static struct cleanup {
    void (*release)(uint64_t what);
    uint64_t what;
} cleanups[MAX_CLEANUPS];
static size_t cleanup_count;

void at_test_end(void (*release)(uint64_t what), uint64_t what)
{
    if (cleanup_count >= MAX_CLEANUPS)
        test_fail_at(FERRY_HERE, "a test has at most %d cleanups", MAX_CLEANUPS);
    cleanups[cleanup_count++] = (struct cleanup){release, what};
}

static int before_test(void **)
{
    handles_before = ferry_live_handles(NULL, 0);
    return 0;
}

static bool drains_cleanly(ferry_queue queue)
{
    if (ferry_queue_wait(queue) == FERRY_OK)
        return true;
    print_error("the test left an error in a default queue:\n%s\n", ferry_error_message());
    return false;
}

static int after_test(void **)
{
    while (cleanup_count > 0) {
        struct cleanup last = cleanups[--cleanup_count];
        last.release(last.what);
    }
    bool clean = drains_cleanly(test.queue);
    clean &= drains_cleanly(test.other_queue);

    char handles[900]; /* cmocka cuts a longer message short */
    if (ferry_live_handles(handles, sizeof handles) != handles_before) {
        print_error("the test began with %zu handles, and left:\n%s\n", handles_before, handles);
        clean = false;
    }
    return clean ? 0 : -1;
}

void test_register(const char *name, CMUnitTestFunction function)
{
    if (test_count == MAX_TESTS)
        abort();
    tests[test_count++] = (struct CMUnitTest){name, function, before_test, after_test, NULL};
}

size_t test_setting(const char *variable, size_t usual)
{
    const char *text = getenv(variable);
    char *end = NULL;
    size_t value = text ? strtoull(text, &end, 10) : usual;
    if (text && (end == text || *end))
        test_fail("%s must be a whole number, not \"%s\"", variable, text);
    return value;
}

void skip_because(const char *reason)
{
    print_message("skipped: %s\n", reason);
    skip();
    abort();
}

void require_real_gpu(void)
{
    if (!test.info.is_gpu || test.on_stand_in)
        skip_because("it needs a real GPU");
}

static ferry_status open_devices(void)
{
    ferry_device devices[FERRY_MAX_DEVICES];
    size_t count;
    FERRY_TRY(ferry_devices_open(test.list, devices, &count));
    if (count != 2)
        return ferry_fail(FERRY_USER_ERROR, "FERRY_TEST_DEVICES must name two devices");
    test.device = devices[0];
    test.other = devices[1];
    test.queue = ferry_default_queue(test.device);
    test.other_queue = ferry_default_queue(test.other);
    test.info.size = test.other_info.size = sizeof(ferry_device_info);
    FERRY_TRY(ferry_device_get_info(test.device, &test.info));
    return ferry_device_get_info(test.other, &test.other_info);
}

static ferry_status close_devices(void)
{
    FERRY_TRY(ferry_device_close(test.other));
    return ferry_device_close(test.device);
}

int test_main(int argc, char **argv)
{
    const char *list = getenv("FERRY_TEST_DEVICES");
    test.list = list ? list : "cpu:0,cpu:1";
    test.on_stand_in = getenv("FERRY_TEST_STAND_IN") != NULL;
    setvbuf(stdout, NULL, _IOLBF, 0); /* in order with stderr, and not lost in a crash */

    ferry_status status = open_devices();
    if (status == FERRY_NO_DEVICE && !test.on_stand_in) {
        printf("skipped: %s\n", ferry_error_message());
        return EXIT_SKIPPED;
    }
    int failures = 0;
    if (status == FERRY_OK) {
        if (argc > 1)
            cmocka_set_test_filter(argv[1]);
        failures = _cmocka_run_group_tests(test.list, tests, test_count, NULL, NULL);
        status = close_devices();
    }
    if (status != FERRY_OK)
        fprintf(stderr, "%s\n", ferry_error_message());
    return failures == 0 && status == FERRY_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
