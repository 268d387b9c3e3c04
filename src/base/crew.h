/* The crew: threads, shared by the whole process, that help with copies and CPU kernels and sleep
 * otherwise. A job's owner works too, so every job finishes even if no helper ever comes. */
#ifndef FERRY_BASE_CREW_H
#define FERRY_BASE_CREW_H

#include <stddef.h>
#include <stdint.h>

/* At most this many pieces of a job may be offered and not yet seen to be finished. */
#define JOB_WINDOW 1024

/* Numbered pieces of work, started in order. Only its owner calls the functions below. */
struct job {
    void (*run)(void *context, size_t piece);
    void *context;
    struct board *board; /* where helpers find it; NULL if the owner works alone */
    uint64_t base;       /* the board's number for piece zero */
    size_t offered, finished;
};

/* Starts a job and wakes up to `helpers` threads, ahead of its first piece. */
void ferry__job_begin(struct job *job, void (*run)(void *context, size_t piece), void *context,
                      unsigned helpers);
/* Lets pieces [0, count) run. */
void ferry__job_offer(struct job *job, size_t count);
/* Runs one piece, if any is left to start. */
bool ferry__job_help(struct job *job);
/* How many pieces, counted from the first without a gap, have finished. */
size_t ferry__job_finished(struct job *job);
/* Finishes all that was offered. */
void ferry__job_end(struct job *job);

bool ferry__crew_is_awake(void);
/* Starts its threads ahead of the first job. */
void ferry__crew_start(void);

/* How many threads may share a job, its owner included. Setting zero restores one a core. */
unsigned ferry__crew_size(void);
void ferry__crew_set_size(unsigned threads);

#endif
