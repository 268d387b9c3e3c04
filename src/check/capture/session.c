/* The checker of this process, and its connection to the `ferry check` that started it. */
#include "check/capture/capture.h"

#include "base/os.h"
#include "check/report/recording.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static struct {
    os_mutex lock;
    struct checker *checker;
    struct site *initialized;
    bool forked;
    struct messenger messenger;
    struct totals *totals;
    char messages[PATH_MAX];
    char *recording;
    struct recorder recorder;
    struct stat recording_file;
} session;

/* Not thread-local, since a thread's first use of such a variable calls malloc. */
static _Atomic pthread_t lock_holder;

void session_lock(void)
{
    os_lock(&session.lock);
    atomic_store_explicit(&lock_holder, pthread_self(), memory_order_relaxed);
}

void session_unlock(void)
{
    atomic_store_explicit(&lock_holder, 0, memory_order_relaxed);
    os_unlock(&session.lock);
}

bool session_reentered(void)
{
    return pthread_equal(lock_holder, pthread_self());
}

struct checker *session_checker(void)
{
    return session.checker;
}

const struct model *session_lock_model(void)
{
    static struct model empty;
    session_lock();
    return session.checker ? checker_model(session.checker) : &empty;
}

/* Opened anew each time, since programs close descriptors that they do not know. */
static void deliver(void *, json_t *message)
{
    int file = open(session.messages, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (file < 0 ? errno != ENOENT : !append_json(file, message))
        session.totals->messages_lost++;
    if (file >= 0)
        close(file);
    json_decref(message);
}

static bool recording_is_open(void)
{
    struct stat now, *then = &session.recording_file;
    return fstat(session.recorder.file, &now) == 0 && now.st_ino == then->st_ino &&
           now.st_dev == then->st_dev;
}

static void record(const struct event *event)
{
    if (!recording_is_open()) {
        session.recorder.file = open(session.recording, O_WRONLY | O_APPEND | O_CLOEXEC);
        if (session.recorder.file >= 0)
            fstat(session.recorder.file, &session.recording_file);
    }
    if (recorder_write(&session.recorder, event))
        return;
    session.totals->recording_error = (uint64_t)(errno ? errno : ENOSPC);
    session.recording = NULL;
}

static void pass_on(const struct event *event)
{
    if (session.recording)
        record(event);
    totals_count(session.totals, event);
    if (session.checker)
        checker_feed(session.checker, event);
}

static void introduce_process(void)
{
    session.messenger = (struct messenger){deliver, NULL, (uint64_t)getpid()};
    session.recorder = (struct recorder){session.recorder.file, session.messenger.process};
}

void session_feed(struct event *event)
{
    event->thread = ferry__thread_number();
    if (!session.checker) {
        session.checker = checker_new(messenger_sink(&session.messenger));
        pass_on(&(struct event){EVENT_START, session.forked ? FLAG_FORKED : 0, event->thread,
                                .site = session.initialized});
    }
    if (event->kind != EVENT_START)
        pass_on(event);
    guards_update();
}

void session_blind(const char *reason)
{
    session_lock();
    pass_on(&(struct event){EVENT_BLIND, .site = session.initialized, .name = reason});
    messenger_blind(&session.messenger, reason);
    session_unlock();
}

/* Nothing of the parent's CUDA is of use in the child, which counts only if it tries. */
static void after_fork_in_child(void)
{
    guards_lift_all();
    session.checker = NULL;
    redirect_imports();
    session.forked = true;
    introduce_process();
    session_unlock();
}

bool session_open(struct site *initialized)
{
    const char *folder = getenv(FOLDER_VARIABLE);
    if (!folder)
        return false;
    char totals[PATH_MAX];
    snprintf(totals, sizeof totals, "%s/" TOTALS_FILE, folder);
    snprintf(session.messages, sizeof session.messages, "%s/" MESSAGES_FILE, folder);
    int file = open(totals, O_RDWR | O_CLOEXEC);
    if (file < 0) /* the run is over, and this process has outlived it */
        return false;
    session.totals =
        mmap(NULL, sizeof *session.totals, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    if (session.totals == MAP_FAILED)
        return false;
    session.initialized = initialized;
    session.recording = copy_text(getenv(RECORDING_VARIABLE));
    session.recorder.file = -1;
    introduce_process();
    find_imports();
    pthread_atfork(session_lock, session_unlock, after_fork_in_child);
    return true;
}
