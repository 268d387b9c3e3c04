/* Handing functions to the worker, and to a queue with a mutex and a condition variable. */
#include "groups.h"

#include <pthread.h>
#include <stdlib.h>

enum { THREADS = 8, POSTS_EACH = 10000, POSTS = THREADS * POSTS_EACH, CALLS = 200 };

typedef struct task {
    ferry_function function;
    void *user;
} task;

/* The queue at its best: it never allocates, its consumer takes all that is waiting under one lock,
 * and producers signal only when it sleeps. */
typedef struct locked_queue {
    pthread_mutex_t lock;
    pthread_cond_t has_work, drained;
    task *waiting, *running;
    size_t count;
    bool asleep, closing;
} locked_queue;

typedef struct posting {
    ferry_device device;
    locked_queue queue;
    size_t expected;
    alignas(64) size_t done;
} posting;

static ferry_status count_one(void *counter)
{
    ++*(size_t *)counter;
    return FERRY_OK;
}

static void *consume(void *argument)
{
    locked_queue *queue = argument;
    pthread_mutex_lock(&queue->lock);
    while (!queue->closing) {
        if (queue->count == 0) {
            queue->asleep = true;
            pthread_cond_broadcast(&queue->drained);
            pthread_cond_wait(&queue->has_work, &queue->lock);
            continue;
        }
        task *tasks = queue->waiting;
        size_t count = queue->count;
        queue->waiting = queue->running;
        queue->running = tasks;
        queue->count = 0;
        pthread_mutex_unlock(&queue->lock);
        for (size_t i = 0; i < count; i++)
            tasks[i].function(tasks[i].user);
        pthread_mutex_lock(&queue->lock);
    }
    pthread_mutex_unlock(&queue->lock);
    return NULL;
}

static void post(posting *all)
{
    locked_queue *queue = &all->queue;
    pthread_mutex_lock(&queue->lock);
    queue->waiting[queue->count++] = (task){count_one, &all->done};
    bool wake = queue->asleep;
    queue->asleep = false;
    pthread_mutex_unlock(&queue->lock);
    if (wake)
        pthread_cond_signal(&queue->has_work);
}

static void drain(locked_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    while (!queue->asleep)
        pthread_cond_wait(&queue->drained, &queue->lock);
    pthread_mutex_unlock(&queue->lock);
}

static void post_to_queue(void *state, unsigned)
{
    posting *all = state;
    for (int i = 0; i < POSTS_EACH; i++)
        post(all);
    drain(&all->queue);
}

static void post_to_worker(void *state, unsigned)
{
    posting *all = state;
    for (int i = 0; i < POSTS_EACH; i++)
        BENCH_OK(ferry_worker_post(all->device, count_one, &all->done));
    BENCH_OK(ferry_worker_wait(all->device));
}

static void run_queue(void *state)
{
    bench_threads(THREADS, post_to_queue, state);
}

static void run_worker(void *state)
{
    bench_threads(THREADS, post_to_worker, state);
}

static void call_queue(void *state)
{
    posting *all = state;
    for (int i = 0; i < CALLS; i++) {
        post(all);
        drain(&all->queue);
    }
}

static void call_worker(void *state)
{
    posting *all = state;
    for (int i = 0; i < CALLS; i++)
        BENCH_OK(ferry_worker_call(all->device, count_one, &all->done));
}

static void reset(void *state)
{
    ((posting *)state)->done = 0;
}

static bool all_ran(void *state)
{
    return ((posting *)state)->done == ((posting *)state)->expected;
}

static void compete(posting *all, bench_case work)
{
    all->expected = work.calls;
    work.state = all;
    work.poison = reset;
    work.check = all_ran;
    bench_run(&work);
}

void bench_worker(void)
{
    posting all = {bench_device(),
                   {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER,
                    bench_alloc(POSTS * sizeof(task)), bench_alloc(POSTS * sizeof(task))}};
    pthread_t consumer;
    bool started = pthread_create(&consumer, NULL, consume, &all.queue) == 0 ||
                   bench_fail("cannot start a thread");
    if (bench_begin("worker/post"))
        compete(&all, (bench_case){
                          "posting a function from 8 threads, until all have run", .calls = POSTS,
                          .contenders = {
                              {"ferry_worker_post", BENCH_FERRY, run_worker},
                              {"mutex and condition variable", BENCH_BASELINE, run_queue, 2},
                          }});
    if (bench_begin("worker/call"))
        compete(&all,
                (bench_case){"running a function on another thread, and waiting", .calls = CALLS,
                             .seconds = 0.1,
                             .contenders = {
                                 {"ferry_worker_call", BENCH_FERRY, call_worker},
                                 {"mutex and condition variable", BENCH_BASELINE, call_queue, 0.95},
                             }});

    pthread_mutex_lock(&all.queue.lock);
    all.queue.closing = true;
    pthread_cond_signal(&all.queue.has_work);
    pthread_mutex_unlock(&all.queue.lock);
    if (started)
        pthread_join(consumer, NULL);
    free(all.queue.waiting);
    free(all.queue.running);
}
