/* A host that knows nothing of ferry, and loads plug-ins that hold it. */
#include "guest/plugin.h"
#include "guest/support/isolated.h"
#include "support/usage.h"

#include <dlfcn.h>
#include <libgen.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct loaded {
    void *library;
    const struct plugin *calls;
};

/* CMakeLists.txt builds shared_1, shared_2, static_1 and static_2. */
static struct loaded load(const char *name)
{
    char program[PATH_MAX], path[PATH_MAX + 64];
    assert_non_null(realpath("/proc/self/exe", program));
    snprintf(path, sizeof path, "%s/../lib/test_plugin_%s.so", dirname(program), name);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        fprintf(stderr, "%s\n", dlerror());
        abort();
    }
    return (struct loaded){library, dlsym(library, "plugin")};
}

/* One device twice: a second GPU, or context, would only add time. */
static struct loaded load_and_open(const char *name)
{
    struct loaded plugin = load(name);
    plugin.calls->open(device_name(0), device_name(0));
    return plugin;
}

static void close_and_unload(struct loaded plugin)
{
    plugin.calls->close();
    assert_int_equal(dlclose(plugin.library), 0);
}

ISOLATED_TEST(loading_starts_no_thread_and_touches_no_driver)
{
    if (is_under_memcheck())
        skip_process("compute-sanitizer loads the driver itself");
    size_t threads = count_entries("/proc/self/task"), files = count_entries("/proc/self/fd");
    load("shared_1");
    load("static_1");
    assert_int_equal(count_entries("/proc/self/task"), threads);
    assert_int_equal(count_entries("/proc/self/fd"), files);
    assert_null(dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD));
}

static void *work_thoroughly(void *calls)
{
    ((const struct plugin *)calls)->work_thoroughly();
    return NULL;
}

static void run_side_by_side(const char *first_name, const char *second_name, bool share_ferry)
{
    struct loaded first = load_and_open(first_name), second = load_and_open(second_name);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, work_thoroughly, (void *)first.calls), 0);
    second.calls->work_thoroughly();
    pthread_join(thread, NULL);

    const char *message;
    ferry_status status = second.calls->try_device(first.calls->device(), &message);
    assert_int_equal(status, share_ferry ? FERRY_OK : FERRY_STALE_HANDLE);
    assert_true(share_ferry || strstr(message, "copy of ferry"));

    close_and_unload(first);
    second.calls->work_thoroughly();
    close_and_unload(second);
}

ISOLATED_TEST(two_plugins_share_the_shared_library)
{
    run_side_by_side("shared_1", "shared_2", true);
}

ISOLATED_TEST(two_plugins_each_hold_the_static_library)
{
    run_side_by_side("static_1", "static_2", false);
}

ISOLATED_TEST(a_static_copy_and_the_shared_library_keep_apart)
{
    run_side_by_side("shared_1", "static_1", false);
}

static void *work_and_unload(void *name)
{
    struct loaded plugin = load_and_open(name);
    plugin.calls->work_thoroughly();
    close_and_unload(plugin);
    return NULL;
}

/* What ferry left behind (sleeping threads, thread-local destructors, handlers for fork and exit)
 * would crash here if its code had gone. */
ISOLATED_TEST(the_host_goes_on_after_unloading)
{
    char *names[] = {"static_1", "shared_1", "static_1"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        pthread_t thread;
        assert_int_equal(pthread_create(&thread, NULL, work_and_unload, names[i]), 0);
        pthread_join(thread, NULL);
    }
    assert_int_equal(system("exit 0"), 0);
}

struct footprint {
    size_t heap_bytes, threads, files, driver_objects;
};

static struct footprint footprint(void)
{
    usleep(100000); /* for threads that are on their way out */
    size_t (*live_objects)(char *, size_t) = NULL;
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    if (driver)
        live_objects = (size_t (*)(char *, size_t))dlsym(driver, "stand_in_live_objects");
    /* Before the heap is read: the thread sanitizer keeps 32 KiB from a process's first listing. */
    size_t threads = count_entries("/proc/self/task"), files = count_entries("/proc/self/fd");
    return (struct footprint){heap_bytes(), threads, files,
                              live_objects ? live_objects(NULL, 0) : 0};
}

static void run_rounds(const char *name, long rounds)
{
    for (long round = 0; round < rounds; round++) {
        struct loaded plugin = load_and_open(name);
        plugin.calls->work_briefly();
        close_and_unload(plugin);
    }
}

static void assert_no_growth(const char *name, const char *keeper_name)
{
    const char *given = getenv("FERRY_TEST_ROUNDS");
    long rounds = given ? strtol(given, NULL, 10) : 1000;
    /* A real context takes a good part of a second to make, so another copy keeps it alive. */
    if (devices_are_gpus())
        load_and_open(keeper_name);
    run_rounds(name, rounds / 5);
    struct footprint before = footprint();
    run_rounds(name, rounds);
    struct footprint after = footprint();
    printf("%ld rounds: from %zu to %zu bytes of heap, and from %zu to %zu threads\n", rounds,
           before.heap_bytes, after.heap_bytes, before.threads, after.threads);

    /* A block lost in each of 1,000 rounds would take more. */
    assert_true(after.heap_bytes < before.heap_bytes + 24000);
    assert_true(after.threads <= before.threads);
    assert_int_equal(after.files, before.files);
    assert_int_equal(after.driver_objects, before.driver_objects);
}

ISOLATED_TEST(rounds_of_the_shared_library_do_not_grow)
{
    assert_no_growth("shared_1", "static_2");
}

ISOLATED_TEST(rounds_of_the_static_library_do_not_grow)
{
    assert_no_growth("static_1", "static_2");
}
