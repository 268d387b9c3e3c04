#include "base/crew.h"

#include "base/numbers.h"
#include "base/os.h"
#include "base/stream_copy.h"

enum {
    BOARDS = 64,
    MAX_THREADS = 256,
};
/* Waking a thread costs the waker some microseconds, so each wakes a few and they wake the rest.
 * Starting one costs a hundred, so each starts one. */
#define WAKE_FAN 3
/* Long enough to span the gaps inside a transfer, and about what a sleep and a wake-up cost. */
#define LINGER_NS 100000
/* On an idle core, a helper is running long before this. */
#define LATE_NS 500000
#define CONFINED_NS 1000000000ull

/* Boards are static and their piece numbers only ever grow. So a helper needs no reference to a
 * job: if it wins a number below the limit, the job is there until that piece has finished. */
struct board {
    alignas(CACHE_LINE) _Atomic uint64_t next;
    _Atomic uint64_t limit; /* its store publishes `job` and the pieces' data */
    const struct job *job;
    atomic_uint helpers;
    atomic_int owners_core;
    alignas(CACHE_LINE) _Atomic uint64_t finished[JOB_WINDOW]; /* holds number + 1 */
};

static struct {
    struct board boards[BOARDS];
    alignas(CACHE_LINE) _Atomic uint64_t boards_in_use;
    atomic_uint size;

    alignas(CACHE_LINE) os_mutex lock; /* guards changes to the next two */
    unsigned started;
    atomic_uint awake;   /* counts a thread from the moment that it is called for */
    atomic_uint wakeups; /* sent and not yet taken; sleepers wait on this word */
    _Atomic uint64_t called_at;
} crew;

struct helper {
    unsigned number;
    uint64_t confined_until; /* zero while it may use every core */
};

#define EACH_BOARD_IN_USE(board)                                                                   \
    for (uint64_t left = atomic_load(&crew.boards_in_use);                                         \
         left && (board = &crew.boards[__builtin_ctzll(left)]); left &= left - 1)

unsigned ferry__crew_size(void)
{
    if (atomic_load(&crew.size) == 0)
        ferry__crew_set_size(0);
    return atomic_load(&crew.size);
}

bool ferry__crew_is_awake(void)
{
    return crew.awake > 0;
}

void ferry__crew_set_size(unsigned threads)
{
    atomic_store(&crew.size,
                 (unsigned)smaller(threads ? threads : ferry__core_count(), MAX_THREADS));
}

static bool run_piece(struct board *board)
{
    uint64_t number = atomic_load(&board->next);
    do {
        if (number >= atomic_load(&board->limit))
            return false;
    } while (!atomic_compare_exchange_weak(&board->next, &number, number + 1));

    const struct job *job = board->job;
    job->run(job->context, number - job->base);
    atomic_store_explicit(&board->finished[number % JOB_WINDOW], number + 1, memory_order_release);
    return true;
}

/* Owners keep cores busy too, so many jobs at once call for fewer helpers. */
static unsigned helpers_wanted(void)
{
    unsigned helpers = 0, cores = ferry__crew_size();
    struct board *board;
    EACH_BOARD_IN_USE (board) {
        helpers += atomic_load(&board->helpers);
        cores -= cores > 0;
    }
    return (unsigned)smaller(helpers, cores);
}

static void *serve(void *number);

static void call_for_helpers(void)
{
    unsigned wanted = helpers_wanted(), to_wake = 0, to_start = 0;
    if (atomic_load(&crew.awake) >= wanted)
        return;

    crew.called_at = ferry__now_ns();
    os_lock(&crew.lock);
    size_t number = crew.started;
    while (crew.awake < wanted && to_wake + to_start < WAKE_FAN && to_start == 0) {
        if (++crew.awake > crew.started) {
            crew.started++;
            to_start++;
        } else {
            to_wake++;
        }
    }
    os_unlock(&crew.lock);

    if (to_wake > 0) {
        atomic_fetch_add(&crew.wakeups, to_wake);
        ferry__futex_wake(&crew.wakeups, (int)to_wake);
    }
    for (os_thread thread; to_start > 0; to_start--) {
        if (ferry__thread_start(&thread, "ferry-crew", serve, (void *)number) == 0) {
            ferry__thread_detach(thread);
            continue;
        }
        os_lock(&crew.lock);
        crew.started--;
        crew.awake--;
        os_unlock(&crew.lock);
    }
}

static void sleep_until_called(void)
{
    os_lock(&crew.lock);
    crew.awake--;
    os_unlock(&crew.lock);

    /* An owner that counted this thread as awake a moment ago will not call again. */
    struct board *board;
    EACH_BOARD_IN_USE (board) {
        if (atomic_load(&board->next) < atomic_load(&board->limit))
            call_for_helpers();
    }

    for (;;) {
        unsigned wakeups = atomic_load(&crew.wakeups);
        if (wakeups == 0)
            ferry__futex_wait(&crew.wakeups, 0, FOREVER);
        else if (atomic_compare_exchange_weak(&crew.wakeups, &wakeups, wakeups - 1))
            return;
    }
}

