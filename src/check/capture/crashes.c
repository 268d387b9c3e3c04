/* The handler of SIGSEGV. It serves the page guards, explains the crashes that it can, and then
 * lets every fault that is not a guard's take the course that it would have taken. */
#include "check/capture/capture.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

enum {
    PASSED_ON = -1,
    SECONDS_TO_EXPLAIN = 60,
    SEARCHED_STACK = 24 * 1024, /* the saved registers, and the frames of the driver */
};

static struct sigaction displaced; /* the program's handler */

#if defined(__x86_64__)
static uintptr_t instruction_of(const ucontext_t *context)
{
    return (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
}

static bool was_write(const ucontext_t *context)
{
    return context->uc_mcontext.gregs[REG_ERR] & 2;
}
#else
static uintptr_t instruction_of(const ucontext_t *context)
{
    return context->uc_mcontext.pc;
}

/* A fault on a guard that allows reading is then the only sign of a write. */
static bool was_write(const ucontext_t *)
{
    return false;
}
#endif

/* The runtime reads a stream's handle before its callback, so a dead one can crash it unannounced.
 * The handle is then still in a register or in a recent frame. */
static uint64_t dead_stream_on_stack(const struct model *model, const void *bottom)
{
    uint64_t words[32];
    uint64_t first = ID(bottom) / sizeof words * sizeof words;
    for (uint64_t at = first; at < first + SEARCHED_STACK && read_safely(words, at, sizeof words);
         at += sizeof words) {
        for (size_t i = 0; i < COUNT_OF(words); i++) {
            const struct object *stream = object_find(model, OBJECT_STREAM, words[i], 0);
            if (stream && stream->destroyed && stream->handle == words[i])
                return words[i];
        }
    }
    return 0;
}

/* The crash may be inside malloc, so nothing is allocated unless there is something to explain. */
static void explain_crash(uint64_t address, const ucontext_t *context)
{
    struct event event = {EVENT_HOST_ACCESS, FLAG_CRASH | (was_write(context) ? FLAG_WRITE : 0),
                          .address = address};
    bool in_driver = is_in_driver(instruction_of(context));
    if (in_driver && call_is_announced())
        return;
    const struct model *model = session_lock_model();
    if (in_driver)
        event = (struct event){EVENT_USE, .object = OBJECT_STREAM,
                               .handle = dead_stream_on_stack(model, context)};
    bool known = in_driver ? event.handle != 0 : memory_find(&model->memory, address) != NULL;
    session_unlock();
    if (!known)
        return;
    event.site = site_here("a CUDA call", false);
    session_lock();
    session_feed(&event);
    session_unlock();
}

struct fault {
    const siginfo_t *info;
    const ucontext_t *context;
    bool is_programs, retry;
};

static void offer_to_guards(void *argument)
{
    struct fault *fault = argument;
    fault->is_programs = fault->info->si_code > 0 && !session_reentered();
    fault->retry = fault->is_programs && fault->info->si_code == SEGV_ACCERR &&
                   guards_admit_fault(ID(fault->info->si_addr), was_write(fault->context));
}

/* Should this thread hold a lock that the checker needs, the process must still end. */
static void explain_in_time(void *argument)
{
    const struct fault *fault = argument;
    signal(SIGALRM, SIG_DFL);
    sigset_t timer;
    sigemptyset(&timer);
    sigaddset(&timer, SIGALRM);
    pthread_sigmask(SIG_UNBLOCK, &timer, NULL);
    alarm(SECONDS_TO_EXPLAIN);
    explain_crash(ID(fault->info->si_addr), fault->context);
}

static void on_fault(int number, siginfo_t *info, void *context)
{
    int error = errno;
    struct fault fault = {.info = info, .context = context};
    call_with_room(offer_to_guards, &fault, context);
    errno = error;
    if (fault.retry)
        return;
    struct sigaction action = displaced;
    /* A handler that was installed over this one, and then displaced, may pass the fault back.
     * The mark is in the signal's own record, since a handler may also never return. */
    bool fatal =
        action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN || info->si_errno == PASSED_ON;
    info->si_errno = PASSED_ON;
    if (fatal || action.sa_flags & SA_RESETHAND)
        signal(number, SIG_DFL);
    if (fatal && fault.is_programs)
        call_with_room(explain_in_time, &fault, context);
    if (fatal && info->si_code <= 0) /* it was sent, so returning would not bring it back */
        raise(number);
    else if (!fatal && action.sa_flags & SA_SIGINFO)
        action.sa_sigaction(number, info, context);
    else if (!fatal)
        action.sa_handler(number);
}

void catch_faults(bool displace)
{
    struct sigaction old;
    if (sigaction(SIGSEGV, NULL, &old) != 0 || old.sa_sigaction == on_fault ||
        (old.sa_handler != SIG_DFL && !displace))
        return;
    displaced = old;
    /* The program's handler runs inside this one, on the stack and under the mask that it chose. */
    struct sigaction action = {.sa_sigaction = on_fault,
                               .sa_mask = old.sa_mask,
                               .sa_flags = SA_SIGINFO | SA_NODEFER | (old.sa_flags & SA_ONSTACK)};
    sigdelset(&action.sa_mask, SIGSEGV); /* it may touch a guard */
    sigaction(SIGSEGV, &action, NULL);
}
