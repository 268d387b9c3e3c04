/* What surrounds every public call: its site, the state of the process, and the error callback. */
#ifndef FERRY_CORE_CALL_H
#define FERRY_CORE_CALL_H

#include "base/error.h"
#include "base/process.h"
#include "core/trace.h"

#include <string.h>

COLD ferry_status ferry__call_admit(void);
COLD ferry_status ferry__call_failed(ferry_status status);

/* Evaluates `expression` as the body of a public call made at `call_site`. Calls may nest. */
#define API_CALL(call_site, expression) API_CALL_AS(__func__, call_site, expression)
#define API_CALL_AS(function, call_site, expression)                                               \
    __extension__({                                                                                \
        ferry_site *current_ = &ferry__errors.site, outer_ = *current_;                            \
        *current_ = (call_site);                                                                   \
        TRACE(call_begin, function, *current_);                                                    \
        ferry_status status_ =                                                                     \
            ferry__process_state == PROCESS_RUNNING ? FERRY_OK : ferry__call_admit();              \
        if (status_ == FERRY_OK)                                                                   \
            status_ = (expression);                                                                \
        if (status_ != FERRY_OK)                                                                   \
            ferry__call_failed(status_);                                                           \
        TRACE(call_end, status_);                                                                  \
        *current_ = outer_;                                                                        \
        status_;                                                                                   \
    })

/* The same for a call that releases `handle`. During exit, the system is about to do that. */
#define RELEASE_CALL(call_site, handle, expression)                                                \
    ((handle).id == 0 || ferry__process_state == PROCESS_EXITING                                   \
         ? FERRY_OK                                                                                \
         : API_CALL(call_site, expression))

/* Evaluates a call to the user's function. If that fails without a word, says that it did. */
#define USER_CALL(what, expression)                                                                \
    __extension__({                                                                                \
        unsigned messages_ = ferry__errors.count;                                                  \
        ferry_status returned_ = (expression);                                                     \
        if (returned_ != FERRY_OK && ferry__errors.count == messages_)                             \
            ferry__error_start("%s returned %s", what, ferry_status_name(returned_));              \
        returned_;                                                                                 \
    })

/* A failed call leaves its outputs zero. */
#define CLEAR(output) ((output) ? (void)memset(output, 0, sizeof *(output)) : (void)0)

/* Descriptors begin with their own size, so that they can grow. These copy between the caller's
 * version and ours; fields that one of them lacks read as zero. */
ferry_status ferry__read_sized(void *ours, size_t our_bytes, const void *theirs, const char *type);
ferry_status ferry__write_sized(void *theirs, const void *ours, size_t our_bytes, const char *type);
#define READ_SIZED(T, ours, theirs) ferry__read_sized(ours, sizeof(T), theirs, #T)
#define WRITE_SIZED(T, theirs, ours) ferry__write_sized(theirs, ours, sizeof(T), #T)

#endif
