/* The driver's life, from cuInit to exit or fork, and what every call goes through. */
#include "driver.h"

pthread_mutex_t driver_lock = PTHREAD_MUTEX_INITIALIZER;
CUresult sticky_fault;

static bool initialized, shut_down;
static bool forked; /* read without the lock, which a thread of the parent may have held */
static unsigned calls_in_progress;
static unsigned long calls_until_failure;
static bool fails_by_fault;
static const char *failed_call;
static struct {
    const char *name;
    unsigned long calls;
} tallies[256];

static thread_local const char *call_name;
static thread_local CUresult release_result;

void lock_driver(void)
{
    pthread_mutex_lock(&driver_lock);
}

void unlock_driver(void)
{
    pthread_mutex_unlock(&driver_lock);
}

const char *current_call(void)
{
    return call_name ? call_name : "outside a call";
}

static void tally(const char *name)
{
    size_t slot = (uintptr_t)name / 8 % COUNT_OF(tallies);
    while (tallies[slot].name && tallies[slot].name != name)
        slot = (slot + 1) % COUNT_OF(tallies);
    tallies[slot].name = name;
    tallies[slot].calls++;
}

static bool is_chosen_to_fail(const char *name)
{
    /* A polling loop counts once, or there would be no last call. */
    static thread_local const char *previous;
    bool polls = name == previous && strstr(name, "Query");
    previous = name;
    if (polls || calls_until_failure == 0 || --calls_until_failure > 0)
        return false;
    failed_call = name;
    return true;
}

static CUresult injected_failure(const char *name)
{
    if (!is_chosen_to_fail(name))
        return CUDA_SUCCESS;
    if (fails_by_fault) {
        raise_fault(CUDA_ERROR_ILLEGAL_ADDRESS);
        return CUDA_SUCCESS;
    }
    bool allocates = strstr(name, "Alloc") || strstr(name, "Create") || strstr(name, "Register");
    return REFUSE(allocates ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_ERROR_UNKNOWN, "was made to fail");
}

CUresult enter(const char *name, unsigned traits)
{
    if (forked)
        return CUDA_ERROR_NOT_INITIALIZED;
    lock_driver();
    call_name = name;
    calls_in_progress++;
    tally(name);
    if (!(traits & BEFORE_INIT) && (shut_down || !initialized))
        return shut_down ? CUDA_ERROR_DEINITIALIZED : CUDA_ERROR_NOT_INITIALIZED;
    if (traits & NEEDS_CONTEXT)
        TRY(check_context(current_context()));
    release_result = traits & NEVER_FAILS ? CUDA_SUCCESS : injected_failure(name);
    if (traits & SEES_FAULT)
        TRY(sticky_fault);
    if (traits & UNSAFE)
        TRY(check_capture_allows_unsafe_call());
    return traits & RELEASES ? CUDA_SUCCESS : release_result;
}

void leave(const CUresult *)
{
    call_name = NULL;
    if (forked)
        return;
    calls_in_progress--;
    unlock_driver();
}

CUresult released(void)
{
    return release_result;
}

static void note_fork(void)
{
    forked = true;
}

/* Whatever was registered with atexit before cuInit, static destructors too, finds no driver. */
static void shut_down_driver(void)
{
    if (forked)
        return;
    lock_driver();
    shut_down = true;
    if (calls_in_progress > 0)
        misuse("exit takes the driver apart under a call of another thread");
    abort_on_leaks(NULL);
    unlock_driver();
}

CUresult cuInit(unsigned flags)
{
    ENTER(BEFORE_INIT);
    REQUIRE(flags == 0);
    TRY(shut_down ? CUDA_ERROR_DEINITIALIZED : (CUresult)settings.init);
    if (settings.gpus == 0)
        return CUDA_ERROR_NO_DEVICE;
    if (!initialized) {
        initialized = true;
        pthread_atfork(NULL, NULL, note_fork);
        atexit(shut_down_driver);
    }
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version)
{
    ENTER(BEFORE_INIT);
    *version = (int)settings.version;
    return CUDA_SUCCESS;
}

void stand_in_fail_call(unsigned long nth, bool by_fault)
{
    lock_driver();
    fails_by_fault = by_fault;
    calls_until_failure = nth;
    failed_call = NULL;
    unlock_driver();
}

const char *stand_in_failed_call(void)
{
    lock_driver();
    const char *name = failed_call;
    unlock_driver();
    return name;
}

unsigned long stand_in_count_calls(const char *prefix)
{
    unsigned long calls = 0;
    lock_driver();
    for (size_t slot = 0; slot < COUNT_OF(tallies); slot++)
        if (tallies[slot].name && strncmp(tallies[slot].name, prefix, strlen(prefix)) == 0)
            calls += tallies[slot].calls;
    unlock_driver();
    return calls;
}
