#include "support/gate.h"

#include <pthread.h>
#include <stdatomic.h>

static ferry_status note_thread(void *user)
{
    *(pthread_t *)user = pthread_self();
    return FERRY_OK;
}

/* Not atomic: the worker's functions run one at a time. */
static ferry_status count_up(void *user)
{
    ++*(int *)user;
    return FERRY_OK;
}

static ferry_status complain(void *user)
{
    return ferry_fail(FERRY_USER_ERROR, "%s", (const char *)user);
}

static ferry_status dawdle(void *)
{
    sleep_microseconds(20000);
    return FERRY_OK;
}

TEST(each_device_has_one_worker_thread)
{
    pthread_t first, again, other;
    assert_ok(ferry_worker_call(test.device, note_thread, &first));
    assert_ok(ferry_worker_call(test.device, note_thread, &again));
    assert_ok(ferry_worker_call(test.other, note_thread, &other));
    assert_true(pthread_equal(first, again));
    assert_false(pthread_equal(first, other) || pthread_equal(first, pthread_self()));
}

TEST(a_call_hands_back_its_status_and_message)
{
    assert_fails(ferry_worker_call(test.device, complain, "no lens"), FERRY_USER_ERROR, "no lens");
    assert_ok(ferry_worker_wait(test.device));
}

static ferry_status fail_mutely(void *)
{
    return FERRY_UNSUPPORTED;
}

TEST(a_bare_status_does_not_get_an_older_message)
{
    assert_fails(ferry_worker_call(test.device, complain, "no lens"), FERRY_USER_ERROR);
    assert_refused(ferry_worker_call(test.device, fail_mutely, NULL), FERRY_UNSUPPORTED);
    assert_null(strstr(ferry_error_message(), "no lens"));
}

static ferry_status call_again(void *user)
{
    return ferry_worker_call(test.device, count_up, user);
}

TEST(a_call_from_the_worker_runs_at_once)
{
    int count = 0;
    assert_ok(ferry_worker_call(test.device, call_again, &count));
    assert_int_equal(count, 1);
}

static ferry_status wait_for_worker(void *device)
{
    return ferry_worker_wait(*(ferry_device *)device);
}

static ferry_status close_device(void *device)
{
    return ferry_device_close(*(ferry_device *)device);
}

TEST(the_worker_cannot_wait_for_itself)
{
    ferry_device device;
    assert_ok(ferry_device_open("cpu:7", &device));
    assert_fails(ferry_worker_call(device, wait_for_worker, &device), FERRY_BUSY);
    assert_fails(ferry_worker_call(device, close_device, &device), FERRY_BUSY);
    assert_ok(ferry_device_close(device));
}

TEST(the_first_failure_of_a_post_is_kept_for_the_wait)
{
    int count = 0;
    assert_ok(ferry_worker_post(test.device, complain, "first"));
    const char *posted = last_call_site();
    assert_ok(ferry_worker_post(test.device, complain, "second"));
    assert_ok(ferry_worker_call(test.device, count_up, &count));
    assert_refused(ferry_worker_wait(test.device), FERRY_USER_ERROR, "first", posted);
    assert_ok(ferry_worker_wait(test.device));
    assert_int_equal(count, 1);
}

enum { POSTERS = 8, POSTS = 5000 };

static struct ticket {
    int *next, number;
} tickets[POSTERS][POSTS];

static ferry_status take_turn(void *user)
{
    const struct ticket *ticket = user;
    return (*ticket->next)++ == ticket->number ? FERRY_OK : complain("out of order");
}

static ferry_status post_tickets(size_t index, void *user)
{
    for (int i = 0; i < POSTS; i++) {
        tickets[index][i] = (struct ticket){(int *)user + index, i};
        FERRY_TRY(i % 1000 == 500 ? ferry_worker_call(test.device, take_turn, &tickets[index][i])
                                  : ferry_worker_post(test.device, take_turn, &tickets[index][i]));
    }
    return FERRY_OK;
}

