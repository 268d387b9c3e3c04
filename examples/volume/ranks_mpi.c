#include "ranks.h"

#include <mpi.h>
#include <stdlib.h>
#include <string.h>

#define MESSAGE_BYTES ((size_t)1 << 30) /* MPI counts in int */

static ranks job = {0, 1, 0, 1};

/* Without a launcher MPI_Init starts a daemon, which takes longer than a picture does. */
static bool launched(void)
{
    return getenv("OMPI_COMM_WORLD_SIZE") || getenv("PMIX_RANK") || getenv("PMI_RANK");
}

/* MPI's own errors end the whole job, which is its default. */
ranks ranks_start(void)
{
    if (!launched())
        return job;
    int threading;
    MPI_Comm machine;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &threading);
    MPI_Comm_rank(MPI_COMM_WORLD, &job.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &job.count);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &job.local_rank);
    MPI_Comm_size(machine, &job.local_count);
    MPI_Comm_free(&machine);
    return job;
}

void ranks_finish(void)
{
    if (launched())
        MPI_Finalize();
}

bool ranks_agree(bool ok)
{
    if (job.count > 1)
        MPI_Allreduce(MPI_IN_PLACE, &ok, 1, MPI_C_BOOL, MPI_LAND, MPI_COMM_WORLD);
    return ok;
}

void ranks_gather(const void *mine, size_t bytes, void *all)
{
    if (job.count > 1)
        MPI_Allgather(mine, (int)bytes, MPI_BYTE, all, (int)bytes, MPI_BYTE, MPI_COMM_WORLD);
    else
        memcpy(all, mine, bytes);
}

void ranks_maximum(void *doubles, size_t count)
{
    if (job.count > 1)
        MPI_Allreduce(MPI_IN_PLACE, doubles, (int)count, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
}

void ranks_deliver(int owner, void *data, size_t bytes)
{
    for (size_t done = 0; owner != 0 && done < bytes; done += MESSAGE_BYTES) {
        int part = (int)(bytes - done < MESSAGE_BYTES ? bytes - done : MESSAGE_BYTES);
        if (job.rank == owner)
            MPI_Send((char *)data + done, part, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
        else if (job.rank == 0)
            MPI_Recv((char *)data + done, part, MPI_BYTE, owner, 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
    }
}
