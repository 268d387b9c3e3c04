/* Which thread is waiting for which, so that a wait that could never end is refused. */
#ifndef FERRY_BASE_WAITS_H
#define FERRY_BASE_WAITS_H

#include <stdint.h>

/* Lives on the stack of the thread that waits. */
struct wait {
    uint64_t thread, for_thread;
    const void *for_what;
    struct wait *next;
};

/* False, with nothing to end, if `for_thread` is this one or is waiting for it, however
 * indirectly. */
bool ferry__wait_begin(struct wait *wait, uint64_t for_thread, const void *for_what);
void ferry__wait_end(struct wait *wait);
/* Must come before this thread can wait again, or one that has yet to wake would seem to be stuck.
 */
void ferry__waits_satisfy(const void *what);

#endif
