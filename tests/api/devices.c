/* Opening, describing and closing devices. cpu:7 and cpu:8 are free for a test's own use. */
#include "support/gate.h"
#include "support/kernels.h"

#include <stdio.h>
#include <stdlib.h>

static ferry_device_info info_of(ferry_device device)
{
    ferry_device_info info = {sizeof info};
    assert_ok(ferry_device_get_info(device, &info));
    return info;
}

static void forget_auto(uint64_t)
{
    unsetenv("FERRY_DEVICES");
}

static void define_auto(const char *list)
{
    setenv("FERRY_DEVICES", list, 1);
    at_test_end(forget_auto, 0);
}

/* `names` is what the opened devices call themselves, with a space after each. */
static void assert_list_opens(const char *list, const char *names)
{
    ferry_device devices[FERRY_MAX_DEVICES];
    size_t count, length = 0;
    char opened[512] = "";
    assert_ok(ferry_devices_open(list, devices, &count));
    for (size_t i = 0; i < count; i++) {
        length += (size_t)sprintf(opened + length, "%s ", info_of(devices[i]).name);
        assert_ok(ferry_device_close(devices[i]));
    }
    assert_string_equal(opened, names);
}

TEST(an_open_device_describes_its_limits)
{
    const ferry_device_info *info = &test.info;
    assert_mentions(test.list, info->name);
    assert_true(info->model[0] != '\0');
    assert_int_equal(info->is_gpu, strncmp(info->name, "cuda", 4) == 0);
    assert_true(info->processors >= 1 && info->max_block_threads >= 1);
    assert_in_range(info->free_bytes, 1, info->memory_bytes);
    assert_int_equal(info->driver_version > 0, info->is_gpu);
}

TEST(a_device_is_described_without_opening_it)
{
    ferry_device_info info = {sizeof info};
    assert_ok(ferry_device_describe(test.info.name, &info));
    assert_string_equal(info.model, test.info.model);
    assert_int_equal(info.memory_bytes, test.info.memory_bytes);
    assert_ok(ferry_device_describe("cpu:7", &info));
    assert_string_equal(info.name, "cpu:7");
}

TEST(a_descriptor_without_its_size_is_refused)
{
    ferry_device_info info = {0};
    assert_refused(ferry_device_get_info(test.device, &info), FERRY_INVALID_ARGUMENT, "size");
    assert_refused(ferry_device_describe("cpu", &info), FERRY_INVALID_ARGUMENT, "size");
    assert_refused(ferry_device_get_info(test.device, NULL), FERRY_INVALID_ARGUMENT);
}

TEST(opening_again_gives_the_same_device_and_needs_another_close)
{
    ferry_device again;
    assert_ok(ferry_device_open(test.info.name, &again));
    assert_int_equal(again.id, test.device.id);
    ferry_buffer x = new_filled(again, 10, 3);
    assert_ok(ferry_device_close(again));
    assert_filled(ferry_all(x), 10, 3);
}

TEST(a_closed_device_says_where_it_was_closed)
{
    ferry_device device;
    ferry_buffer x;
    assert_ok(ferry_device_open("cpu:7", &device));
    assert_ok(ferry_device_close(device));
    const char *closed = last_call_site();
    assert_refused(ferry_alloc(device, float, 1, &x), FERRY_STALE_HANDLE, closed);
    assert_refused(ferry_queue_wait(ferry_default_queue(device)), FERRY_STALE_HANDLE);
    assert_refused(ferry_device_close(device), FERRY_STALE_HANDLE, closed);
}

