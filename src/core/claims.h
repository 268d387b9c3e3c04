/* How a submission keeps others off its memory: with locks while it is issued, and with claims
 * while it waits or runs the user's code. */
#ifndef FERRY_CORE_CLAIMS_H
#define FERRY_CORE_CLAIMS_H

#include "core/submission.h"

#define EACH_ACCESS(access, submission)                                                            \
    for (struct access *access = (submission)->accesses;                                           \
         access < (submission)->accesses + (submission)->access_count; access++)

/* The lane's lock, if there is a lane, and then the ledgers'. Only the lane's can fail. */
ferry_status ferry__submission_lock(struct submission *submission);
void ferry__submission_unlock(struct submission *submission);
/* Takes the locks at a moment when no other submission's claim is in the way, or else names the
 * `obstacle` of one that is impatient. */
ferry_status ferry__lock_unclaimed(struct submission *submission);
/* Needs the locks. */
void ferry__drop_claims(struct submission *submission);

#endif
