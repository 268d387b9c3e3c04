#include "core/submission.h"

#include "base/intern.h"
#include "base/numbers.h"
#include "base/waits.h"
#include "core/trace.h"

#define EACH_ACCESS(access, submission)                                                            \
    for (struct access *access = (submission)->accesses;                                           \
         access < (submission)->accesses + (submission)->access_count; access++)

size_t ferry__sort_ledgers(const struct access *accesses, size_t count, struct ledger **ledgers)
{
    size_t sorted = 0;
    for (size_t i = 0; i < count; i++) {
        struct ledger *ledger = accesses[i].ledger;
        size_t at = sorted;
        while (at > 0 && (uintptr_t)ledgers[at - 1] > (uintptr_t)ledger)
            at--;
        if (at > 0 && ledgers[at - 1] == ledger)
            continue;
        for (size_t moved = sorted++; moved > at; moved--)
            ledgers[moved] = ledgers[moved - 1];
        ledgers[at] = ledger;
    }
    return sorted;
}

static ferry_status lock(struct submission *s)
{
    if (s->lane)
        FERRY_TRY(ferry__lane_lock(s->lane, s->footprint));
    for (size_t i = 0; i < s->ledger_count; i++)
        os_lock(&s->ledgers[i]->lock);
    s->is_locked = true;
    return FERRY_OK;
}

static void unlock_except(struct submission *s, const struct ledger *kept)
{
    for (size_t i = 0; i < s->ledger_count; i++)
        if (s->ledgers[i] != kept)
            os_unlock(&s->ledgers[i]->lock);
    if (s->lane)
        os_unlock(&s->lane->lock);
    s->is_locked = false;
}

void ferry__submission_suspend(struct submission *s)
{
    if (!s->has_claims) {
        s->has_claims = true;
        s->thread = ferry__thread_number();
        s->site = intern_site(ferry__errors.site);
        EACH_ACCESS (access, s) {
            struct ledger *ledger = access->ledger;
            access->claim =
                (struct claim){&access->box, use_writes(access->use), s, ledger->claims};
            ledger->claims = &access->claim;
        }
    }
    unlock_except(s, NULL);
}

static void remove_claims(struct claim **link, const struct submission *owner)
{
    while (*link) {
        if ((*link)->owner == owner)
            *link = (*link)->next;
        else
            link = &(*link)->next;
    }
}

static void drop_claims(struct submission *s)
{
    for (size_t i = 0; i < s->ledger_count; i++) {
        remove_claims(&s->ledgers[i]->claims, s);
        if (s->ledgers[i]->waiters)
            ferry__waits_satisfy(s);
        ferry__condition_broadcast(&s->ledgers[i]->claim_ended);
    }
}

static const struct claim *first_conflict(const struct claim *claim, const struct access *access)
{
    while (claim && !((claim->writes || use_writes(access->use)) &&
                      ferry__box_overlaps(claim->box, &access->box)))
        claim = claim->next;
    return claim;
}

static bool this_thread_has_claim(const struct ledger *ledger)
{
    const struct claim *claim = ledger->claims;
    while (claim && claim->owner->thread != ferry__thread_number())
        claim = claim->next;
    return claim;
}

/* Lets go of the locks until a claim on the access's memory ends, and takes them again. */
static ferry_status wait_for_claims(struct submission *s, const struct access *access,
                                    uint64_t timeout_ns)
{
    struct ledger *ledger = access->ledger;
    struct claim waiter = {&access->box, use_writes(access->use), s, ledger->waiters};
    bool is_listed = timeout_ns == FOREVER;
    if (is_listed)
        ledger->waiters = &waiter;
    unlock_except(s, ledger);
    ferry__condition_wait_for(&ledger->claim_ended, &ledger->lock, timeout_ns);
    os_unlock(&ledger->lock);

    ferry_status status = lock(s);
    if (status != FERRY_OK)
        os_lock(&ledger->lock);
    if (is_listed)
        remove_claims(&ledger->waiters, s);
    if (is_listed && (status != FERRY_OK || !first_conflict(ledger->claims, access)))
        ferry__condition_broadcast(&ledger->claim_ended);
    if (status != FERRY_OK)
        os_unlock(&ledger->lock);
    return status;
}