TEST(closing_finishes_the_work_and_releases_all_that_was_made)
{
    ferry_device device;
    assert_ok(ferry_device_open(test.info.is_gpu ? "cuda:0/private" : "cpu:7", &device));
    size_t handles = ferry_live_handles(NULL, 0);
    ferry_queue queue = new_queue(device);
    ferry_buffer source = new_filled(device, 1000, 5), kept = new_filled(test.device, 1000, 0);
    ferry_kernel linger = new_kernel(device, &linger_kernel);
    ferry_event event;
    new_batch(device);
    assert_ok(ferry_launch(queue, linger, ferry_over(1), ferry_value(20000u)));
    assert_ok(ferry_copy(queue, ferry_all(kept), ferry_all(source)));
    assert_ok(ferry_event_record(queue, &event));
    assert_ok(ferry_device_close(device));

    assert_filled(ferry_all(kept), 1000, 5);
    assert_ok(ferry_event_wait(event));
    if (device.id != test.other.id) {
        assert_int_equal(ferry_live_handles(NULL, 0), handles); /* less the device, plus `kept` */
        assert_refused(ferry_free(source), FERRY_STALE_HANDLE);
        assert_refused(ferry_queue_wait(queue), FERRY_STALE_HANDLE);
    }
}

TEST(a_device_can_be_opened_again_after_its_close)
{
    for (uint32_t round = 0; round < 50; round++) {
        ferry_device device;
        assert_ok(ferry_device_open("cpu:7", &device));
        assert_filled(ferry_all(new_filled(device, 100, round)), 100, round);
        assert_ok(ferry_device_close(device));
    }
}

TEST(a_malformed_name_is_refused_and_quoted)
{
    const char *names[] = {"gpu",
                           "cpu:",
                           "cpu:-1",
                           "cpu:1x",
                           "cuda:x",
                           "cpu:+1",
                           "cpu:0:0",
                           "cpu:0/private",
                           "cuda:0/privat",
                           "cpux",
                           "cpu:0,cpu:1",
                           "all",
                           "cpu:4294967296",
                           "cuda:99999999999999999999"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        ferry_device device = {1};
        assert_refused(ferry_device_open(names[i], &device), FERRY_NO_DEVICE, names[i]);
        assert_int_equal(device.id, 0);
    }
}

TEST(missing_arguments_of_open_are_refused)
{
    ferry_device devices[FERRY_MAX_DEVICES];
    size_t count;
    assert_refused(ferry_device_open(NULL, devices), FERRY_INVALID_ARGUMENT);
    assert_refused(ferry_device_open("cpu", NULL), FERRY_INVALID_ARGUMENT);
    assert_refused(ferry_devices_open(NULL, devices, &count), FERRY_INVALID_ARGUMENT);
    assert_refused(ferry_devices_open("cpu", devices, NULL), FERRY_INVALID_ARGUMENT);
    assert_refused(ferry_gpu_count(NULL), FERRY_INVALID_ARGUMENT);
}

TEST(a_gpu_that_is_not_there_is_no_device)
{
    ferry_device device;
    assert_refused(ferry_device_open("cuda:63", &device), FERRY_NO_DEVICE);
}

TEST(auto_takes_the_cpu_only_where_there_is_no_gpu)
{
    int gpus = -1;
    unsetenv("FERRY_DEVICES");
    ferry_status status = ferry_gpu_count(&gpus);
    assert_int_equal(status, gpus > 0 ? FERRY_OK : FERRY_NO_DEVICE);
    assert_true(gpus > 0 || !test.info.is_gpu);
    assert_list_opens("auto", gpus > 0 ? "cuda:0 " : "cpu:0 ");

    ferry_device devices[FERRY_MAX_DEVICES];
    size_t count;
    assert_ok(ferry_devices_open("all", devices, &count));
    assert_int_equal(count, gpus > 0 ? gpus : 1);
    for (size_t i = 0; i < count; i++)
        assert_ok(ferry_device_close(devices[i]));
    if (gpus == 0)
        assert_refused(ferry_device_open("cuda", devices), FERRY_NO_DEVICE);
}

TEST(the_environment_says_what_auto_means)
{
    ferry_device device;
    define_auto("cpu:8,cpu:7");
    assert_list_opens("cpu:1,auto", "cpu:1 cpu:8 cpu:7 ");
    assert_ok(ferry_device_open("auto", &device));
    assert_string_equal(info_of(device).name, "cpu:8");
    assert_ok(ferry_device_close(device));

    define_auto("abacus");
    assert_refused(ferry_device_open("auto", &device), FERRY_NO_DEVICE, "abacus", "FERRY_DEVICES");
}

