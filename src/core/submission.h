/* The path that all work takes: check the contents, order it after what it conflicts with, let the
 * caller issue it, and record its accesses.
 *
 *     FERRY_TRY(ferry__submission_begin(&submission, "copy", lane, accesses, 2));
 *     return ferry__submission_end(&submission, ON(context, issue, lane->stream, &command));
 */
#ifndef FERRY_CORE_SUBMISSION_H
#define FERRY_CORE_SUBMISSION_H

#include "core/access.h"

struct submission {
    const char *what;  /* such as "upload"; it must last for good */
    struct lane *lane; /* NULL for work that the calling thread does */
    struct access *accesses;
    size_t access_count;
    struct ledger **ledgers; /* each once, in order of address */
    size_t ledger_count;
    bool is_impatient;             /* the caller holds a lock that a claim's owner may need */
    const struct access *obstacle; /* what it would have had to wait for */
    bool is_opaque; /* set once begun: kernels that may fault, and are named as a whole */
    struct ledger *few_ledgers[FERRY_MAX_ARGS];
    uint64_t footprint;
    bool is_locked, has_claims;
    uint64_t thread; /* these two are set with the claims */
    ferry_site site;
    struct trace_work *traced;
};

/* On success the lane and the ledgers are locked, and all earlier work that conflicts has finished
 * or is ahead on the lane. On failure the submission is over. At most FERRY_MAX_ARGS accesses. */
ferry_status ferry__submission_begin(struct submission *submission, const char *what,
                                     struct lane *lane, struct access *accesses, size_t count);
/* The same for any number of accesses, with the first seven fields filled in. If it succeeds with
 * an `obstacle`, nothing has begun: let go of the lock, await that, and start again. */
ferry_status ferry__submission_start(struct submission *submission);
/* Leaves the thread's message alone. */
ferry_status ferry__await_obstacle(const struct access *obstacle);
size_t ferry__sort_ledgers(const struct access *accesses, size_t count, struct ledger **ledgers);

/* Trades the locks for claims, ahead of anything that waits or runs the user's code. */
void ferry__submission_suspend(struct submission *submission);

/* Records the work, or spoils its outputs if `status` is a failure, and returns the outcome. If the
 * work has finished already, clear `lane` while suspended, and nothing needs recording. */
ferry_status ferry__submission_end(struct submission *submission, ferry_status status);

/* Passes on the status of a call with these arguments. A failure spoils their outputs or, if none
 * can be found, stays with the queue. */
ferry_status ferry__conclude(ferry_status status, ferry_queue queue, const ferry_arg *args,
                             size_t count);
/* Spoils the outputs among these arguments, and says whether there were any. */
bool ferry__spoil_args(const ferry_arg *args, size_t count, struct failure *failure);

/* Fails if the access reads anything spoiled or, unless that is allowed, unwritten. Needs
 * the lock. */
ferry_status ferry__check_readable(const char *what, const struct access *access,
                                   bool allow_unwritten);

/* Puts the program's own work on a wrapped buffer into its ledger, once. */
ferry_status ferry__leave_home(struct memory *memory);

#endif
