#include "base/error.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

thread_local struct thread_errors ferry__errors;

struct failure {
    atomic_size_t references;
    ferry_status status;
    const char *message;
};

/* Stands in when there is no memory to keep a message. Its own reference is never released. */
static struct failure unkept = {1, FERRY_OUT_OF_MEMORY,
                                "a call failed while the host was out of memory"};

void ferry__make_printable(char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if ((unsigned char)text[i] < ' ' || text[i] == 0x7f)
            text[i] = text[i] == '\n' ? ' ' : '?';
}

static void append_v(const char *format, va_list arguments) __attribute__((format(printf, 1, 0)));

static void append_v(const char *format, va_list arguments)
{
    struct thread_errors *errors = &ferry__errors;
    char *text = errors->message + errors->length;
    vsnprintf(text, sizeof errors->message - errors->length, format, arguments);
    ferry__make_printable(text, strlen(text));
    errors->length += strlen(text);
}

static void append_verbatim(const char *text)
{
    struct thread_errors *errors = &ferry__errors;
    size_t count = strnlen(text, sizeof errors->message - 1 - errors->length);
    memcpy(errors->message + errors->length, text, count);
    errors->length += count;
    errors->message[errors->length] = '\0';
}

void ferry__error_append(const char *format, ...)
{
    if (ferry__errors.muted)
        return;
    va_list arguments;
    va_start(arguments, format);
    append_v(format, arguments);
    va_end(arguments);
}

static void append_site(ferry_site site)
{
    if (site.file)
        ferry__error_append("%s:%d: ", site.file, site.line);
}

void ferry__error_start(const char *format, ...)
{
    struct thread_errors *errors = &ferry__errors;
    if (errors->muted)
        return;
    errors->length = errors->first_cause = 0;
    errors->unreported = true;
    errors->count++;
    append_site(errors->site);
    errors->text_at = errors->length;
    va_list arguments;
    va_start(arguments, format);
    append_v(format, arguments);
    va_end(arguments);
}

void ferry__error_prefix(const char *format, ...)
{
    struct thread_errors *errors = &ferry__errors;
    if (errors->muted || errors->first_cause)
        return;
    char cause[sizeof errors->message];
    memcpy(cause, errors->message + errors->text_at, errors->length - errors->text_at + 1);
    errors->length = errors->text_at;
    va_list arguments;
    va_start(arguments, format);
    append_v(format, arguments);
    va_end(arguments);
    append_verbatim(cause);
}

void ferry__error_note(ferry_site site, const char *format, ...)
{
    if (ferry__errors.muted)
        return;
    append_verbatim("\n  ");
    append_site(site);
    va_list arguments;
    va_start(arguments, format);
    append_v(format, arguments);
    va_end(arguments);
}

ferry_status ferry__error_unmute(ferry_status status)
{
    ferry__errors.muted--;
    return status;
}

struct failure *ferry__failure_capture(ferry_status status)
{
    const char *message = ferry__errors.message + ferry__errors.first_cause;
    size_t bytes = strlen(message) + 1;
    struct failure *failure = malloc(sizeof *failure + bytes);
    if (!failure) {
        ferry__failure_retain(&unkept);
        return &unkept;
    }
    *failure = (struct failure){1, status, memcpy(failure + 1, message, bytes)};
    return failure;
}

void ferry__failure_retain(struct failure *failure)
{
    atomic_fetch_add(&failure->references, 1);
}

void ferry__failure_release(struct failure *failure)
{
    if (failure && atomic_fetch_sub(&failure->references, 1) == 1)
        free(failure);
}

ferry_status ferry__failure_quote(const struct failure *failure)
{
    if (!ferry__errors.muted) {
        append_verbatim("\n  ");
        ferry__errors.first_cause = ferry__errors.length;
        append_verbatim(failure->message);
    }
    return failure->status;
}
