#include "base/mover.h"

#include "base/numbers.h"
#include "base/os.h"

#include <stdlib.h>

/* A few microseconds of copying: the owner is never long away from the driver. */
#define PIECE_BYTES (32 * KIB)
/* A helper takes as long to wake as the owner takes to copy this much. */
#define BYTES_PER_HELPER (192 * KIB)
/* A smaller destination may well be in a cache when the program reads it. */
#define BYPASS_CACHE_BYTES (4 * MIB)

/* A long job goes round its stage many times, and is bound by memory and the caches. A short one is
 * bound by waking the crew, and a helper that is slow to settle holds all of it up. */
#define LONG_JOB_BYTES (24 * MIB)
enum { FIRST_JOB_HELPERS = 3, SHORT_JOB_HELPERS = 11, LONG_JOB_HELPERS = 15 };
/* With fewer, the cores are the bottleneck, and have no time to demote. */
enum { HELPERS_TO_DEMOTE_SOURCE = 8, HELPERS_TO_DEMOTE_TARGET = 12 };

static void copy_piece(void *context, size_t piece)
{
    const struct mover *mover = context;
    const struct move_order *order = &mover->orders[mover->order_of[piece % JOB_WINDOW]];
    size_t begin = (piece - order->first_piece) * order->piece_bytes;
    size_t end = smaller(begin + order->piece_bytes, capped_volume(order->copy.extent));
    ferry__host_copy_part(&order->copy, begin, end);
}

/* A short row costs a cache miss, whatever it holds. */
static size_t row_cost(size_t width)
{
    return larger(width, CACHE_LINE);
}

static size_t cost_of(const size_t extent[3])
{
    return capped_volume((size_t[]){row_cost(extent[0]), extent[1], extent[2]});
}

bool ferry__mover_wants_help(const size_t extent[3])
{
    return cost_of(extent) >= 2 * BYTES_PER_HELPER;
}

void ferry__mover_begin(struct mover *mover, const size_t extent[3], bool is_first)
{
    mover->pushed = 0;
    size_t bytes = cost_of(extent);
    size_t worth = ferry__mover_wants_help(extent) ? bytes / BYTES_PER_HELPER : 0;
    size_t most = is_first                  ? FIRST_JOB_HELPERS
                  : bytes >= LONG_JOB_BYTES ? LONG_JOB_HELPERS
                                            : SHORT_JOB_HELPERS;
    mover->helpers = (unsigned)smaller(worth, smaller(most, ferry__crew_size() - 1));
    mover->follows_another = ferry__crew_is_awake();
    ferry__job_begin(&mover->job, copy_piece, mover, mover->helpers);
}

enum cache_policy ferry__mover_fill_policy(const struct mover *mover)
{
    return mover->helpers >= HELPERS_TO_DEMOTE_TARGET ? CACHE_DEMOTE_TARGET
           : mover->helpers == 0                      ? CACHE_BYPASS_HALF
                                                      : CACHE_BYPASS;
}

enum cache_policy ferry__mover_drain_policy(const struct mover *mover, bool is_reused)
{
    return mover->helpers >= HELPERS_TO_DEMOTE_SOURCE && (is_reused || mover->follows_another)
               ? CACHE_DEMOTE_SOURCE
               : CACHE_DEMOTE_SOURCE_LATER;
}

static void work_until(struct mover *mover, size_t ticket)
{
    for (unsigned round = 0; !mover_has_finished(mover, ticket);)
        if (!mover_help(mover))
            ferry__back_off(&round);
}

/* In a transposed destination, neighbouring planes share cache lines, and the threads that write
 * them would take those from each other. They can share the source's lines at no cost. */
static void follow_destination(struct host_copy *copy)
{
    const struct host_copy given = *copy;
    if (given.extent[0] >= CACHE_LINE || labs(given.to.plane_bytes) >= labs(given.to.row_bytes))
        return;
    *copy = (struct host_copy){{given.to.data, given.to.plane_bytes, given.to.row_bytes},
                               {given.from.data, given.from.plane_bytes, given.from.row_bytes},
                               {given.extent[0], given.extent[2], given.extent[1]},
                               given.policy};
}

size_t ferry__mover_push(struct mover *mover, struct host_copy copy)
{
    ferry__strided_simplify(&copy.to, &copy.from, copy.extent);
    follow_destination(&copy);
    size_t bytes = capped_volume(copy.extent);
    size_t width = smaller(larger(copy.extent[0], 1), CACHE_LINE);
    size_t piece_bytes = PIECE_BYTES / row_cost(width) * width;
    piece_bytes *= larger(1, divide_up(bytes, piece_bytes * JOB_WINDOW / 2));
    size_t first = mover->job.offered, end = first + divide_up(bytes, piece_bytes);

    size_t index = mover->pushed % MOVER_ORDERS;
    if (mover->pushed++ >= MOVER_ORDERS)
        work_until(mover, mover->orders[index].end_piece);
    if (end > JOB_WINDOW)
        work_until(mover, end - JOB_WINDOW);

    mover->orders[index] = (struct move_order){copy, piece_bytes, first, end};
    for (size_t piece = first; piece < end; piece++)
        mover->order_of[piece % JOB_WINDOW] = (unsigned char)index;
    ferry__job_offer(&mover->job, end);
    return end;
}

void ferry__mover_end(struct mover *mover)
{
    ferry__job_end(&mover->job);
}

void ferry__move(struct strided to, struct strided from, const size_t extent[3])
{
    struct host_copy copy = {to, from, {extent[0], extent[1], extent[2]}};
    copy.policy = capped_volume(extent) >= BYPASS_CACHE_BYTES ? CACHE_BYPASS : CACHE_AS_USUAL;
    ferry__strided_simplify(&copy.to, &copy.from, copy.extent);
    struct mover mover;
    ferry__mover_begin(&mover, copy.extent, false);
    ferry__mover_push(&mover, copy);
    ferry__mover_end(&mover);
}
