/* The rows of threads, and what each thread's call in progress has done so far. */
#include "core/trace.h"

#include "base/intern.h"
#include "core/submission.h"
#include "core/trace_file.h"
#include "core/trace_nvtx.h"
#include "core/trace_work.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Calls nested more deeply are left out. */
#define MAX_DEPTH 8

atomic_bool ferry__tracing = true;
static bool to_nvtx;

struct call {
    const char *function;
    ferry_site site;
    uint64_t start_ns;
    struct trace_wait *queue_waits, *host_waits;
};

static thread_local struct {
    uint64_t row;
    unsigned depth;
    struct trace_work *ended; /* and about to be numbered */
    struct call calls[MAX_DEPTH];
} thread;

struct name {
    char text[48];
};

/* "ferry_launch_at" is "ferry_launch" to its caller. */
static struct name public_name(const char *function)
{
    struct name name;
    size_t length = strlen(function);
    if (length > 3 && strcmp(function + length - 3, "_at") == 0)
        length -= 3;
    snprintf(name.text, sizeof name.text, "%.*s", (int)length, function);
    return name;
}

/* A forked child would write over its parent's page of the file. */
static void stop(void)
{
    ferry__tracing = false;
}

static void collect_at_exit(void)
{
    if (ferry__tracing)
        ferry__trace_collect(NULL, 0, 0);
}

/* Registered at the first work, after the driver's own handler, so that it runs before that one. */
static void watch_for_exit(void)
{
    atexit(collect_at_exit);
}

static void set_up(void)
{
    const char *path = secure_getenv("FERRY_TRACE");
    bool to_file = path && *path && ferry__trace_file_open(path);
    to_nvtx = ferry__nvtx_set_up();
    if (to_file || to_nvtx)
        ferry__on_fork_in_child(stop);
    else
        stop();
}

static uint64_t thread_row(void)
{
    if (!thread.row) {
        char name[16] = "";
        pthread_getname_np(pthread_self(), name, sizeof name);
        thread.row = (uint64_t)gettid();
        ferry__trace_file_name_row(thread.row, "thread", name);
    }
    return thread.row;
}

/* NULL where nothing is to be written of it. */
static struct call *call_in_progress(void)
{
    bool is_kept = thread.depth - 1 < MAX_DEPTH && ferry__trace_file_is_open();
    return is_kept ? &thread.calls[thread.depth - 1] : NULL;
}

void ferry__trace_call_begin(const char *function, ferry_site site)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_up);
    if (!ferry__tracing)
        return;
    thread.depth++;
    if (to_nvtx)
        ferry__nvtx_push(public_name(function).text, site);
    struct call *call = call_in_progress();
    if (call)
        *call = (struct call){function, site, ferry__now_ns()};
}

static void write_call(const struct call *call, ferry_status status)
{
    /* Waits that no work followed have nothing to point at. */
    ferry__trace_collect(call->queue_waits, 0, 0);
    uint64_t row = thread_row(), end_ns = ferry__now_ns();
    if (call->host_waits) {
        /* Perfetto turns an arrow round if its target began first, as a call that waits has. */
        ferry__trace_file_slice(
            &(struct trace_slice){row, end_ns, end_ns + 2, "woken", call->site});
        ferry__trace_collect(call->host_waits, row, end_ns + 1);
    }
    ferry__trace_file_slice(
        &(struct trace_slice){row, call->start_ns, end_ns + 2, public_name(call->function).text,
                              call->site, NULL, status == FERRY_OK ? NULL : ferry_error_message()});
}

void ferry__trace_call_end(ferry_status status)
{
    if (thread.depth == 0)
        return;
    const struct call *call = call_in_progress();
    if (call)
        write_call(call, status);
    if (to_nvtx)
        ferry__nvtx_pop();
    thread.depth--;
}

void ferry__trace_wait(struct mark mark, bool on_host)
{
    struct call *call = call_in_progress();
    struct trace_wait *wait = call ? malloc(sizeof *wait) : NULL;
    if (!wait)
        return;
    struct trace_wait **list = on_host ? &call->host_waits : &call->queue_waits;
    *wait = (struct trace_wait){*list, mark};
    *list = wait;
}

/* Without a title, it is named for the call. */
static struct trace_work *start_work(struct lane *lane, const char *title)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct call *call = call_in_progress();
    struct trace_work *work = call && lane ? calloc(1, sizeof *work) : NULL;
    if (!work)
        return NULL;
    pthread_once(&once, watch_for_exit);
    work->mark.lane = lane;
    work->site = intern_site(call->site);
    work->title = title ? title : ferry__intern(public_name(call->function).text);
    work->waits = call->queue_waits;
    call->queue_waits = NULL;
    work->issued_ns = ferry__now_ns();
    ferry__trace_time(lane, &work->start);
    return work;
}

void ferry__trace_work_begin(struct submission *submission)
{
    char labels[sizeof submission->traced->labels] = "";
    for (size_t i = 0, length = 0; i < submission->access_count && length < sizeof labels; i++)
        length += (size_t)snprintf(labels + length, sizeof labels - length, "%s%s", i ? ", " : "",
                                   RANGE(&submission->accesses[i]));
    submission->traced = start_work(submission->lane, submission->what);
    if (submission->traced)
        memcpy(submission->traced->labels, labels, sizeof labels);
}

void ferry__trace_work_end(struct submission *submission)
{
    struct trace_work *work = submission->traced;
    if (!work)
        return;
    ferry__trace_time(work->mark.lane, &work->end);
    thread.ended = work;
}

void ferry__trace_work_done(void)
{
    if (thread.ended)
        ferry__trace_issued(thread.ended);
    thread.ended = NULL;
}

void ferry__trace_commit(struct mark mark)
{
    /* A mark with no work of ferry's, such as an event's, is an instant that arrows can join. */
    struct trace_work *work = thread.ended;
    thread.ended = NULL;
    if (!work && (work = start_work(mark.lane, NULL)))
        ferry__trace_time(mark.lane, &work->end);
    if (work) {
        work->mark.number = mark.number;
        ferry__trace_issued(work);
    }
}
