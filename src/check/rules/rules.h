/* What the rules share. A rule that returns bool says whether it explained the call, in which
 * case no other rule looks at it: one mistake is one finding. */
#ifndef FERRY_CHECK_RULES_H
#define FERRY_CHECK_RULES_H

#include "check/model/model.h"
#include "check/rules/checker.h"

#include <inttypes.h>

/* Work that was refused, and what its thread has done about that so far. */
struct refusal {
    uint64_t doubt, kind, kernel;
    bool result_dropped; /* <<<>>> has no result, so only cudaGetLastError can tell */
    bool error_read;
    bool retried; /* cleared, unless the call that was just announced fails too */
};

struct failure {
    struct site *site;
    char name[64];
    struct host_block block; /* that the call was given */
};

struct thread {
    struct event last;   /* without its arguments and name */
    bool last_explained; /* so its failure needs no finding */
    struct refusal refusal;
    struct failure unread; /* the runtime's last error, until cudaGetLastError returns it */
    bool worked_since;     /* so that the error will seem to be that work's */
    uint64_t probe;        /* a doubt that the next call to succeed clears */
};

/* What about a launch could explain a fault, from the least telling to the most. */
enum hint {
    HINT_NONE,
    HINT_NULL,
    HINT_OVERRUN,
    HINT_WILD,
    HINT_MISALIGNED,
    HINT_SHALLOW,
    HINT_HOST,
    HINT_REPORTED,
};

struct clue {
    enum hint hint;
    unsigned parameter;
    uint64_t value, size;
    struct site *origin, *upload;
};

struct launch {
    struct site *site;
    uint64_t serial, kernel;
    struct moment moment;
    struct clue address, alignment;
};

struct checker {
    struct model model;
    struct sink sink;
    struct table threads;
    struct table records, open_doubts;
    uint64_t doubts_raised;

    uint64_t time;         /* events so far */
    uint64_t slow_call;    /* the time of the last call that takes longer than a copy's tail */
    uint64_t guessed_race; /* a doubt; one is enough */
    struct cpu_wait {
        struct site *site, *unrecorded; /* the second created the event, if nothing recorded it */
        uint64_t time;
    } cpu_wait;

    struct site *initialized;
    bool forked, fork_blamed, faulted, exiting, exited;
    uint64_t first_exit_code;
    uint64_t exit_doubt, stale_error; /* doubts */
    struct failure last_failure;      /* unexplained, and followed by no success */
    struct failure lost_pointer;      /* the last call that failed to give an address */

    struct launch launches[LAUNCHES_REMEMBERED]; /* by serial */
    LIST(struct access) watched;                 /* each holds a reference */
    struct table watch_counts;                   /* by site */
};

/* finding.c */
struct label {
    char text[80];
};

/* "kernel scale", or else the name of the call. */
struct label label_of(const struct checker *checker, const struct site *site, uint64_t kernel);
void mention_allocation(struct finding *finding, const struct allocation *allocation);
void mention_block(struct finding *finding, const struct host_block *block);

/* verdicts.c */
/* Always true, for `return report(...)`. */
bool report(struct checker *checker, const struct finding *finding);
/* Returns zero if enough has been said about that site. Settling zero does nothing. */
uint64_t doubt(struct checker *checker, const struct finding *finding);
/* A doubt that is shown only if the program fails. */
uint64_t suspect(struct checker *checker, const struct finding *finding);
void settle(struct checker *checker, uint64_t id, enum verdict verdict);

/* flow.c: each runs the rules that apply to an event, then brings the model up to date. */
bool on_work(struct checker *checker, const struct event *event);
bool on_graph_launch(struct checker *checker, const struct event *event);
bool on_allocate(struct checker *checker, const struct event *event);
bool on_free(struct checker *checker, const struct event *event);

/* lifetime.c */
bool check_handle(struct checker *checker, const struct event *event, enum object_kind kind,
                  uint64_t handle);
bool check_work_lifetimes(struct checker *checker, const struct work *work);
bool check_graph_addresses(struct checker *checker, const struct event *event,
                           const struct graph *graph);
bool check_double_free(struct checker *checker, const struct event *event);
bool explain_failed_free(struct checker *checker, const struct event *event);

/* contexts.c */
bool check_launch_contexts(struct checker *checker, const struct work *work);
bool explain_no_context(struct checker *checker, struct thread *thread, const struct event *call,
                        const struct event *failure);
bool explain_wrong_context(struct checker *checker, const struct event *call);

/* copies.c. `refused` adds what is only a mistake if the driver says so. */
bool check_copy(struct checker *checker, const struct event *event, bool refused);

/* units.c */
/* The size of an element, if `whole` is `part` times a likely one. Otherwise zero. */
uint64_t implied_element(uint64_t whole, uint64_t part);
void check_transfer_units(struct checker *checker, const struct work *work);
void check_launch_units(struct checker *checker, const struct work *work);

/* races.c */
const char *access_verb(const struct use *use);
void describe_unrecorded(struct finding *finding, struct site *wait, struct site *created);
/* A race that rests on a guess is only suspected, and a firm one takes its place. */
void report_race(struct checker *checker, const struct finding *finding, bool guessed);
void check_race(struct checker *checker, const struct access *access, struct object *stream);
void check_free_race(struct checker *checker, const struct event *event,
                     const struct allocation *allocation, const struct lane *lane);
void check_wait(struct checker *checker, const struct event *event, struct object *awaited);
bool explain_unrecorded_event(struct checker *checker, const struct event *call);

/* host.c */
void watch_access(struct checker *checker, const struct access *access);
void note_cpu_wait(struct checker *checker, const struct event *event);
void on_host_access(struct checker *checker, const struct event *event);

/* failures.c */
void on_failure(struct checker *checker, struct thread *thread, const struct event *failure);
void on_error_read(struct checker *checker, struct thread *thread, const struct event *event);
/* Any other event: its thread has moved on. */
void on_progress(struct checker *checker, struct thread *thread, const struct event *event);

/* process.c */
bool explain_by_process(struct checker *checker, const struct event *failure);
void on_process_exit(struct checker *checker, const struct event *event);

/* faults.c. `work` is NULL for a graph. */
void note_launch(struct checker *checker, const struct event *event, const struct work *work,
                 struct moment moment, bool reported);
void forget_launch(struct checker *checker, const struct event *call);
bool explain_null(struct checker *checker, const struct event *call);
void on_ran(struct checker *checker, const struct event *event);
void explain_fault(struct checker *checker, const struct event *failure);

/* captures.c */
/* Returns whether the work is suspect. */
bool check_escape(struct checker *checker, const struct work *work);
void check_capture_end(struct checker *checker, struct capture *capture);
void report_unended_capture(struct checker *checker, const struct capture *capture);
bool explain_capture_failure(struct checker *checker, const struct event *call,
                             const struct event *failure);

#endif
