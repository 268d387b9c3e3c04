/* ranks.h for a build without MPI. */
#include "ranks.h"

#include <string.h>

ranks ranks_start(void)
{
    return (ranks){0, 1, 0, 1};
}

void ranks_finish(void) {}

bool ranks_agree(bool ok)
{
    return ok;
}

void ranks_gather(const void *mine, size_t bytes, void *all)
{
    memcpy(all, mine, bytes);
}

void ranks_maximum(void *, size_t) {}

void ranks_deliver(int, void *, size_t) {}
