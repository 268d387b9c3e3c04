#include "core/call.h"

#include "base/numbers.h"
#include "base/os.h"
#include "core/lane.h"

#include <stdio.h>

/* No descriptor comes near this, so a larger size was never set. */
#define LARGEST_DESCRIPTOR 4096

static struct {
    os_mutex lock;
    ferry_error_callback function;
    void *user;
} listener;

ferry_status ferry__call_admit(void)
{
    switch (atomic_load(&ferry__process_state)) {
    case PROCESS_FORKED:
        return FAIL(FERRY_FORKED, "this process was forked after its parent had used ferry, and "
                                  "neither threads nor CUDA survive a fork; exec, or fork first");
    case PROCESS_EXITING:
        return FAIL(FERRY_EXITING, "the process is exiting, so ferry takes no more work");
    default:
        ferry__process_watch();
        return FERRY_OK;
    }
}

static void report(ferry_status status)
{
    static thread_local bool reporting; /* the callback's own failures would recur without end */
    ferry__errors.unreported = false;
    if (reporting || ferry__process_state == PROCESS_FORKED)
        return;
    os_lock(&listener.lock);
    ferry_error_callback function = listener.function;
    void *user = listener.user;
    os_unlock(&listener.lock);
    if (!function)
        return;

    struct thread_errors before = ferry__errors;
    reporting = true;
    function(status, before.message, user);
    reporting = false;
    ferry__errors = before;
}

ferry_status ferry__call_failed(ferry_status status)
{
    if (ferry__errors.unreported && !ferry__errors.muted) {
        if (status == FERRY_KERNEL_FAULT)
            ferry__explain_fault();
        report(status);
    }
    return status;
}

void ferry_on_error(ferry_error_callback callback, void *user)
{
    if (ferry__process_state == PROCESS_FORKED)
        return;
    os_lock(&listener.lock);
    listener.function = callback;
    listener.user = user;
    os_unlock(&listener.lock);
}

ferry_status ferry_fail_at(ferry_site site, ferry_status status, const char *format, ...)
{
    if (status == FERRY_OK)
        return status;
    char text[sizeof ferry__errors.message]; /* the arguments may include the message itself */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    ferry_site outer = ferry__errors.site;
    ferry__errors.site = site;
    ferry__error_start("%s", text);
    ferry__errors.site = outer;
    report(status);
    return status;
}

const char *ferry_error_message(void)
{
    return ferry__errors.message;
}

const char *ferry_version(void)
{
    return FERRY_VERSION;
}

const char *ferry_status_name(ferry_status status)
{
#define NAME(status) [status] = #status
    static const char *const names[] = {
        NAME(FERRY_OK),
        NAME(FERRY_INVALID_ARGUMENT),
        NAME(FERRY_OUT_OF_RANGE),
        NAME(FERRY_WRONG_TYPE),
        NAME(FERRY_STALE_HANDLE),
        NAME(FERRY_WRONG_DEVICE),
        NAME(FERRY_NEVER_WRITTEN),
        NAME(FERRY_BUSY),
        NAME(FERRY_NO_DEVICE),
        NAME(FERRY_OUT_OF_MEMORY),
        NAME(FERRY_UNSUPPORTED),
        NAME(FERRY_DRIVER_ERROR),
        NAME(FERRY_KERNEL_FAULT),
        NAME(FERRY_CONTEXT_LOST),
        NAME(FERRY_FORKED),
        NAME(FERRY_EXITING),
        NAME(FERRY_USER_ERROR),
    };
    return (size_t)status < COUNT_OF(names) ? names[status] : "an unknown status";
}

static ferry_status size_of(const void *descriptor, const char *type, size_t *bytes)
{
    if (!descriptor)
        return FAIL(FERRY_INVALID_ARGUMENT, "the %s is NULL", type);
    memcpy(bytes, descriptor, sizeof *bytes);
    if (*bytes <= sizeof *bytes || *bytes > LARGEST_DESCRIPTOR)
        return FAIL(FERRY_INVALID_ARGUMENT, "the %s has a `size` of %zu: set it to sizeof(%s)",
                    type, *bytes, type);
    return FERRY_OK;
}

ferry_status ferry__read_sized(void *ours, size_t our_bytes, const void *theirs, const char *type)
{
    size_t bytes;
    FERRY_TRY(size_of(theirs, type, &bytes));
    for (size_t i = our_bytes; i < bytes; i++)
        if (((const char *)theirs)[i] != 0)
            return FAIL(FERRY_UNSUPPORTED, "the %s sets a field that ferry %s does not have", type,
                        FERRY_VERSION);
    memset(ours, 0, our_bytes);
    memcpy(ours, theirs, smaller(bytes, our_bytes));
    return FERRY_OK;
}

ferry_status ferry__write_sized(void *theirs, const void *ours, size_t our_bytes, const char *type)
{
    size_t bytes;
    FERRY_TRY(size_of(theirs, type, &bytes));
    memset(theirs, 0, bytes);
    memcpy(theirs, ours, smaller(bytes, our_bytes));
    memcpy(theirs, &bytes, sizeof bytes);
    return FERRY_OK;
}
