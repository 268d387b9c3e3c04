/* The names of results, the driver's log, and the report of a misuse. */
#include "driver.h"

#include <stdarg.h>
#include <stdio.h>

#define RESULT(name, text) {CUDA_ERROR_##name, "CUDA_ERROR_" #name, text}

static const struct result {
    CUresult value;
    const char *name, *text;
} results[] = {
    {CUDA_SUCCESS, "CUDA_SUCCESS", "no error"},
    RESULT(INVALID_VALUE, "invalid argument"),
    RESULT(OUT_OF_MEMORY, "out of memory"),
    RESULT(NOT_INITIALIZED, "initialization error"),
    RESULT(DEINITIALIZED, "driver shutting down"),
    RESULT(STUB_LIBRARY, "CUDA driver is a stub library"),
    RESULT(DEVICE_UNAVAILABLE, "CUDA-capable device(s) is/are busy or unavailable"),
    RESULT(NO_DEVICE, "no CUDA-capable device is detected"),
    RESULT(INVALID_DEVICE, "invalid device ordinal"),
    RESULT(INVALID_IMAGE, "device kernel image is invalid"),
    RESULT(INVALID_CONTEXT, "invalid device context"),
    RESULT(PEER_ACCESS_UNSUPPORTED, "peer access is not supported between these two devices"),
    RESULT(INVALID_PTX, "a PTX JIT compilation failed"),
    RESULT(INVALID_HANDLE, "invalid resource handle"),
    RESULT(ILLEGAL_STATE, "the operation cannot be performed in the present state"),
    RESULT(NOT_FOUND, "named symbol not found"),
    RESULT(NOT_READY, "device not ready"),
    RESULT(ILLEGAL_ADDRESS, "an illegal memory access was encountered"),
    RESULT(PEER_ACCESS_ALREADY_ENABLED, "peer access is already enabled"),
    RESULT(CONTEXT_IS_DESTROYED, "context is destroyed"),
    RESULT(HOST_MEMORY_ALREADY_REGISTERED, "part or all of the memory range is already mapped"),
    RESULT(HOST_MEMORY_NOT_REGISTERED, "pointer does not correspond to a registered region"),
    RESULT(NOT_SUPPORTED, "operation not supported"),
    RESULT(SYSTEM_DRIVER_MISMATCH,
           "system has unsupported display driver / cuda driver combination"),
    RESULT(STREAM_CAPTURE_UNSUPPORTED, "operation not permitted when stream is capturing"),
    RESULT(STREAM_CAPTURE_INVALIDATED, "operation failed due to a previous error during capture"),
    RESULT(STREAM_CAPTURE_ISOLATION, "dependency created on uncaptured work in another stream"),
    RESULT(STREAM_CAPTURE_IMPLICIT, "the legacy stream would depend on a capturing stream"),
    RESULT(CAPTURED_EVENT, "operation not permitted on an event recorded in a capturing stream"),
    RESULT(UNKNOWN, "unknown error"),
};

static const struct result *describe(CUresult value)
{
    static const struct result unknown;
    for (size_t i = 0; i < COUNT_OF(results); i++)
        if (results[i].value == value)
            return &results[i];
    return &unknown;
}

CUresult cuGetErrorName(CUresult result, const char **name)
{
    *name = describe(result)->name;
    return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult result, const char **text)
{
    *text = describe(result)->text;
    return *text ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static char log_lines[16][384];
static unsigned log_count;

/* An entry is two lines, as the real driver writes them. */
void log_refusal(CUresult result, const char *format, ...)
{
    char reason[200], *line = log_lines[log_count++ % COUNT_OF(log_lines)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    snprintf(line, sizeof *log_lines, "[CUDA][E] %s\n[CUDA][E] Returning %d (%.60s) from %.40s\n",
             reason, (int)result, describe(result)->name, current_call());
    if (settings.log)
        fputs(line, stderr);
}

#if CUDA_VERSION >= 12090
CUresult cuLogsCurrent(CUlogIterator *iterator, unsigned flags)
{
    ENTER(BEFORE_INIT | NEVER_FAILS);
    REQUIRE(flags == 0);
    *iterator = log_count;
    return CUDA_SUCCESS;
}

CUresult cuLogsDumpToMemory(CUlogIterator *iterator, char *buffer, size_t *size, unsigned flags)
{
    ENTER(BEFORE_INIT | NEVER_FAILS);
    REQUIRE(flags == 0 && *size > 0 && *size <= 25600);
    /* The latest lines that fit. */
    unsigned wanted = iterator ? *iterator : 0, first = log_count;
    size_t length = 0;
    for (; first > wanted && log_count - first < COUNT_OF(log_lines); first--) {
        length += strlen(log_lines[(first - 1) % COUNT_OF(log_lines)]);
        if (length >= *size)
            break;
    }
    char *end = stpcpy(buffer, "");
    for (unsigned line = first; line < log_count; line++)
        end = stpcpy(end, log_lines[line % COUNT_OF(log_lines)]);
    *size = (size_t)(end - buffer);
    if (iterator)
        *iterator = log_count;
    return *size == 0 && wanted < log_count ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}
#endif

void misuse(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "stand-in driver: %s: ", current_call());
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    abort();
}

void *zeroed(size_t bytes)
{
    void *block = calloc(1, bytes);
    if (!block)
        misuse("the host has no %zu bytes left", bytes);
    return block;
}
