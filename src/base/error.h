/* Each thread's error message. A failure is described once, where it is found, and callers above
 * add notes; only the status travels up. */
#ifndef FERRY_BASE_ERROR_H
#define FERRY_BASE_ERROR_H

#include <ferry/status.h>

#include <stdarg.h>

#define PRINTF_LIKE(at) __attribute__((format(printf, at, at + 1)))

/* Moves the paths that lead to a function out of the way. Between two of the driver's calls little
 * of ferry is left in the instruction cache, so a call costs what it has to fetch. */
#define COLD __attribute__((cold))

struct thread_errors {
    ferry_site site;    /* of the public call in progress */
    bool unreported;    /* the error callback has not seen the message yet */
    unsigned count;     /* of messages so far */
    unsigned muted;     /* inside QUIETLY */
    size_t length;      /* of the message */
    size_t text_at;     /* where the site ends */
    size_t first_cause; /* where the message quotes an earlier failure, or zero */
    char message[4096];
};
extern thread_local struct thread_errors ferry__errors;

/* Starts a new message, at the site of the call in progress, and has the value `status`. */
#define FAIL(status, ...) (ferry__error_start(__VA_ARGS__), (ferry_status)(status))
#define FAIL_NO_MEMORY() FAIL(FERRY_OUT_OF_MEMORY, "the host is out of memory")
#define REQUIRE(pointer)                                                                           \
    do {                                                                                           \
        if (!(pointer))                                                                            \
            return FAIL(FERRY_INVALID_ARGUMENT, "`%s` is NULL", #pointer);                         \
    } while (0)

/* Evaluates a status without disturbing the message: for clean-up, and for mere questions. */
#define QUIETLY(expression) (ferry__errors.muted++, ferry__error_unmute(expression))
ferry_status ferry__error_unmute(ferry_status status);

/* Replaces control characters. */
void ferry__make_printable(char *text, size_t length);

/* Control characters in the formatted text are replaced, so users' text stays text. */
COLD void ferry__error_start(const char *format, ...) PRINTF_LIKE(1);
/* Says what was being done, between the site and the cause. */
COLD void ferry__error_prefix(const char *format, ...) PRINTF_LIKE(1);
/* Adds to the last line. */
COLD void ferry__error_append(const char *format, ...) PRINTF_LIKE(1);
/* Adds an indented line about another place, or about none. */
COLD void ferry__error_note(ferry_site site, const char *format, ...) PRINTF_LIKE(2);
#define NO_SITE ((ferry_site){0})

/* A failure that is kept for later: in a spoiled range, a queue, a batch or the worker. */
struct failure;

/* Keeps the thread's message, or the earlier failure that it quotes. Never returns NULL. */
COLD struct failure *ferry__failure_capture(ferry_status status);
void ferry__failure_retain(struct failure *failure);
void ferry__failure_release(struct failure *failure);
/* Quotes a failure below the message that was just started, and returns its status. */
ferry_status ferry__failure_quote(const struct failure *failure);

#endif
