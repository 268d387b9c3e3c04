/* Loads libcuda, and turns its results into statuses and messages. */
#include "backend/cuda/driver.h"

#include "base/numbers.h"
#include "base/os.h"
#include "base/process.h"

#include <stdlib.h>
#include <string.h>

#define LIBRARY "libcuda.so.1"
#define OLDEST_DRIVER 12040 /* the first to describe a kernel's parameters */
/* A thread may be waiting for a kernel that never ends, which must not keep the process alive. */
#define EXIT_PATIENCE_NS 2000000000
#define STORES_LAND_NS 200000

#define STRING(name) #name
#define LOOK_UP(name)                                                                              \
    if (!(cu.name = ferry__library_symbol(library, STRING(name))))                                 \
        return FAIL(FERRY_DRIVER_ERROR, LIBRARY " is broken: it has no %s", STRING(name));

struct driver ferry__driver;

/* How many calls each thread has in the driver. Locked writes here would be a tenth of ferry's
 * cost, so a thread has a counter to itself; only those past the last one share, and lock, the
 * first. */
static struct {
    alignas(CACHE_LINE) atomic_uint calls;
} inside[1024];

static void count_calls(unsigned change)
{
    uint64_t thread = ferry__thread_number();
    if (thread >= COUNT_OF(inside)) {
        inside[0].calls += change;
        return;
    }
    unsigned calls = atomic_load_explicit(&inside[thread].calls, memory_order_relaxed);
    atomic_store_explicit(&inside[thread].calls, calls + change, memory_order_release);
    atomic_signal_fence(memory_order_seq_cst);
}

/* Each side writes its own word and then reads the other's, so one of them notices. */
ferry_status ferry__driver_enter(void)
{
    count_calls(1);
    if (ferry__process_state != PROCESS_EXITING)
        return FERRY_OK;
    ferry__driver_leave();
    return FAIL(FERRY_EXITING, "the process is exiting, and the driver with it");
}

void ferry__driver_leave(void)
{
    count_calls(-1u);
}

static void await_threads_inside(void)
{
    /* In place of the callers' fence: a store stays in its core's buffer for far less than this. */
    ferry__nap(STORES_LAND_NS);
    uint64_t deadline = ferry__now_ns() + EXIT_PATIENCE_NS;
    for (unsigned thread = 0, round = 0; thread < COUNT_OF(inside); thread++)
        while (ferry__process_state == PROCESS_EXITING && inside[thread].calls > 0 &&
               ferry__now_ns() < deadline)
            ferry__back_off(&round);
}

static ferry_status open_library(void **library)
{
    const char *reason = "";
    if ((*library = ferry__library_open(LIBRARY, &reason)))
        return FERRY_OK;
    /* The loader gives the bare name only when it found no such file. */
    if (strncmp(reason, LIBRARY ":", strlen(LIBRARY ":")) != 0)
        return FAIL(FERRY_DRIVER_ERROR, "the NVIDIA driver cannot be loaded: %s", reason);
    if (ferry__path_exists("/dev/nvidiactl"))
        return FAIL(FERRY_DRIVER_ERROR,
                    "there is an NVIDIA GPU, but the driver's library is missing: %s", reason);
    return FAIL(FERRY_NO_DEVICE, "no NVIDIA driver is installed: %s", reason);
}

static ferry_status initialize(void)
{
    CUresult result = cu.cuInit(0);
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (result == CUDA_ERROR_STUB_LIBRARY)
        return FAIL(FERRY_NO_DEVICE, "no NVIDIA driver: " LIBRARY " is the toolkit's stub");
    if (result == CUDA_ERROR_NO_DEVICE && visible)
        return FAIL(FERRY_NO_DEVICE, "the driver sees no GPU, with CUDA_VISIBLE_DEVICES=\"%.64s\"",
                    visible);
    if (result == CUDA_ERROR_NO_DEVICE)
        return FAIL(FERRY_NO_DEVICE, "the NVIDIA driver is installed, but sees no GPU");
    if (driver_status(result, "cuInit") == FERRY_OK)
        return FERRY_OK;
    ferry__error_note(NO_SITE, "the NVIDIA driver is installed but does not work, or this process "
                               "was forked from one that had used CUDA");
    return FERRY_DRIVER_ERROR;
}

