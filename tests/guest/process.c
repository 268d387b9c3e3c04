/* ferry in the life of a process: exit, fork, signals and idleness. */
#include "guest/support/isolated.h"
#include "guest/support/tour.h"
#include "support/kernels.h"
#include "support/usage.h"

#include <dirent.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static struct tour tour;

static void open_tour(void (*observe)(ferry_status status, const char *call))
{
    tour = (struct tour){{device_name(0), device_name(1)}, observe};
    tour_open(&tour);
}

static ferry_status do_nothing(void *)
{
    return FERRY_OK;
}

static ferry_status continue_with(ferry_status outcome, void *)
{
    return outcome;
}

/* Leaves a long kernel running, with a copy and a function behind it. */
static void start_long_work(void)
{
    ferry_buffer x = new_filled(tour.device, TOUR_WORDS, 1);
    ferry_buffer pinned = new_pinned(tour.device, uint32_t, TOUR_WORDS);
    ferry_event event;
    assert_ok(ferry_launch(tour.queue, new_kernel(tour.device, &linger_kernel), ferry_over(1),
                           ferry_value(300000u)));
    assert_ok(ferry_download_async(tour.queue, ferry_all(pinned), ferry_all(x)));
    assert_ok(ferry_event_record(tour.queue, &event));
    assert_ok(ferry_worker_post_after(tour.device, event, continue_with, NULL));
}

ISOLATED_TEST(exit_with_work_in_flight_is_clean)
{
    open_tour(abort_on_failure);
    tour_transfers(&tour);
    start_long_work();
}

static atomic_uint steps_taken;

static void allow_exiting(ferry_status status, const char *call)
{
    steps_taken++;
    if (status == FERRY_EXITING)
        pause(); /* the process is about to end */
    abort_on_failure(status, call);
}

static void *tour_forever(void *leg)
{
    for (;;)
        ((tour_leg *)leg)(&tour);
    return NULL;
}

static void start_detached(void *(*run)(void *), void *argument)
{
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, run, argument), 0);
    pthread_detach(thread);
}

static void start_touring_threads(void)
{
    tour_leg *const legs[] = {tour_transfers, tour_launches, tour_worker};
    for (size_t i = 0; i < COUNT_OF(legs); i++)
        start_detached(tour_forever, (void *)legs[i]);
    while (steps_taken < 200)
        sleep_microseconds(1000);
}

static void dawdle(void)
{
    sleep_microseconds(50000);
}

ISOLATED_TEST(exit_while_other_threads_are_inside_calls_is_clean)
{
    atexit(dawdle); /* runs last, so that they meet a driver that has shut down */
    open_tour(allow_exiting);
    start_touring_threads();
}

static void *wait_for_queue(void *unused)
{
    steps_taken++;
    allow_exiting(ferry_queue_wait(tour.queue), "ferry_queue_wait");
    return unused;
}

ISOLATED_TEST(exit_while_another_thread_waits_for_the_device_is_clean)
{
    open_tour(abort_on_failure);
    start_long_work();
    start_detached(wait_for_queue, NULL);
    while (steps_taken == 0)
        sleep_microseconds(1000);
    dawdle();
}

static ferry_status exit_from_here(void *)
{
    exit(EXIT_SUCCESS);
}

ISOLATED_TEST(exit_from_the_worker_is_clean)
{
    open_tour(abort_on_failure);
    assert_ok(ferry_worker_call(tour.device, exit_from_here, NULL));
    abort();
}

static ferry_status expected_refusal;

static void expect_refusal(ferry_status status, const char *call)
{
    /* Releasing is allowed to succeed: a destructor has no use for its error. */
    bool releases = strstr(call, "free") || strstr(call, "destroy") || strstr(call, "close");
    if (status == FERRY_OK && releases)
        return;
    const char *cause = expected_refusal == FERRY_FORKED ? "fork" : "exit";
    if (status != expected_refusal || !strstr(ferry_error_message(), cause))
        test_fail("%s gave %s: %s", call, ferry_status_name(status), ferry_error_message());
}

/* With the handles that were open, and then with new ones. */
static void assert_every_call_gives(ferry_status refusal)
{
    struct tour late = tour;
    expected_refusal = refusal;
    late.observe = expect_refusal;
    tour_transfers(&late);
    tour_launches(&late);
    expect_refusal(ferry_worker_call(late.device, do_nothing, NULL), "ferry_worker_call");
    tour_close(&late);
    tour_everything(&late);
    ferry_memcpy_trim();
    ferry_live_handles(NULL, 0);
}

static void call_while_exiting(void)
{
    assert_every_call_gives(FERRY_EXITING);
}

/* A static object that is older than ferry's first use is destroyed after ferry's own handler. */
ISOLATED_TEST(calls_from_the_destructor_of_an_older_static_are_harmless)
{
    atexit(call_while_exiting);
    open_tour(abort_on_failure);
    start_long_work();
}

static void finish_tour(void)
{
    tour_transfers(&tour);
    tour_close(&tour);
}

ISOLATED_TEST(calls_from_the_destructor_of_a_younger_static_work)
{
    open_tour(abort_on_failure);
    atexit(finish_tour);
    start_long_work();
}

