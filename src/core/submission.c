#include "core/submission.h"

#include "base/intern.h"
#include "core/claims.h"
#include "core/trace.h"

static ferry_status note_write(const struct submission *s, const struct access *access)
{
    struct contents *contents = &access->ledger->contents;
    if (access->use == FERRY_USE_SCRATCH)
        ferry__contents_erase(contents, &access->box);
    if (access->use != FERRY_USE_OUT)
        return FERRY_OK;
    contents->last_write.what = s->what;
    contents->last_write.site = intern_site(ferry__errors.site);
    contents->last_write.bytes = box_bytes(&access->box);
    return ferry__contents_write(contents, &access->box);
}

/* Contents follow program order, so they change now, long before the device gets there. */
static ferry_status update_contents(const struct submission *s)
{
    const struct access *accesses = s->accesses;
    for (size_t begin = 0, end; begin < s->access_count; begin = end) {
        for (end = begin; end < s->access_count && accesses[end].step == accesses[begin].step;
             end++)
            if (use_reads(accesses[end].use))
                FERRY_TRY(ferry__check_readable(s->what, &accesses[end], false));
        for (size_t i = begin; i < end; i++)
            FERRY_TRY(note_write(s, &accesses[i]));
    }
    return FERRY_OK;
}

/* Has the lane wait for what it can. Stops at the first mark that only this thread can wait for:
 * one of another kind of device, or any if there is no lane. */
static ferry_status order_on_lane(struct submission *s, struct mark *for_thread)
{
    EACH_ACCESS (access, s) {
        struct ledger *ledger = access->ledger;
        for (size_t i = 0; i < ledger->track_count; i++) {
            struct track *track = &ledger->tracks[i];
            if (track->lane == s->lane)
                continue;
            uint64_t settled = s->lane ? lane_awaited(s->lane, track->lane) : 0;
            struct mark mark = {
                track->lane,
                ferry__track_conflict(track, &access->box, use_writes(access->use), settled),
            };
            if (mark.number == 0)
                continue;
            if (!s->lane || mark.lane->backend != s->lane->backend) {
                *for_thread = mark;
                return FERRY_OK;
            }
            FERRY_TRY(ferry__lane_wait_for(s->lane, mark));
        }
    }
    return FERRY_OK;
}

/* While this thread waits, its claims keep further conflicts out, so the loop ends. */
static ferry_status order(struct submission *s)
{
    for (;;) {
        struct mark for_thread = {0};
        FERRY_TRY(order_on_lane(s, &for_thread));
        if (!for_thread.lane)
            return FERRY_OK;
        ferry__submission_suspend(s);
        FERRY_TRY(mark_wait(for_thread));
        FERRY_TRY(ferry__submission_lock(s));
    }
}

static void record(const struct submission *s, struct mark mark)
{
    EACH_ACCESS (access, s) {
        if (box_bytes(&access->box) > 0 &&
            !ferry__ledger_record(access->ledger, mark, &access->box, use_writes(access->use))) {
            QUIETLY(mark_wait(mark)); /* finished work needs no record, and so no memory */
            return;
        }
    }
}

static ferry_status finish(struct submission *s, ferry_status status)
{
    if (!s->is_locked) {
        s->lane = NULL;
        ferry__submission_lock(s);
    }
    if (status != FERRY_OK) {
        struct failure *failure = ferry__failure_capture(status);
        EACH_ACCESS (access, s)
            if (use_fills(access->use))
                ferry__contents_spoil(&access->ledger->contents, &access->box, failure);
        ferry__failure_release(failure);
    }
    if (s->has_claims)
        ferry__drop_claims(s);
    ferry__submission_unlock(s);
    TRACE(work_done);
    return status;
}

static ferry_status commit(struct submission *s)
{
    struct mark mark;
    if (!s->is_locked)
        FERRY_TRY(ferry__submission_lock(s));
    if (s->is_opaque)
        ferry__lane_log(s->lane, s->what, false);
    FERRY_TRY(ferry__lane_commit(s->lane, s->footprint, &mark));
    record(s, mark);
    return FERRY_OK;
}

ferry_status ferry__submission_end(struct submission *s, ferry_status status)
{
    TRACE(work_end, s);
    if (!s->lane)
        return finish(s, status);

    /* Failed work may have been issued in part, so it is recorded too. */
    ferry_status committed = status == FERRY_OK ? commit(s) : QUIETLY(commit(s));
    if (committed != FERRY_OK) {
        struct lane *lane = s->lane;
        if (s->is_locked)
            ferry__submission_suspend(s);
        if (!lane->is_foreign || QUIETLY(ON(lane->context, stream_check, lane->stream)) == FERRY_OK)
            QUIETLY(ON(lane->context, stream_finish, lane->stream, true, &(bool){0}));
    }
    return finish(s, status == FERRY_OK ? committed : status);
}

/* Zero for no accesses. Equal hashes of unequal ones could only make a later wait longer. */
static uint64_t footprint_of(const struct submission *s)
{
    uint64_t hash = 0;
    EACH_ACCESS (access, s) {
        const struct box *box = &access->box;
        uint64_t who = (uintptr_t)access->ledger + use_writes(access->use);
        uint64_t where = box->begin * 0xff51afd7ed558ccdu + box->extent[0] * 0xc4ceb9fe1a85ec53u +
                         box_end(box) * 0xd6e8feb86659fd93u;
        hash = ((hash ^ hash >> 29 ^ who) * 0x9e3779b97f4a7c15u + where) | 1;
    }
    return hash;
}

static ferry_status leave_homes(struct submission *s)
{
    EACH_ACCESS (access, s) {
        struct memory *memory = access->memory;
        if (memory->source != FROM_WRAP || memory->wrap.home->lane == s->lane ||
            memory->wrap.has_left)
            continue;
        if (s->is_impatient)
            s->obstacle = access;
        else
            FERRY_TRY(ferry__leave_home(memory));
    }
    return FERRY_OK;
}

static ferry_status clear_the_way(struct submission *s)
{
    s->is_locked = s->has_claims = s->is_opaque = false;
    s->obstacle = NULL;
    FERRY_TRY(leave_homes(s));
    return s->obstacle ? FERRY_OK : ferry__lock_unclaimed(s);
}

ferry_status ferry__await_obstacle(const struct access *obstacle)
{
    struct access access = *obstacle;
    struct submission s = {"", NULL, &access, 1, &access.ledger, 1};
    ferry_status status = QUIETLY(clear_the_way(&s));
    if (s.is_locked)
        ferry__submission_unlock(&s);
    return status;
}

ferry_status ferry__submission_start(struct submission *s)
{
    s->footprint = footprint_of(s);
    ferry_status status = clear_the_way(s);
    if (s->obstacle) {
        if (s->is_locked)
            ferry__submission_unlock(s);
        return FERRY_OK;
    }
    if (status == FERRY_OK)
        status = update_contents(s);
    if (status == FERRY_OK)
        status = order(s);
    if (status != FERRY_OK)
        return finish(s, status);
    TRACE(work_begin, s);
    return FERRY_OK;
}

ferry_status ferry__submission_begin(struct submission *s, const char *what, struct lane *lane,
                                     struct access *accesses, size_t count)
{
    s->what = what;
    s->lane = lane;
    s->accesses = accesses;
    s->access_count = count;
    s->is_impatient = false;
    s->ledgers = s->few_ledgers;
    s->ledger_count = ferry__sort_ledgers(accesses, count, s->ledgers);
    return ferry__submission_start(s);
}
