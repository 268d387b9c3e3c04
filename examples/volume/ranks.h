/* The processes that draw one picture together: those of an MPI job, or this one alone. */
#ifndef VOLUME_RANKS_H
#define VOLUME_RANKS_H

#include <stddef.h>

typedef struct ranks {
    int rank, count;
    int local_rank, local_count; /* on this machine */
} ranks;

ranks ranks_start(void);
void ranks_finish(void);

/* True if every rank passes true. All must call it before each exchange, so that a rank that has
 * failed leaves nobody waiting for it. */
bool ranks_agree(bool ok);

/* Gives each rank every rank's `bytes`, in their order. */
void ranks_gather(const void *mine, size_t bytes, void *all);

/* Replaces each of `count` doubles with its maximum over the ranks. */
void ranks_maximum(void *doubles, size_t count);

/* Moves `data` from the rank `owner` to rank 0. Those two must call it; any other may. */
void ranks_deliver(int owner, void *data, size_t bytes);

#endif
