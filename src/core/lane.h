/* A lane is the stream behind a queue, with a number for each piece of work on it.
 *
 * Each number has an event, recorded when somebody first needs it or else just before the next
 * work, so that a wait is never for more than it must be. Work with the very accesses of the work
 * before it hides that work from every later conflict, and so saves its event. Work without
 * accesses is in no ledger, and saves its own.
 *
 * Lanes are recycled but never freed, and their numbers only grow. So a mark needs no reference:
 * it can be kept anywhere, and asked about after its queue and its device are gone. */
#ifndef FERRY_CORE_LANE_H
#define FERRY_CORE_LANE_H

#include "backend/backend.h"
#include "base/os.h"

/* How much work may be unfinished. It bounds the events, the log and each ledger's records. */
#define LANE_DEPTH 1024
#define MAX_LANES_PER_DEVICE 1024

struct mark {
    struct lane *lane;
    uint64_t number;
};

struct lane_entry {
    struct event *_Atomic event; /* made when first needed */
    _Atomic uint64_t recorded;   /* the number for which the event stands */

    /* For explaining a fault. The rest is about `number`, which may be an older piece of work. */
    uint64_t number;
    const char *what;
    ferry_site site;
    uint64_t stamp; /* what the lane's stamp reads once it has started; zero if it leaves none */
};

struct lane {
    os_mutex lock; /* held while work is issued; taken before any ledger's */
    uint32_t index;
    _Atomic uint64_t issued;
    _Atomic uint64_t finished; /* at least this far */
    atomic_uint visitors;      /* threads that use an event without the lock; closing waits */

    struct context *context; /* NULL while the lane is spare */
    const struct backend *_Atomic backend;
    struct stream *stream;
    bool is_foreign; /* the stream is the program's */
    uint64_t stream_identity;
    struct lane_entry *log;
    uint64_t footprint;     /* of the newest work */
    struct mark awaited[8]; /* the stream already waits for these */
    volatile uint32_t *stamp;
    void *mapped_stamp;

    atomic_uint users; /* grows only under the set's lock */
    struct lane *next;
};

/* The lanes of one device. */
struct lane_set {
    os_mutex lock;
    struct context *context;
    struct lane *_Atomic first; /* grows at the head, and shrinks only when the device closes */
    unsigned count;
    char *stamps, *mapped_stamps; /* NULL where faults cannot be attributed */
};

ferry_status ferry__lanes_open(struct lane_set *set, struct context *context);
/* Gives an idle lane with a stream of its own, or the lane of a foreign stream. */
ferry_status ferry__lanes_take(struct lane_set *set, struct stream *foreign, uint64_t identity,
                               struct lane **lane);
static inline void lane_give_back(struct lane *lane)
{
    lane->users--;
}
ferry_status ferry__lanes_finish(struct lane_set *set, bool wait, bool *finished);
void ferry__lanes_close(struct lane_set *set);

/* Every lane there is, by index; NULL past the last. */
struct lane *ferry__lane_at(uint32_t index);

/* Locks the lane for work whose accesses hash to `footprint`, or zero for none, first waiting until
 * it has room for more. */
ferry_status ferry__lane_lock(struct lane *lane, uint64_t footprint);
/* The next three need that lock. */
ferry_status ferry__lane_wait_for(struct lane *lane, struct mark mark);
/* Logs the work about to be committed as able to fault. `what` must be interned. True if the work
 * must write its number to the stamp, which a repeat of the last launch need not. */
bool ferry__lane_log(struct lane *lane, const char *what, bool can_stamp);
/* Numbers what was issued since the last commit. */
ferry_status ferry__lane_commit(struct lane *lane, uint64_t footprint, struct mark *mark);

/* Asks about, or waits for, all that is on the lane's stream. */
ferry_status ferry__lane_finish(struct lane *lane, bool wait, bool *finished);

/* How far the lane's stream is known to be ordered after `other`. Needs the lock. */
static inline uint64_t lane_awaited(const struct lane *lane, const struct lane *other)
{
    const struct mark *awaited = &lane->awaited[other->index % 8];
    return awaited->lane == other ? awaited->number : 0;
}

static inline struct mark lane_tail(struct lane *lane)
{
    return (struct mark){lane, atomic_load(&lane->issued)};
}

/* Asks the device whether the work up to a mark has finished; with `wait`, waits until it has. */
ferry_status ferry__mark_finish(struct mark mark, bool wait, bool *finished);
/* Makes sure that the mark has its event, for one that is kept outside a ledger. Needs a queue. */
ferry_status ferry__mark_fix(struct mark mark);
/* Records what was learned another way. */
void ferry__mark_set_finished(struct mark mark);

static inline ferry_status mark_wait(struct mark mark)
{
    return ferry__mark_finish(mark, true, &(bool){0});
}

static inline bool mark_has_finished(struct mark mark)
{
    bool finished = false;
    return QUIETLY(ferry__mark_finish(mark, false, &finished)) == FERRY_OK && finished;
}

/* Rewrites the thread's message about a kernel fault, to name the work that was running. */
void ferry__explain_fault(void);

#endif
