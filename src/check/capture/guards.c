/* Catches the CPU touching memory that is in flight, by protecting its pages. The GPU reaches
 * page-locked memory by its physical address, so its own work goes on undisturbed. */
#include "check/capture/capture.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

static struct guard guards[MAX_GUARDS];
static size_t guard_count;
static _Atomic uint64_t changes;

static uint64_t page_size(void)
{
    return (uint64_t)getpagesize();
}

static void protect(const struct guard *guard, int protection)
{
    mprotect((void *)(uintptr_t)guard->begin, guard->end - guard->begin, protection);
}

/* The strictest guard on any part of the range. */
static const struct guard *guard_on(const struct guard *list, size_t count, uint64_t begin,
                                    uint64_t end)
{
    const struct guard *found = NULL;
    for (const struct guard *guard = list; guard < list + count; guard++)
        if (guard->begin < end && guard->end > begin && (!found || found->readable))
            found = guard;
    return found;
}

static bool is_listed(const struct guard *list, size_t count, const struct guard *guard)
{
    for (size_t i = 0; i < count; i++)
        if (list[i].begin == guard->begin && list[i].end == guard->end &&
            list[i].readable == guard->readable)
            return true;
    return false;
}

/* Reports the access if it is a race, and in any case lets it go ahead. */
static void admit(struct site *site, uint64_t address, uint64_t size, bool writes)
{
    if (site)
        session_feed(&(struct event){EVENT_HOST_ACCESS, writes ? FLAG_WRITE : 0, .site = site,
                                     .address = address, .size = size});
    uint64_t first = address / page_size() * page_size();
    uint64_t end = (address + size - 1) / page_size() * page_size() + page_size();
    const struct guard *left = guard_on(guards, guard_count, first, end);
    if (left && (writes || !left->readable || !site))
        checker_drop_guards(session_checker(), first, end - first);
    guards_update();
}

/* Returns whether a guard was in the way. A fault on a page that can be read was a write. */
static bool intercept(const char *api, uint64_t address, uint64_t size, bool writes, bool faulted)
{
    session_lock();
    const struct guard *guard = guard_on(guards, guard_count, address, address + size);
    writes |= faulted && guard && guard->readable;
    bool blocked = guard && (writes || !guard->readable);
    session_unlock();
    if (!blocked)
        return false;
    /* What the driver does inside a call is ordered by that call. */
    struct site *site = in_cuda_call() ? NULL : site_here(api, false);
    session_lock();
    admit(site, address, size, writes);
    session_unlock();
    return true;
}

void on_io(uintptr_t address, size_t size, bool writes)
{
    int error = errno;
    if (!session_reentered())
        intercept("I/O", address, size, writes, false);
    errno = error;
}

bool guards_admit_fault(uint64_t address, bool writes)
{
    static thread_local uint64_t changes_seen;
    if (changes == 0)
        return false;
    if (intercept("the CPU", address, 1, writes, true))
        return true;
    /* Another thread may have lifted the guard since the fault, so try once more. */
    uint64_t before = changes_seen;
    changes_seen = changes;
    return changes_seen != before;
}

static void publish_span(void)
{
    uint64_t begin = UINT64_MAX, end = 0;
    for (size_t i = 0; i < guard_count; i++) {
        begin = smaller(begin, guards[i].begin);
        end = larger(end, guards[i].end);
    }
    if (preload()) {
        preload()->guarded.begin = begin;
        preload()->guarded.end = end;
    }
}

static void change_to(const struct guard *wanted, size_t count)
{
    struct guard touched[2 * MAX_GUARDS];
    size_t touched_count = 0;
    for (size_t i = 0; i < guard_count; i++) {
        if (is_listed(wanted, count, &guards[i]))
            continue;
        protect(&guards[i], PROT_READ | PROT_WRITE);
        touched[touched_count++] = guards[i];
    }
    for (size_t i = 0; i < count; i++)
        if (!is_listed(guards, guard_count, &wanted[i]))
            touched[touched_count++] = wanted[i];
    if (touched_count == 0)
        return;
    changes++;
    for (guard_count = 0; guard_count < count; guard_count++)
        guards[guard_count] = wanted[guard_count];
    publish_span();
    if (count > 0)
        catch_faults(true);
    /* Where guards overlap, the stricter one is applied last. */
    for (int readable = 1; readable >= 0; readable--) {
        for (size_t i = 0; i < count; i++) {
            if (wanted[i].readable != readable ||
                (readable && !guard_on(touched, touched_count, wanted[i].begin, wanted[i].end)))
                continue;
            protect(&wanted[i], readable ? PROT_READ : PROT_NONE);
        }
    }
}

void guards_update(void)
{
    struct guard wanted[MAX_GUARDS];
    size_t count = checker_guards(session_checker(), page_size(), wanted);
    if (count > 0 || guard_count > 0)
        change_to(wanted, count);
}

void guards_lift_all(void)
{
    change_to(NULL, 0);
}
