/* Shows that the model test has teeth. The linker puts these functions between ferry's own files
 * (--wrap), and they leave out the kind of wait that FERRY_TEST_WITHOUT names. */
#include "core/submission.h"
#include "transfer/ring.h"

#include <stdlib.h>
#include <string.h>

static bool without(const char *kind)
{
    const char *chosen = getenv("FERRY_TEST_WITHOUT");
    return chosen && strcmp(chosen, kind) == 0;
}

#define WRAP(type, name, ...)                                                                      \
    typeof(name) __real_##name, __wrap_##name;                                                     \
    type __wrap_##name(__VA_ARGS__)

static thread_local bool is_for_thread;

WRAP(ferry_status, ferry__submission_begin, struct submission *submission, const char *what,
     struct lane *lane, struct access *accesses, size_t count)
{
    is_for_thread = !lane;
    ferry_status status = __real_ferry__submission_begin(submission, what, lane, accesses, count);
    is_for_thread = false;
    return status;
}

WRAP(uint64_t, ferry__track_conflict, struct track *track, const struct box *box, bool writes,
     uint64_t settled)
{
    uint64_t number = __real_ferry__track_conflict(track, box, writes, settled);
    bool wrote = false;
    for (const struct record *old = track->records + track->first;
         old < track->records + track->end; old++)
        wrote |= old->number == number && old->writes && ferry__box_overlaps(&old->box, box);
    const char *kind = is_for_thread ? "host_after_device"
                       : !writes     ? "read_after_write"
                       : wrote       ? "write_after_write"
                                     : "write_after_read";
    return without(kind) ? 0 : number;
}

WRAP(ferry_status, ferry__lane_wait_for, struct lane *lane, struct mark mark)
{
    if (without("other_device") && mark.lane->context != lane->context)
        return FERRY_OK;
    return __real_ferry__lane_wait_for(lane, mark);
}

WRAP(void, ferry__submission_suspend, struct submission *submission)
{
    __real_ferry__submission_suspend(submission);
    for (size_t i = 0; without("open_section") && i < submission->ledger_count; i++) {
        os_lock(&submission->ledgers[i]->lock);
        submission->ledgers[i]->claims = NULL;
        os_unlock(&submission->ledgers[i]->lock);
    }
}

WRAP(void, ferry__pool_keep, struct pool *pool, struct memory *memory)
{
    for (size_t i = 0; without("last_owner") && i < memory->own_ledger.track_count; i++)
        memory->own_ledger.tracks[i].first = memory->own_ledger.tracks[i].end;
    __real_ferry__pool_keep(pool, memory);
}

WRAP(void, ferry__ring_return, struct stage *stage)
{
    if (without("stage_in_use"))
        stage->last_use = NULL;
    __real_ferry__ring_return(stage);
}

#ifdef WITH_CUDA
typeof(*ferry__cuda_backend.graph_create) ferry__cuda_graph_create;

WRAP(ferry_status, ferry__cuda_graph_create, struct context *context,
     const struct graph_node *nodes, size_t count, struct graph **graph)
{
    for (size_t i = 0; without("batch_edges") && i < count; i++)
        ((struct graph_node *)nodes)[i].after_count = 0;
    return __real_ferry__cuda_graph_create(context, nodes, count, graph);
}
#endif
