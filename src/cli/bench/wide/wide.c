/* The headline work under awkward conditions, and the other parts of the group. */
#include "wide.h"
#include "frames.h"
#include "groups.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

/* Times under load depend on whom the scheduler picks, so they need more rounds. */
#define BUSY_SECONDS 0.3

static void transfer_both_ways(const char *name, transfer_case work)
{
    work.target = WIDE_TARGET;
    work.seconds = work.seconds ? work.seconds : 2 * WIDE_SECONDS;
    for (direction way = work.untouched ? DOWN : UP; way <= DOWN; way++)
        if (bench_begin("wide/%s/%s", name, bench_direction_name(way)))
            bench_transfer(way, &work);
}

static void filter(const char *name, size_t width, size_t height)
{
    if (bench_begin("wide/%s", name))
        bench_sobel_case(&(sobel_case){width, height, WIDE_TARGET, .seconds = 2 * WIDE_SECONDS});
}

static void *spin(void *stop)
{
    while (!atomic_load_explicit((atomic_bool *)stop, memory_order_relaxed)) {
    }
    return NULL;
}

/* The CPU times of these cases include the spinning. */
static void with_every_core_busy(void)
{
    unsigned cores = bench_core_count(), started = 0;
    pthread_t *threads = bench_alloc(cores * sizeof *threads);
    atomic_bool stop = false;
    while (started < cores && pthread_create(&threads[started], NULL, spin, &stop) == 0)
        started++;
    if (started < cores)
        bench_fail("cannot start %u threads", cores);

    transfer_both_ways("busy-cores/1MiB", (transfer_case){MiB, .seconds = BUSY_SECONDS});
    transfer_both_ways("busy-cores/8.3MB", (transfer_case){FRAME_BYTES, .seconds = BUSY_SECONDS});
    if (bench_begin("wide/busy-cores/sobel"))
        bench_sobel_case(&(sobel_case){1920, 1080, WIDE_TARGET, .seconds = BUSY_SECONDS});

    stop = true;
    while (started > 0)
        pthread_join(threads[--started], NULL);
    free(threads);
}

void bench_wide(void)
{
    wide_moves();
    transfer_both_ways("unaligned/100003B", (transfer_case){100003, .misalignment = 3});
    transfer_both_ways("unaligned/8.3MB", (transfer_case){FRAME_BYTES + 7, .misalignment = 3});
    transfer_both_ways("untouched/1MiB", (transfer_case){MiB, .untouched = true});
    transfer_both_ways("untouched/83MB", (transfer_case){10 * FRAME_BYTES, .untouched = true});
    filter("sobel/32x32", 32, 32);
    filter("sobel/451x300", 451, 300);
    filter("sobel/9x50000", 9, 50000);
    filter("sobel/6144x3456", 6144, 3456);
    wide_crowds();
    if (bench_wanted("wide/busy-cores"))
        with_every_core_busy();
    wide_launches();
    wide_calls();
    wide_queries();
}