TEST(a_list_opens_its_devices_in_order)
{
    assert_list_opens("cpu", "cpu:0 ");
    assert_list_opens("cpu:8,cpu:7,cpu:8", "cpu:8 cpu:7 cpu:8 ");
    assert_list_opens(" cpu:7 , cpu:8 ", "cpu:7 cpu:8 ");
}

TEST(a_list_with_one_bad_name_opens_nothing)
{
    ferry_device devices[FERRY_MAX_DEVICES];
    size_t count = 9;
    assert_refused(ferry_devices_open("cpu:7,tpu,cpu:8", devices, &count), FERRY_NO_DEVICE, "tpu");
    assert_int_equal(count, 0);
    assert_int_equal(devices[0].id, 0);
}

TEST(a_list_holds_at_most_64_devices)
{
    ferry_device devices[FERRY_MAX_DEVICES];
    size_t count, length = 0;
    char list[1024];
    for (int i = 0; i <= FERRY_MAX_DEVICES; i++)
        length += (size_t)sprintf(list + length, ",cpu:7");
    assert_refused(ferry_devices_open(list + 1, devices, &count), FERRY_INVALID_ARGUMENT, "64");
    assert_ok(ferry_devices_open(list + 7, devices, &count));
    assert_int_equal(count, FERRY_MAX_DEVICES);
    for (size_t i = 0; i < count; i++)
        assert_ok(ferry_device_close(devices[i]));
}

/* Pieces of valid lists in any order, with now and then any byte. */
static void random_list(uint64_t *seed, char list[512])
{
    static const char *const pieces[] = {"cpu",
                                         "cpu:1",
                                         "cpu:0,",
                                         ":",
                                         ",",
                                         " ",
                                         "1",
                                         "0",
                                         "-",
                                         "/",
                                         "private",
                                         "auto",
                                         "%s",
                                         "%n",
                                         "4294967297",
                                         "cuda:63",
                                         "cpu:00000000000000000000000000000000000000000001"};
    list[0] = '\0';
    for (size_t left = random_below(seed, 7); left > 0; left--)
        strncat(list, pieces[random_below(seed, COUNT_OF(pieces))], 64);
    if (list[0] && random_below(seed, 4) == 0)
        list[random_below(seed, strlen(list))] = (char)random_next(seed);
}

TEST(any_text_as_a_list_opens_all_of_it_or_nothing)
{
    size_t handles = ferry_live_handles(NULL, 0), accepted = 0;
    uint64_t seed = 1;
    define_auto("cpu:1,cpu:0");
    for (int round = 0; round < 20000; round++) {
        ferry_device devices[FERRY_MAX_DEVICES];
        size_t count;
        char list[512];
        random_list(&seed, list);
        ferry_status status = ferry_devices_open(list, devices, &count);
        if (status != FERRY_OK && status != FERRY_NO_DEVICE && status != FERRY_INVALID_ARGUMENT)
            test_fail("\"%s\" gave %s", list, ferry_error_message());
        assert_int_equal(count > 0, status == FERRY_OK);
        accepted += count > 0;
        for (size_t i = 0; i < count; i++)
            assert_ok(ferry_device_close(devices[i]));
        assert_int_equal(ferry_live_handles(NULL, 0), handles);
    }
    assert_in_range(accepted, 100, 10000);
}

TEST(descriptors_of_older_and_newer_programs_work)
{
    struct {
        ferry_limits known;
        size_t future;
    } newer = {{sizeof newer}};
    assert_ok(ferry_set_limits(&newer.known));
    newer.future = 1;
    assert_refused(ferry_set_limits(&newer.known), FERRY_UNSUPPORTED, ferry_version());

    ferry_device_info older = {offsetof(ferry_device_info, model), .model = "untouched"};
    assert_ok(ferry_device_get_info(test.device, &older));
    assert_string_equal(older.name, test.info.name);
    assert_string_equal(older.model, "untouched");
}