static ferry_status load(void)
{
    void *library;
    FERRY_TRY(open_library(&library));
    BASIC_SYMBOLS(LOOK_UP)
    cu.dump_logs = ferry__library_symbol(library, "cuLogsDumpToMemory");
    FERRY_TRY(initialize());
    FERRY_TRY(DRIVER(cuDriverGetVersion, &cu.version));
    if (cu.version < OLDEST_DRIVER)
        return FAIL(FERRY_DRIVER_ERROR,
                    "the NVIDIA driver is too old: it supports CUDA %d.%d, and ferry needs 12.4",
                    cu.version / 1000, cu.version % 1000 / 10);
    OTHER_SYMBOLS(LOOK_UP)
    /* At exit these run last to first, and before the driver's own. */
    atexit(await_threads_inside);
    ferry__process_watch();
    return FERRY_OK;
}

static atomic_bool is_loaded;

COLD static ferry_status load_once(void)
{
    static os_mutex lock;
    os_lock(&lock);
    ferry_status status = is_loaded ? FERRY_OK : load();
    is_loaded = status == FERRY_OK;
    os_unlock(&lock);
    return status;
}

ferry_status ferry__driver_load(void)
{
    return is_loaded ? FERRY_OK : load_once();
}

static ferry_status status_of(CUresult result)
{
    switch (result) {
    case CUDA_ERROR_OUT_OF_MEMORY:
        return FERRY_OUT_OF_MEMORY;
    case CUDA_ERROR_DEINITIALIZED:
        return FERRY_EXITING;
    case CUDA_ERROR_CONTEXT_IS_DESTROYED:
        return FERRY_CONTEXT_LOST;
    case CUDA_ERROR_NOT_SUPPORTED:
    case CUDA_ERROR_NO_BINARY_FOR_GPU:
        return FERRY_UNSUPPORTED;
    case CUDA_ERROR_INVALID_IMAGE:
    case CUDA_ERROR_INVALID_PTX:
    case CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED:
        return FERRY_INVALID_ARGUMENT;
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED:
        return FERRY_KERNEL_FAULT;
    default:
        return FERRY_DRIVER_ERROR;
    }
}

/* Log lines read "[time][thread][CUDA][E] text". A failing call logs its reasons, if it has any,
 * and then "Returning ... from function". This quotes the last reason of the last such call. */
static void note_logged_reason(char *log, const char *function)
{
    const char *reason = NULL, *previous = NULL;
    char *rest;
    for (char *line = strtok_r(log, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        const char *text = strstr(line, "] ");
        text = text ? text + 2 : line;
        if (strncmp(text, "Returning ", strlen("Returning ")) != 0) {
            previous = text;
            continue;
        }
        const char *from = strstr(text, " from ");
        if (from && strncmp(from + strlen(" from "), function, strcspn(function, "_")) == 0)
            reason = previous;
        previous = NULL;
    }
    if (reason)
        ferry__error_note(NO_SITE, "the driver says: %s", reason);
}

/* Given too little room for its log, driver 580 writes a notice about that on top of all the room
 * that it was given. So it gets room for the whole log, and there is more behind that. */
static void read_log(const char *function)
{
    enum { LARGEST_LOG = 25600, SPARE = 4096 };
    size_t bytes = LARGEST_LOG;
    char *log = calloc(LARGEST_LOG + SPARE, 1);
    if (log && cu.dump_logs(NULL, log, &bytes, 0) == CUDA_SUCCESS && bytes > 0)
        note_logged_reason(log, function);
    free(log);
}

ferry_status ferry__driver_failure(CUresult result, const char *function)
{
    ferry_status status = status_of(result);
    if (status == FERRY_KERNEL_FAULT)
        cu.fault = result;
    if (ferry__errors.muted)
        return status;

    const char *name = NULL, *text = NULL;
    cu.cuGetErrorName(result, &name);
    cu.cuGetErrorString(result, &text);
    if (status == FERRY_KERNEL_FAULT) /* the call that happened to notice is not the cause */
        ferry__error_start("a kernel faulted: ");
    else
        ferry__error_start("%s failed: ", function);
    ferry__error_append("%s (%s, %d)", text ? text : "unknown error", name ? name : "?", result);

    if (status != FERRY_KERNEL_FAULT && cu.dump_logs)
        read_log(function);
    return status;
}