/* Readers whose claims keep overlapping would starve a writer, so newcomers let waiters go first.
 * But only for a while: an open section may be waiting for this very call. */
static ferry_status give_way(struct submission *s)
{
    enum { PATIENCE_NS = 20000000 };
    uint64_t began = 0;
    EACH_ACCESS (access, s) {
        while (first_conflict(access->ledger->waiters, access) &&
               !this_thread_has_claim(access->ledger)) {
            uint64_t now = ferry__now_ns();
            began = began ? began : now;
            if (now - began >= PATIENCE_NS)
                return FERRY_OK;
            FERRY_TRY(wait_for_claims(s, access, PATIENCE_NS - (now - began)));
        }
    }
    return FERRY_OK;
}

static ferry_status refuse_to_wait(const struct submission *s, const struct access *access,
                                   const struct submission *owner)
{
    ferry__error_start("%s of %s would wait for a %s %s", s->what, RANGE(access), owner->what,
                       owner->thread == ferry__thread_number()
                           ? "that this thread has not ended"
                           : "whose thread is itself waiting for this one");
    ferry__error_note(owner->site, "the %s began here", owner->what);
    return FERRY_BUSY;
}

static bool is_contested(const struct submission *s)
{
    bool any = false;
    for (size_t i = 0; i < s->ledger_count; i++)
        any |= s->ledgers[i]->claims || s->ledgers[i]->waiters;
    return any;
}

/* Takes the locks at a moment when no other submission's claim is in the way. */
static ferry_status lock_unclaimed(struct submission *s)
{
    FERRY_TRY(lock(s));
    if (!is_contested(s))
        return FERRY_OK;
    FERRY_TRY(give_way(s));
    for (size_t i = 0; i < s->access_count;) {
        const struct access *access = &s->accesses[i++];
        const struct claim *claim = first_conflict(access->ledger->claims, access);
        if (!claim)
            continue;
        if (s->is_impatient) {
            s->obstacle = access;
            return FERRY_OK;
        }
        struct wait wait;
        if (!ferry__wait_begin(&wait, claim->owner->thread, claim->owner))
            return refuse_to_wait(s, access, claim->owner);
        ferry_status status = wait_for_claims(s, access, FOREVER);
        ferry__wait_end(&wait);
        FERRY_TRY(status);
        i = 0;
    }
    return FERRY_OK;
}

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
        FERRY_TRY(lock(s));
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
        lock(s); /* only a lane's lock can fail */
    }
    if (status != FERRY_OK) {
        struct failure *failure = ferry__failure_capture(status);
        EACH_ACCESS (access, s)
            if (use_fills(access->use))
                ferry__contents_spoil(&access->ledger->contents, &access->box, failure);
        ferry__failure_release(failure);
    }
    if (s->has_claims)
        drop_claims(s);
    unlock_except(s, NULL);
    TRACE(work_done);
    return status;
}

static ferry_status commit(struct submission *s)
{
    struct mark mark;
    if (!s->is_locked)
        FERRY_TRY(lock(s));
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
    return s->obstacle ? FERRY_OK : lock_unclaimed(s);
}

ferry_status ferry__await_obstacle(const struct access *obstacle)
{
    struct access access = *obstacle;
    struct submission s = {"", NULL, &access, 1, &access.ledger, 1};
    ferry_status status = QUIETLY(clear_the_way(&s));
    if (s.is_locked)
        unlock_except(&s, NULL);
    return status;
}

ferry_status ferry__submission_start(struct submission *s)
{
    s->footprint = footprint_of(s);
    ferry_status status = clear_the_way(s);
    if (s->obstacle) {
        if (s->is_locked)
            unlock_except(s, NULL);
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
