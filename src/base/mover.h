/* Host copies, shared out over the crew and finished in the order that they were pushed. */
#ifndef FERRY_BASE_MOVER_H
#define FERRY_BASE_MOVER_H

#include "base/crew.h"
#include "base/strided.h"

#define MOVER_ORDERS 64

/* Belongs to one thread. */
struct mover {
    struct job job;
    unsigned helpers;
    bool follows_another; /* so the crew will probably get no rest after this one either */
    size_t pushed;
    struct move_order {
        struct host_copy copy;
        size_t piece_bytes;
        size_t first_piece, end_piece;
    } orders[MOVER_ORDERS];
    unsigned char order_of[JOB_WINDOW];
};

/* Whether a copy of this extent is worth waking anybody for. */
bool ferry__mover_wants_help(const size_t extent[3]);
/* Wakes as much of the crew as is worth it, for copies that add up to this extent. A mover that
 * `is_first` in the process would have to start its helpers, and makes do with few. */
void ferry__mover_begin(struct mover *mover, const size_t extent[3], bool is_first);
/* Starts a copy, and returns its ticket. */
size_t ferry__mover_push(struct mover *mover, struct host_copy copy);
/* The best way for this crew to fill memory that a device will read; and to drain what one wrote,
 * which `is_reused` if the device writes it again during this job. */
enum cache_policy ferry__mover_fill_policy(const struct mover *mover);
enum cache_policy ferry__mover_drain_policy(const struct mover *mover, bool is_reused);
/* Finishes every copy. */
void ferry__mover_end(struct mover *mover);

static inline bool mover_has_finished(struct mover *mover, size_t ticket)
{
    return ferry__job_finished(&mover->job) >= ticket;
}

static inline bool mover_is_idle(struct mover *mover)
{
    return mover_has_finished(mover, mover->job.offered);
}

/* Copies one piece, if any is left to start. */
static inline bool mover_help(struct mover *mover)
{
    return ferry__job_help(&mover->job);
}

/* One whole copy, with the crew's help. */
void ferry__move(struct strided to, struct strided from, const size_t extent[3]);

#endif
