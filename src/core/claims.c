#include "core/claims.h"

#include "base/intern.h"
#include "base/waits.h"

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

ferry_status ferry__submission_lock(struct submission *s)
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

void ferry__submission_unlock(struct submission *s)
{
    unlock_except(s, NULL);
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
    ferry__submission_unlock(s);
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

void ferry__drop_claims(struct submission *s)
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

    ferry_status status = ferry__submission_lock(s);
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

ferry_status ferry__lock_unclaimed(struct submission *s)
{
    FERRY_TRY(ferry__submission_lock(s));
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