TEST(functions_from_many_threads_all_run_in_each_threads_order)
{
    int next[POSTERS] = {0};
    run_threads(POSTERS, post_tickets, next);
    assert_ok(ferry_worker_wait(test.device));
    for (int i = 0; i < POSTERS; i++)
        assert_int_equal(next[i], POSTS);
}

static ferry_status post_many(void *count)
{
    for (int i = 0; i < 100000; i++)
        FERRY_TRY(ferry_worker_post(test.device, count_up, count));
    return FERRY_OK;
}

TEST(the_worker_can_post_any_amount_to_itself)
{
    int count = 0;
    assert_ok(ferry_worker_call(test.device, post_many, &count));
    assert_ok(ferry_worker_wait(test.device));
    assert_int_equal(count, 100000);
}

static ferry_status use_device(void *device)
{
    ferry_buffer x;
    FERRY_TRY(ferry_alloc(*(ferry_device *)device, float, 10, &x));
    return ferry_fill(ferry_default_queue(*(ferry_device *)device), ferry_all(x), ferry_value(1.f));
}

static ferry_status count_outcome(ferry_status outcome, void *user)
{
    *(atomic_int *)user += 1;
    return outcome;
}

TEST(closing_runs_what_was_posted_and_returns_its_failure)
{
    ferry_device device;
    ferry_event event;
    atomic_int continued = 0;
    int count = 0;
    assert_ok(ferry_device_open("cpu:7", &device));
    keep_busy(test.queue, 40000);
    assert_ok(ferry_event_record(test.queue, &event));
    assert_ok(ferry_worker_post_after(device, event, count_outcome, &continued));
    assert_ok(ferry_worker_post(device, dawdle, NULL));
    assert_ok(ferry_worker_post(device, use_device, &device));
    for (int i = 0; i < 100; i++)
        assert_ok(ferry_worker_post(device, i == 50 ? complain : count_up,
                                    i == 50 ? (void *)"halfway" : &count));
    assert_refused(ferry_device_close(device), FERRY_USER_ERROR, "halfway");
    assert_int_equal(count, 99);
    assert_int_equal(continued, 1);
    assert_refused(ferry_worker_post(device, count_up, &count), FERRY_STALE_HANDLE);
}

struct relay {
    ferry_device device;
    ferry_status last;
};

static ferry_status pass_baton(void *user)
{
    struct relay *relay = user;
    relay->last = ferry_worker_post(relay->device, pass_baton, relay);
    return FERRY_OK;
}

TEST(closing_ends_a_function_that_posts_itself_for_ever)
{
    struct relay relay = {0};
    assert_ok(ferry_device_open("cpu:7", &relay.device));
    assert_ok(ferry_worker_post(relay.device, pass_baton, &relay));
    assert_ok(ferry_device_close(relay.device));
    assert_int_equal(relay.last, FERRY_STALE_HANDLE);
}

TEST(a_continuation_waits_for_its_event_and_holds_up_nothing)
{
    ferry_queue slow = new_queue(test.device);
    struct gate *gate = new_gate(test.device);
    atomic_int *late = new_zeros(sizeof *late), *early = new_zeros(sizeof *early);
    ferry_event event;
    int count = 0;
    gate_close(gate, slow);
    assert_ok(ferry_event_record(slow, &event));
    assert_ok(ferry_worker_post_after(test.device, event, count_outcome, late));
    assert_ok(ferry_worker_post_after(test.device, (ferry_event){0}, count_outcome, early));
    assert_ok(ferry_worker_call(test.device, count_up, &count));
    while (*early == 0)
        sleep_microseconds(100);
    assert_held(slow);
    assert_int_equal(*late, 0);
    gate_open(gate);
    assert_ok(ferry_worker_wait(test.device));
    assert_int_equal(*late, 1);
}

TEST(a_missing_function_is_refused)
{
    assert_refused(ferry_worker_call(test.device, NULL, NULL), FERRY_INVALID_ARGUMENT);
    assert_refused(ferry_worker_post(test.device, NULL, NULL), FERRY_INVALID_ARGUMENT);
    assert_refused(ferry_worker_post_after(test.device, (ferry_event){0}, NULL, NULL),
                   FERRY_INVALID_ARGUMENT);
}
