/* Issuing work on a lane, and waiting for it. */
#include "core/lane.h"

#include "base/intern.h"
#include "core/trace.h"

/* Every so many numbers have an event in any case, to tell how far a busy lane has got. */
#define MILESTONE 32

static struct lane_entry *entry_of(const struct lane *lane, uint64_t number)
{
    return &lane->log[number % LANE_DEPTH];
}

/* Keeps the mark's event alive until `leave`, unless its work is known to have finished. Closing a
 * lane declares everything finished and then waits for the visitors. */
static bool visit(struct mark mark)
{
    if (mark.lane->finished >= mark.number)
        return false;
    mark.lane->visitors++;
    if (mark.lane->finished < mark.number)
        return true;
    mark.lane->visitors--;
    return false;
}

static void leave(struct mark mark)
{
    mark.lane->visitors--;
}

void ferry__mark_set_finished(struct mark mark)
{
    uint64_t known = atomic_load(&mark.lane->finished);
    while (known < mark.number &&
           !atomic_compare_exchange_weak(&mark.lane->finished, &known, mark.number))
        continue;
}

/* Needs no lock: however late this comes, or however often, the event lands after the mark. */
static ferry_status record(struct mark mark)
{
    struct lane *lane = mark.lane;
    struct lane_entry *entry = entry_of(lane, mark.number);
    if (entry->recorded == mark.number)
        return FERRY_OK;
    struct event *made, *none = NULL;
    if (!entry->event) {
        FERRY_TRY(ON(lane->context, event_create, false, &made));
        if (!atomic_compare_exchange_strong(&entry->event, &none, made))
            ON(lane->context, event_destroy, made);
    }
    FERRY_TRY(ON(lane->context, event_record, lane->stream, entry->event));
    atomic_store_explicit(&entry->recorded, mark.number, memory_order_release);
    return FERRY_OK;
}

static ferry_status ask(struct mark mark, bool wait, bool *finished)
{
    struct lane *lane = mark.lane;
    struct lane_entry *entry = entry_of(lane, mark.number);
    if (entry->recorded != mark.number) {
        /* An event recorded now would take microseconds to say that old work has finished. */
        FERRY_TRY(ON(lane->context, stream_finish, lane->stream, false, finished));
        if (*finished)
            return FERRY_OK;
        /* Memory is freed on the strength of this answer, so it must not depend on having any. */
        if (QUIETLY(record(mark)) != FERRY_OK)
            return ON(lane->context, stream_finish, lane->stream, wait, finished);
    }
    return ON(lane->context, event_finish, entry->event, wait, finished);
}

ferry_status ferry__mark_finish(struct mark mark, bool wait, bool *finished)
{
    *finished = true;
    if (!visit(mark))
        return FERRY_OK;
    if (wait)
        TRACE(wait, mark, true);
    ferry_status status = ask(mark, wait, finished);
    if (status == FERRY_OK && *finished)
        ferry__mark_set_finished(mark);
    leave(mark);
    return status;
}

ferry_status ferry__mark_fix(struct mark mark)
{
    return mark.lane->finished >= mark.number ? FERRY_OK : record(mark);
}

ferry_status ferry__lane_finish(struct lane *lane, bool wait, bool *finished)
{
    struct mark tail = lane_tail(lane);
    if (lane->is_foreign)
        FERRY_TRY(ON(lane->context, stream_check, lane->stream));
    if (wait && lane->finished < tail.number)
        TRACE(wait, tail, true);
    FERRY_TRY(ON(lane->context, stream_finish, lane->stream, wait, finished));
    if (*finished)
        ferry__mark_set_finished(tail);
    return FERRY_OK;
}

static ferry_status make_room(struct lane *lane, uint64_t issued)
{
    /* Usually the device is close behind, and one question makes room for hundreds of calls. */
    uint64_t newest = issued - issued % MILESTONE;
    for (uint64_t behind = MILESTONE; behind < LANE_DEPTH; behind *= 2)
        if (mark_has_finished((struct mark){lane, newest - behind}))
            return FERRY_OK;
    return mark_wait((struct mark){lane, newest + MILESTONE - LANE_DEPTH});
}

static ferry_status prepare(struct lane *lane, uint64_t footprint)
{
    struct mark tail = lane_tail(lane);
    if (lane->is_foreign)
        FERRY_TRY(ON(lane->context, stream_check, lane->stream));
    bool is_hidden = lane->footprint == 0 || lane->footprint == footprint;
    return is_hidden && tail.number % MILESTONE != 0 ? FERRY_OK : ferry__mark_fix(tail);
}

ferry_status ferry__lane_lock(struct lane *lane, uint64_t footprint)
{
    os_lock(&lane->lock);
    while (lane->issued - lane->finished >= LANE_DEPTH) {
        uint64_t issued = lane->issued;
        os_unlock(&lane->lock);
        FERRY_TRY(make_room(lane, issued));
        os_lock(&lane->lock);
    }
    ferry_status status = prepare(lane, footprint);
    if (status != FERRY_OK)
        os_unlock(&lane->lock);
    return status;
}

ferry_status ferry__lane_wait_for(struct lane *lane, struct mark mark)
{
    struct lane *other = mark.lane;
    if (other == lane || lane_awaited(lane, other) >= mark.number || !visit(mark))
        return FERRY_OK;
    TRACE(wait, mark, false);
    /* If the program has reset the other context, its events are dangling pointers. */
    ferry_status status = other->context == lane->context ? FERRY_OK : ON(other->context, check);
    if (status == FERRY_OK)
        status = record(mark);
    if (status == FERRY_OK)
        status = ON(lane->context, stream_after, lane->stream, entry_of(other, mark.number)->event);
    if (status == FERRY_OK)
        lane->awaited[other->index % 8] = mark;
    leave(mark);
    return status;
}

bool ferry__lane_log(struct lane *lane, const char *what, bool can_stamp)
{
    uint64_t number = lane->issued + 1;
    const struct lane_entry *last = entry_of(lane, number - 1);
    struct lane_entry *entry = entry_of(lane, number);
    entry->number = number;
    entry->what = what;
    entry->site = intern_site(ferry__errors.site);
    bool is_repeat = last->number == number - 1 && last->what == what &&
                     last->site.file == entry->site.file && last->site.line == entry->site.line;
    entry->stamp = !can_stamp || !lane->stamp ? 0 : is_repeat ? last->stamp : number;
    return entry->stamp == number;
}

ferry_status ferry__lane_commit(struct lane *lane, uint64_t footprint, struct mark *mark)
{
    *mark = (struct mark){lane, lane->issued + 1};
    TRACE(commit, *mark);
    /* The program may add to its own stream, or destroy it, as soon as the call returns. */
    if (lane->is_foreign)
        FERRY_TRY(record(*mark));
    lane->footprint = footprint;
    atomic_store_explicit(&lane->issued, mark->number, memory_order_release);
    return FERRY_OK;
}
