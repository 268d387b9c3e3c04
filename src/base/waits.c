#include "base/waits.h"

#include "base/os.h"

/* A thread has at most one wait, and none closes a circle, so following them always ends. */
static struct {
    os_mutex lock;
    struct wait *first;
} waits;

static uint64_t awaited_by(uint64_t thread)
{
    const struct wait *wait = waits.first;
    while (wait && wait->thread != thread)
        wait = wait->next;
    return wait ? wait->for_thread : 0;
}

bool ferry__wait_begin(struct wait *wait, uint64_t for_thread, const void *for_what)
{
    os_lock(&waits.lock);
    *wait = (struct wait){ferry__thread_number(), for_thread, for_what, waits.first};
    while (for_thread != 0 && for_thread != wait->thread)
        for_thread = awaited_by(for_thread);
    if (for_thread == 0)
        waits.first = wait;
    os_unlock(&waits.lock);
    return for_thread == 0;
}

void ferry__wait_end(struct wait *wait)
{
    os_lock(&waits.lock);
    struct wait **link = &waits.first;
    while (*link != wait)
        link = &(*link)->next;
    *link = wait->next;
    os_unlock(&waits.lock);
}

void ferry__waits_satisfy(const void *what)
{
    os_lock(&waits.lock);
    for (struct wait *wait = waits.first; wait; wait = wait->next)
        if (wait->for_what == what)
            wait->for_thread = 0;
    os_unlock(&waits.lock);
}