static bool call_from_last_destructor;

__attribute__((destructor)) static void last_destructor(void)
{
    if (call_from_last_destructor)
        call_while_exiting();
}

ISOLATED_TEST(calls_from_a_destructor_function_are_harmless)
{
    open_tour(abort_on_failure);
    call_from_last_destructor = true;
}

/* The parent's threads are gone, so the sanitizers must not look for leaks. */
static void call_in_forked_child(void)
{
    assert_every_call_gives(FERRY_FORKED);
    _exit(EXIT_SUCCESS);
}

ISOLATED_TEST(a_forked_child_gets_a_clear_error_and_the_parent_goes_on)
{
    open_tour(abort_on_failure);
    tour_transfers(&tour);
    start_long_work();
    assert_int_equal(run_in_child(call_in_forked_child), EXIT_SUCCESS);
    finish_tour();
}

static void call_at_once_in_forked_child(void)
{
    ferry_buffer x;
    bool refused = ferry_queue_wait(tour.queue) == FERRY_FORKED &&
                   ferry_alloc(tour.device, char, 1, &x) == FERRY_FORKED &&
                   ferry_device_close(tour.device) == FERRY_FORKED;
    _exit(refused ? EXIT_SUCCESS : EXIT_FAILURE);
}

ISOLATED_TEST(a_fork_while_other_threads_hold_locks_does_not_hang_the_child)
{
    open_tour(allow_exiting);
    start_touring_threads();
    for (int round = 0; round < 20; round++)
        assert_int_equal(run_in_child(call_at_once_in_forked_child), EXIT_SUCCESS);
}

static void tour_everything_here(void)
{
    tour_everything(&(struct tour){{device_name(0), device_name(1)}, abort_on_failure});
}

ISOLATED_TEST(a_child_forked_before_first_use_works)
{
    assert_non_null(ferry_version());
    assert_int_equal(run_in_child(tour_everything_here), EXIT_SUCCESS);
}

ISOLATED_TEST(nothing_is_printed_and_no_signal_is_handled_or_blocked)
{
    struct sigaction before[SIGSYS + 1], after;
    sigset_t blocked_before, blocked_after;
    for (int number = 1; number <= SIGSYS; number++)
        sigaction(number, NULL, &before[number]);
    pthread_sigmask(SIG_SETMASK, NULL, &blocked_before);

    int printed = memfd_create("printed", 0), errors = dup(STDERR_FILENO);
    dup2(printed, STDOUT_FILENO);
    dup2(printed, STDERR_FILENO);
    tour_everything_here();
    ferry_status refused = ferry_free((ferry_buffer){12345});
    fflush(NULL);
    dup2(errors, STDERR_FILENO);
    dup2(errors, STDOUT_FILENO);

    assert_int_equal(refused, FERRY_STALE_HANDLE);
    assert_int_equal(lseek(printed, 0, SEEK_END), 0);
    pthread_sigmask(SIG_SETMASK, NULL, &blocked_after);
    for (int number = 1; number <= SIGSYS; number++) {
        if (number == SIGSEGV && skipped_under_a_tool("the handler of SIGSEGV"))
            continue;
        sigaction(number, NULL, &after);
        assert_true(after.sa_handler == before[number].sa_handler);
        assert_int_equal(sigismember(&blocked_after, number), sigismember(&blocked_before, number));
    }
}

struct activity {
    size_t threads, running;
    unsigned long long switches;
};

static void add_activity(struct activity *activity, const char *thread)
{
    char path[300], status[4096];
    snprintf(path, sizeof path, "/proc/self/task/%s/status", thread);
    FILE *file = fopen(path, "r");
    if (!file)
        return;
    status[fread(status, 1, sizeof status - 1, file)] = '\0';
    fclose(file);
    if (!strstr(status, "Name:\tferry"))
        return;
    const char *switches = strstr(status, "\nvoluntary_ctxt_switches:");
    activity->threads++;
    activity->running += strstr(status, "State:\tR") != NULL;
    activity->switches += switches ? strtoull(strchr(switches, ':') + 1, NULL, 10) : 0;
}

static struct activity activity_of_ferrys_threads(void)
{
    struct activity activity = {0};
    DIR *threads = opendir("/proc/self/task");
    if (!threads)
        abort();
    for (const struct dirent *entry; (entry = readdir(threads));)
        if (entry->d_name[0] != '.')
            add_activity(&activity, entry->d_name);
    closedir(threads);
    return activity;
}

ISOLATED_TEST(idle_threads_neither_spin_nor_wake)
{
    open_tour(abort_on_failure);
    tour_devices(&tour);
    tour_transfers(&tour);
    tour_worker(&tour);
    /* A busy machine may take long to let them fall asleep. */
    for (int attempt = 0; attempt < 20; attempt++) {
        struct activity before = activity_of_ferrys_threads();
        sleep_microseconds(250000);
        struct activity after = activity_of_ferrys_threads();
        assert_true(after.threads > 0);
        if (before.running + after.running == 0 && before.switches == after.switches)
            return;
    }
    test_fail("ferry's threads keep running with nothing to do");
}