static bool is_in_an_owners_way(void)
{
    int core = ferry__current_core();
    struct board *board;
    EACH_BOARD_IN_USE (board) {
        if (core >= 0 && atomic_load_explicit(&board->owners_core, memory_order_relaxed) == core)
            return true;
    }
    return false;
}

/* When no core is idle, Linux puts every woken thread on the core of its waker. So a helper that
 * finds the machine crowded keeps to cores of its own for a while. The whiles differ, or all would
 * go back to that one core together. */
static void spread_out(struct helper *helper, uint64_t now)
{
    if (helper->confined_until != 0)
        return;
    os_lock(&crew.lock);
    unsigned shares = crew.started + 1;
    os_unlock(&crew.lock);
    ferry__thread_confine(helper->number, shares);
    helper->confined_until = now + CONFINED_NS + helper->number * CONFINED_NS / shares;
}

static bool run_a_piece_of_each(void)
{
    bool worked = false;
    struct board *board;
    EACH_BOARD_IN_USE (board) {
        worked |= run_piece(board);
    }
    return worked;
}

/* It never yields: on a busy core, it would not be back before the job had ended. */
static void work_until_idle(struct helper *helper)
{
    uint64_t now = ferry__now_ns();
    if (now > crew.called_at + LATE_NS)
        spread_out(helper, now);
    for (uint64_t idle_since = now; now - idle_since < LINGER_NS;) {
        if (is_in_an_owners_way()) {
            spread_out(helper, now);
            if (is_in_an_owners_way()) {
                ferry__nap(LATE_NS); /* if it slept instead, the owner would wake it at once */
                break;
            }
        }
        bool worked = run_a_piece_of_each() || (!crew.boards_in_use && ferry__stream_tidy());
        now = ferry__now_ns();
        if (worked)
            idle_since = now;
        else
            os_pause();
    }
    if (helper->confined_until != 0 && now > helper->confined_until) {
        ferry__thread_confine(0, 1);
        helper->confined_until = 0;
    }
}

static void *serve(void *number)
{
    for (struct helper helper = {(unsigned)(size_t)number};; sleep_until_called()) {
        call_for_helpers();
        work_until_idle(&helper);
    }
    return NULL;
}

static void note_owners_core(struct board *board)
{
    int core = ferry__current_core();
    if (atomic_load_explicit(&board->owners_core, memory_order_relaxed) != core)
        atomic_store_explicit(&board->owners_core, core, memory_order_relaxed);
}

static struct board *take_board(void)
{
    uint64_t in_use = atomic_load(&crew.boards_in_use);
    while (~in_use) {
        int index = __builtin_ctzll(~in_use);
        if (atomic_compare_exchange_weak(&crew.boards_in_use, &in_use,
                                         in_use | (uint64_t)1 << index))
            return &crew.boards[index];
    }
    return NULL;
}

void ferry__job_begin(struct job *job, void (*run)(void *context, size_t piece), void *context,
                      unsigned helpers)
{
    *job = (struct job){.run = run, .context = context, .board = helpers ? take_board() : NULL};
    if (!job->board)
        return;
    job->base = atomic_load(&job->board->limit);
    job->board->job = job;
    note_owners_core(job->board);
    atomic_store(&job->board->helpers, helpers);
    call_for_helpers();
}

void ferry__job_offer(struct job *job, size_t count)
{
    job->offered = count;
    if (job->board) {
        note_owners_core(job->board);
        atomic_store(&job->board->limit, job->base + count);
        call_for_helpers();
    }
}

bool ferry__job_help(struct job *job)
{
    if (job->board)
        return run_piece(job->board);
    if (job->finished == job->offered)
        return false;
    job->run(job->context, job->finished++);
    return true;
}

size_t ferry__job_finished(struct job *job)
{
    while (job->board && job->finished < job->offered) {
        uint64_t number = job->base + job->finished;
        if (atomic_load(&job->board->finished[number % JOB_WINDOW]) != number + 1)
            break;
        job->finished++;
    }
    return job->finished;
}

void ferry__job_end(struct job *job)
{
    for (unsigned round = 0; ferry__job_finished(job) < job->offered;)
        if (!ferry__job_help(job))
            ferry__back_off(&round);
    if (job->board) {
        atomic_store(&job->board->helpers, 0);
        atomic_fetch_and(&crew.boards_in_use, ~((uint64_t)1 << (job->board - crew.boards)));
    }
}

void ferry__crew_start(void)
{
    enum { PATIENCE_NS = 20000000 }; /* a thread may fail to start */
    struct job job;
    ferry__job_begin(&job, NULL, NULL, MAX_THREADS);
    uint64_t began = ferry__now_ns();
    for (unsigned round = 0; ferry__now_ns() - began < PATIENCE_NS; ferry__back_off(&round)) {
        os_lock(&crew.lock);
        bool complete = crew.started >= helpers_wanted();
        os_unlock(&crew.lock);
        if (complete)
            break;
        call_for_helpers();
    }
    ferry__job_end(&job);
}
