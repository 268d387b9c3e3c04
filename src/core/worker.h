/* The state of a device's worker. */
#ifndef FERRY_CORE_WORKER_H
#define FERRY_CORE_WORKER_H

#include "base/object.h"

struct device;

struct worker {
    os_mutex lock; /* guards starting, `failure` and the replies */
    os_condition replied;
    atomic_bool started;
    os_thread thread;
    _Atomic uint64_t thread_number;
    struct failure *failure;                   /* the first of a posted function */
    alignas(CACHE_LINE) struct errand *oldest; /* already run; the worker's own */
    struct errand *_Atomic settled;            /* that, if nothing is running or deferred */
    alignas(CACHE_LINE) struct errand *_Atomic newest;
    alignas(CACHE_LINE) atomic_uint asleep;
    struct worker_shard {
        alignas(CACHE_LINE) os_mutex lock;
        struct slab *slab;
        size_t taken;
    } shards[SHARDS];
};

/* Waits for all that was posted. FERRY_BUSY if that wait could never end. */
ferry_status ferry__worker_drain(struct device *device);
/* Gives the first failure of a posted function, once. */
ferry_status ferry__worker_report_kept(struct device *device);
/* Runs what is left and ends the thread. Nothing may be posted any more. */
void ferry__worker_stop(struct device *device);

static inline bool worker_is_this_thread(struct worker *worker)
{
    return worker->thread_number == ferry__thread_number();
}

#endif
